from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.data import outside
from tests.formats.motions import JOINTS, POSITIONS, TIME, assert_same
from tutee.errors import InputError
from tutee.formats import RecordingWarning, match_joints, read_trajectory


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "take.csv"

    def read(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return read_trajectory(path, **options)

    return read


def clean():
    table = np.loadtxt(outside("recordings/clean.csv"), delimiter=",", skiprows=1)
    return table[:, 0], table[:, 1:]


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "iso_timestamps.csv",
        "milliseconds_degrees.tsv",
        "no_header.txt",
        "rostopic_joint_states.csv",
        "spreadsheet_semicolons.csv",
        "title_and_blank_rows.csv",
        "ur_rtde.csv",
    ],
)
def test_one_motion_saved_many_ways(name):
    assert_same(read_trajectory(outside(f"recordings/{name}")), *clean())


def test_a_cut_off_file_keeps_its_whole_lines():
    with pytest.warns(RecordingWarning, match="last line, 102, is unfinished"):
        trajectory = read_trajectory(outside("recordings/cut_off.csv"))
    assert_same(trajectory, *(part[:100] for part in clean()))


def test_unnamed_seconds_and_nanoseconds_are_not_a_seventh_joint():
    path = outside("recordings/ambiguous_secs_nsecs.txt")
    with pytest.raises(InputError, match=r"first column.*does not advance.*--columns"):
        read_trajectory(path)
    assert_same(read_trajectory(path, columns=["secs", "nsecs", *JOINTS]), *clean())


def test_numbers_stay_as_they_are_until_units_are_given():
    path = outside("motion/robottasks9/pouring/1.csv")
    raw, metres = read_trajectory(path), read_trajectory(path, "cm")
    assert raw.is_pose
    assert_array_equal(raw.positions, np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:])
    assert_allclose(metres.positions, raw.positions * ([0.01] * 3 + [1] * 4))


def stamp(form):
    return lambda t: (datetime(2026, 3, 1, 23, 59, 59, 500000) + timedelta(seconds=t)).strftime(
        form
    )


CLOCKS = [
    ("t", "{:.3f}".format),
    ("Time (ms)", lambda t: f"{t * 1000:.0f}"),
    ("time_us", lambda t: f"{t * 1e6:.0f}"),
    ("TIMESTAMP", lambda t: f"{1.7e9 + t:.3f}"),
    ("stamp", lambda t: str(1700000000 * 10**9 + round(t * 1e9))),
    ("timestamp", stamp("%Y-%m-%dT%H:%M:%S.%f")),
    ("timestamp", stamp("%Y-%m-%dT%H:%M:%S.%f+01:00")),
    ("Zeit", stamp("%H:%M:%S.%f")),
]
LABELS = [("j{}", 0, 1), ("Joint {} (deg)", 1, 180 / np.pi), ("actual_q_{}", 0, 1), ("Q{}", 1, 1)]


@settings(max_examples=120)
@given(
    clock=st.sampled_from(CLOCKS),
    labels=st.sampled_from(LABELS),
    marks=st.sampled_from([",.", ", .", ";.", ";,", "\t.", "\t,", " .", "   ,", "|."]),
    above=st.sampled_from(["", "Wiping the table, take 2\n\n", "# rate: 50\n", "Übung;;;\n", "# "]),
    order=st.permutations(range(6)),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    trailing=st.booleans(),
    quote=st.sampled_from(["", '"']),
)
def test_quirks_combine(
    read, clock, labels, marks, above, order, newline, encoding, trailing, quote
):
    separator, decimal = marks[:-1], marks[-1]
    form, base, scale = labels
    rows = [[clock[0], *(form.format(i + base) for i in order)]]
    for t, q in zip(TIME, POSITIONS * scale, strict=True):
        cells = [clock[1](t), *(f"{q[i]:.6f}" for i in order)]
        rows.append([cell.replace(".", decimal) for cell in cells])
    lines = [separator.join(quote + c + quote for c in row) + separator * trailing for row in rows]
    assert_same(read(above + newline.join(lines), encoding))


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%y %I:%M:%S.%f %p", "%M:%S.%f"])
def test_any_spelling_of_the_date_passes_midnight(read, form):
    text = "when,j0\n" + "".join(f"{stamp(form)(t)},1\n" for t in TIME)
    assert_allclose(read(text).time, TIME, atol=1e-9)


@pytest.mark.parametrize("rows", ["980;0,5\n1.000;1,5\n", '980;0.5\n"1,000";1.5\n'])
def test_thousands_are_told_from_decimals(read, rows):
    trajectory = read("t (ms);j0\n" + rows)
    assert_allclose(trajectory.time, [0, 0.02])
    assert_allclose(trajectory.positions[:, 0], [0.5, 1.5])


@pytest.mark.parametrize("mark", ".,")
def test_decimals_that_come_only_after_a_long_rest_are_decimals(read, mark):
    rest = "".join(f"{row};90\n" for row in range(300))
    assert read(f"t (ms);j0\n{rest}300;90{mark}125\n").positions[-1] == 90.125


def test_a_row_of_units_counts(read):
    trajectory = read("time,a,b\nms,deg,mm\n0,180,5\n10,90,6\n")
    assert_allclose(trajectory.time, [0, 0.01])
    assert_allclose(trajectory.positions, [[np.pi, 0.005], [np.pi / 2, 0.006]])


def test_a_row_of_dashes_is_no_header(read):
    assert read("t,a,b\n---,---,---\n0,1,2\n1,1,2\n").names == ["a", "b"]
    assert read("t,a,b\nms,-,-\n0,1,2\n10,1,2\n").duration == 0.01


def test_gaps_become_nan(read):
    trajectory = read("t,a,b\n0,1,2\n0.1,,NA\n0.2,nan,3\n")
    assert_array_equal(trajectory.positions, [[1, 2], [np.nan, np.nan], [np.nan, 3]])


def test_a_last_number_that_was_cut_short_is_not_believed(read):
    with pytest.warns(RecordingWarning):
        assert len(read("t,a\n0.0,1.251\n0.1,1.252\n0.2,1")) == 2


def test_only_positions_are_kept(read):
    header = ",frame,t,q0,q1,dq0,q1_vel,tau0,q0_cmd,speed (m/s),remark\n"
    trajectory = read(header + "0,7,0,1,2,3,4,5,6,7,up\n1,8,0.1,1,2,3,4,5,6,7,down\n")
    assert trajectory.names == ["q0", "q1"]


def test_a_pose_is_known_by_its_usual_spellings(read):
    parts = [f"field.pose.position.{axis}" for axis in "xyz"] + [f"Quat {axis}" for axis in "XYZW"]
    trajectory = read(",".join(["t", *parts]) + "\n0,1,2,3,0,0,0,1\n0.1,1,2,3,0,0,0,1\n")
    assert_array_equal(match_joints(trajectory, JOINTS).positions[0], [1, 2, 3, 1, 0, 0, 0])


def test_rostopic_rows_may_each_have_their_own_order(read):
    header = "%time,field.header.stamp,field.name0,field.name1,field.position0,field.position1\n"
    trajectory = read(header + "1700000000000000000,0,a,b,1,2\n1700000000500000000,0,b,a,4,3\n")
    assert_allclose(trajectory.time, [0, 0.5])
    assert_array_equal(trajectory.positions, [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("label", "closed", "opened", "options"),
    [
        ("gripper", 0, 1, {}),
        ("Gripper (%)", 0, 100, {"units": "deg"}),
        ("gripper", "Closed", "open", {}),
        ("gripper_closed", 1, 0, {}),
        ("panda_finger_joint1", 0, 0.04, {}),
        ("grip", 255, 0, {"gripper": (255, 0)}),
    ],
)
def test_a_gripper_is_a_channel_and_never_a_joint(read, label, closed, opened, options):
    trajectory = read(f"t,{label},j0\n0,{closed},1\n0.1,{opened},1\n", **options)
    assert trajectory.names == ["j0"]
    assert_allclose(trajectory.gripper, [0, 1])


def test_a_rate_stands_in_for_time(read):
    assert_allclose(read("a,b\n1,2\n3,4\n", rate=50).time, [0, 0.02])
    assert read("1 2\n3 4\n", rate=50).names == ["j0", "j1"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("t,a\n", {}, "no rows"),
        ("t,a\n0,1\n", {}, "only one sample"),
        ("a,b\n1,2\n3,4\n", {}, "--rate"),
        ("t,a\n0,1\n\n0.1,oops\n0.2,1\n", {}, "Line 4 has 'oops'"),
        ("t,a,b\n#REF!,1,1\n0.1,1,1\n0.2,1,1\n", {}, "Line 2 has '#REF!"),
        ("t,a,b\n0,1,(1.5)\n0.1,1,(1.5)\n", {}, "Line 2 .* column 3"),
        ("t,a\n0,1\n\n0.1,1,2\n0.2,1\n", {}, "Line 4 has 3 values"),
        ("t,a,b\n0,1,2,3\n1,1,2,3\n", {}, "header has 3 names"),
        ("t,a,a\n0,1,2\n1,1,2\n", {}, "one name of its own"),
        ("t,a (turns)\n0,1\n1,1\n", {}, "'turns'"),
        ("t,a (rad)\n0,1\n1,1\n", {"units": "deg"}, "says otherwise"),
        ("t,a\n0,1\n1,1\n", {"units": "furlongs"}, "not understood"),
        ("t,a\n0,1\n1,1\n", {"columns": "t"}, "2 columns, and 1 names"),
        ("t,a,gripper\n0,1,0\n1,1,0.08\n", {}, "--gripper"),
        ("t,a\n" + "".join(f"{20 * i},1\n" for i in range(30)), {}, "--units ms"),
        ("t,a\n" + "".join(f"{i % 15 / 10},1\n" for i in range(30)), {}, "goes back"),
    ],
)
def test_what_cannot_be_read_says_why(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@settings(max_examples=150)
@given(st.text('0123456789.,; \t\n"-:#tj(e)\0', max_size=60))
@pytest.mark.filterwarnings("ignore::tutee.formats.RecordingWarning")
def test_any_text_is_read_or_refused(read, text):
    try:
        trajectory = read(text)
    except InputError:
        return
    assert np.nanmin(trajectory.time) == 0


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv cannot be read"):
        read_trajectory(tmp_path / "nothing.csv")

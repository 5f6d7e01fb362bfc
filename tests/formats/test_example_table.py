import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.errors import InputError
from tutee.formats import RecordingWarning
from tutee.formats.example_table import read_examples

CLEAN = "size,colour,wet,bin\n1.5,red,true,keep\n1200.25,dark blue,false,scrap\n-3,red,true,keep\n"
EXPECTED = (
    ["size", "colour", "wet"],
    [[1.5, "red", True], [1200.25, "dark blue", False], [-3.0, "red", True]],
    ["keep", "scrap", "keep"],
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "parts.csv"

    def read(text, *features, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return read_examples(path, *features, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace(",", "\t").replace("1200", "1,200"),
        CLEAN.replace("dark blue", '"dark blue"').replace(",", "   "),
        "Parts, as sorted,,,\n,,,\n" + CLEAN + ",,,\n\n",
        "```csv\n" + CLEAN.replace("\n", ",\n").replace("bin,", "bin,notes") + "```",
        "Week 12\n# by the night shift\n" + CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("true", "YES").replace("false", "No").replace("-3,red", "-3,Red"),
        CLEAN.replace("\n-3", "\nsize,colour,wet,bin\n-3"),
        "".join(f"{i or ''},{line}" for i, line in enumerate(CLEAN.splitlines(True))),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_as_people_save_it(read, text, encoding):
    assert read(text, encoding=encoding) == EXPECTED


def test_columns_are_found_by_name(read):
    assert read(CLEAN, ["Wet", "size"]).states[0] == [True, 1.5]
    assert read(CLEAN, label="colour").features == ["size", "wet", "bin"]
    assert read(CLEAN, ["wet"], outputs=["size"]).actions[0] == [1.5]
    assert read("Action,x\n1,5\n2,6\n") == (["x"], [[5], [6]], ["1", "2"])


def test_a_table_needs_no_numbers(read):
    assert read("shape;do\nround;none\nflat;NA\n").actions == ["none", "NA"]


def test_incomplete_rows_are_left_out_aloud(read):
    with pytest.warns(RecordingWarning, match="2, from line 5"):
        assert read(CLEAN + "n/a,red,true,keep\n4,red,true,\n") == EXPECTED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a table"),
        (CLEAN.partition("\n")[2], "no header"),
        ("size,bin\n", "no row"),
        (CLEAN + "1,5,red,true,keep\n", "Line 5 has 5 values"),
        (CLEAN + "4,red\n", "Line 5 has 2 values"),
        (CLEAN + "12 cm,red,true,keep\n", "Line 5 has '12 cm' under size"),
        *(
            (CLEAN.replace("1.5", cell), f"Line 2 has '{cell}' under size")
            for cell in ("#DIV/0!", "inf", "about 1.5")
        ),
        (CLEAN.replace("wet", "size"), "2 columns called size"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@given(
    st.lists(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t| "),
)
def test_numbers_come_back_exactly(read, states, mark):
    rows = [("a", "b", "do"), *((*map(repr, state), "go") for state in states)]
    assert read("\n".join(map(mark.join, rows))).states == states


@pytest.mark.parametrize("action", ["A→B", "±", "µ", "€", "✓", "é", "5°", "×", "拿", "Ω"])
def test_valid_utf8_is_utf8(read, action):
    assert read(f"a,action\n1,{action}\n2,keep\n").actions == [action, "keep"]


def test_other_bytes_are_windows_1252(read):
    assert read("a,action\n1,prüfen\n2,€\n", encoding="cp1252").actions == ["prüfen", "€"]


@pytest.mark.parametrize("name", ["remarks", "what the operator saw"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_free_text_is_left_out_aloud(read, name, place):
    remarks = [name, '"bent, and\r\n""badly"" so"', "", "looks fine to me"]
    rows = [line.split(",") for line in CLEAN.splitlines()]
    lines = (",".join([*r[:place], x, *r[place:]]) for r, x in zip(rows, remarks, strict=True))
    text = "\n".join(lines) + "\n"
    with pytest.warns(RecordingWarning, match=f"{name}: left out.*--features"):
        assert read(text) == EXPECTED
    with pytest.raises(InputError, match="Line 6 has 2 values"):
        read(text + "4,red\n")

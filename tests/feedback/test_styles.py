"""Teachers' styles, without a daemon."""

import re
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.labelling_teachers import TRAITS, delayed, driving, improved, sticking
from tutee.feedback.label_network import pretrained
from tutee.feedback.style_transfer import PairedCalibration, StyleMap, carry_traits
from tutee.feedback.styles import Run, Style, calibrate
from tutee.feedback.teacher_model import DEFAULT_PRIOR, Traits


@settings(max_examples=4)
@given(st.floats(0.4, 2.5), st.floats(-0.3, 1), st.sampled_from([1e-3, 1, 1e3]))
def test_it_finds_a_gain_and_a_delay_in_any_unit(gain, delay, unit):
    rng = np.random.default_rng(0)
    known, new = (unit * driving(40, rng) for _ in range(2))
    style = calibrate([Run(known, gain * delayed(known, delay) + 0.1 * unit)])
    assert style.embedding.delay == pytest.approx(delay, abs=0.03)
    missed = style.correct(gain * delayed(new, delay) + 0.1 * unit) - new
    assert np.abs(missed[30:-30]).mean() < 0.05 * new.std()


def test_it_finds_end_stops_that_differ_on_each_side():
    right = driving(60, np.random.default_rng(0))
    traits = calibrate([Run(right, (2 * right).clip(-0.6, 1.2))], sizes=[0.4]).embedding
    stops = 0.4 * np.exp(traits.end_stop + np.array([-1, 1]) * traits.uneven_stops)
    assert stops == pytest.approx([0.6, 1.2], rel=0.1)


def test_labels_are_not_corrected_past_a_bound_at_which_the_answers_dwell():
    rng = np.random.default_rng(0)
    known, new = (driving(60, rng).clip(-0.4, 0.4) for _ in range(2))
    style = calibrate([Run(known, 0.5 * known + rng.normal(0, 0.03, known.shape))])
    assert np.abs(style.correct(0.5 * new + rng.normal(0, 0.03, new.shape))).max() < 0.4 + 1e-9


def test_only_the_outputs_that_it_helps_are_changed():
    rng = np.random.default_rng(0)
    right = np.hstack([driving(60, rng) for _ in range(3)] + [np.zeros((1200, 1))])
    labels = 2 * right
    labels[:, 2] = driving(60, rng)[:, 0]  # they were looking at something else
    style = calibrate([Run(right, labels)])
    assert style.helps == [True, True, False, False]
    np.testing.assert_array_equal(style.correct(labels)[:, 2:], labels[:, 2:])


@pytest.mark.parametrize("through", ["style", "covariate", "nothing"])
def test_carrying_uses_only_what_the_lab_has_shown(through):
    rng = np.random.default_rng(0)
    here, there = rng.normal(size=(2, 41, len(Traits._fields)))
    facts = rng.normal(size=(41, 2))
    facts[3, 1] = facts[0, 1] = np.nan
    here[0, 0] = facts[0, 0] = 1.5
    there = 0.3 * there + (through == "style") * here
    there[:, 0] += (through == "covariate") * facts[:, 0]
    sources, targets = (
        [Style(Traits(*DEFAULT_PRIOR.mean + DEFAULT_PRIOR.spread * row), []) for row in rows]
        for rows in (here, there)
    )
    lab = [PairedCalibration(*each, []) for each in zip(sources, facts, targets, strict=True)][1:]
    delay = carry_traits(sources[0], facts[0], lab).delay
    shift = (delay - DEFAULT_PRIOR.mean[0]) / DEFAULT_PRIOR.spread[0]
    if through == "nothing":
        assert shift == pytest.approx(there[1:, 0].mean())
    else:
        assert shift == pytest.approx(1.5, abs=0.3)


def sticky_runs(seed, traits=(0.5,) * TRAITS, seconds=60):
    rng = np.random.default_rng(seed)
    return [Run(x := driving(seconds, rng), sticking(traits, x, 0.4, rng)) for _ in range(2)]


def test_the_network_corrects_what_the_filter_and_the_model_cannot():
    known, new = sticky_runs(0)
    style = calibrate([known])
    linear, model, _ = np.square(style.estimates(new.given) - new.right)[:, 30:-30].mean(
        axis=(1, 2)
    )
    assert style.blend.network > 0.5
    assert np.square(style.correct(new.given) - new.right)[30:-30].mean() < 0.95 * min(
        linear, model
    )


def test_a_style_that_was_stored_with_only_a_model_still_corrects():
    known, new = sticky_runs(0)
    fields = msgspec.to_builtins(calibrate([known]))
    released = ("embedding", "answers", "touch_ups", "error_left", "helps", "doubt")
    style = msgspec.convert({name: fields[name] for name in released}, Style)
    assert np.std(style.correct(new.given) - new.right) < 0.5 * np.std(new.given - new.right)
    assert style.what_changed([new.right]) is None


def test_it_notices_a_change_in_size_or_in_timing_but_not_a_gentler_road():
    known, new = sticky_runs(1)
    style = calibrate([known])
    assert style.what_changed([new.given], [new.right]) is None
    assert style.what_changed([improved(new.given, new.right, 0.7)])
    assert "delay" in style.what_changed([delayed(new.given, -0.35)], [new.right])
    assert style.what_changed([0.4 * new.given], [new.right], demand=0.4) is None


def test_the_networks_embedding_is_carried_between_tasks():
    people = np.random.default_rng(0).normal(size=(8, TRAITS))
    lab = []
    for seed, traits in enumerate(people):
        here, there = sticky_runs(seed, traits, 20)
        source = calibrate([here], sizes=[0.4])
        lab.append(PairedCalibration(source, np.array([traits[2]]), source, [there]))
    transfer = StyleMap(lab, pretrained())
    one, other = (transfer.predict(x.source, x.covariates) for x in lab[:2])
    assert one.personal != other.personal
    (run,) = lab[0].runs
    assert np.std(one.correct(run.given) - run.right) < np.std(run.given - run.right)


def test_the_manuals_example_runs():
    page = Path(__file__).parents[2] / "docs" / "teachers.md"
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[0], names)
    assert "late by 0.30 s" in names["style"].describe()

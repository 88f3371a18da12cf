"""`compare`'s statistics, against SciPy's, and its table and figure."""

from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy import stats

import jaxenv

CHANCE = np.random.default_rng(0)
SCORES = CHANCE.gamma(2, size=(7, 3)) + np.array([0, 1, 5])  # tasks so far apart that pooling them would show
UNIT = dict.fromkeys("abc", (0, 1))


def by_task(scores):
    return dict(zip("abc", scores.T, strict=True))


def metrics(returns, episodes=1):
    returns = np.float32(returns)
    steps = 100.0 * np.arange(1, returns.shape[-1] + 1)
    return {"episode_return": returns, "episodes": episodes * ~np.isnan(returns), "steps": steps}


def test_the_interval_is_scipys_bootstrap_with_each_task_a_sample():
    def iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    found = jaxenv.compare({"mine": by_task(SCORES)}, ranges=UNIT, confidence=0.9)
    for tasks, own in [(SCORES.T, found.overall["mine"]), (SCORES.T[1:2], found.by_task["mine"]["b"])]:
        options = {"confidence_level": 0.9, "n_resamples": 20_000, "method": "percentile", "rng": 0}
        assert own.iqm == pytest.approx(iqm(*tasks, axis=0))
        assert_allclose(own[1:], stats.bootstrap(tasks, iqm, **options).confidence_interval, atol=0.03)


def test_a_score_is_the_mean_of_the_episodes_in_the_last_tenth_or_else_of_the_last_to_end():
    returns = np.full((2, 20), np.nan)
    returns[0, [3, 17, 18, 19]], returns[1, [3, 9]] = [-5, 100, 1, 5], [-5, 7]
    found = jaxenv.compare({"mine": metrics(returns, episodes=np.where(np.arange(20) == 19, 3, 1))})
    assert_allclose(found.scores["mine"], [[(1 + 3 * 5) / 4], [7]])
    steps, line = found.chart.figure.axes[0].lines[0].get_data()
    assert (steps[-1], line[-1]) == (2000, (5 + 7) / 2)
    assert (steps[~np.isnan(line)][0], line[~np.isnan(line)][0]) == (400, -5)


def test_several_tasks_are_scaled_to_their_own_scores_or_to_given_ranges():
    runs = {"weak": {"small": [0, 0], "large": [100, 300]}, "strong": {"large": [500, 500], "small": [1, 1]}}
    found = jaxenv.compare(runs)
    assert found.ranges == {"small": (0, 1), "large": (100, 500)}
    assert [each.iqm for each in found.overall.values()] == [0, 1]
    assert "| strong | 2     | 1 (1 to 1) | 500 (500 to 500) | 1 (1 to 1)" in str(found)
    given = jaxenv.compare(runs, ranges={"large": (0, 1000), "small": (0, 2), "unused": (0, 1)})
    assert given.overall["strong"] == (0.5, 0.5, 0.5)


def test_a_task_that_every_method_solves_is_scaled_from_where_learning_began():
    def solved(last):
        return {task: metrics([[-9, last]] * 2) for task in "ab"}

    found = jaxenv.compare({"one": solved(1), "other": solved(0.99)})
    assert found.overall["other"].iqm == pytest.approx(0.999)
    assert "| one    | 2     | 200   |" in str(found)


def test_one_seed_has_no_interval():
    found = jaxenv.compare({"mine": metrics([1, 2, 3])})
    assert_allclose(found.overall["mine"], [3, np.nan, np.nan])
    assert "an interval needs more than one seed" in str(found)
    assert "mine" in found.chart.svg


def test_the_figure_comes_in_three_formats_and_a_label_stays_text(tmp_path):
    label = "<b>$x^$ | &"
    found = jaxenv.compare({label: metrics(CHANCE.normal(size=(3, 70))), "other": metrics(np.ones((2, 9)))})
    for suffix in ("pdf", "png", "svg"):
        found.save(tmp_path / f"figure.{suffix}")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "figure.png") as picture:
        assert picture.getpixel((0, 0))[:3] == (255, 255, 255)
    assert label in "".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert r"| \<b>$x^$ \| & |" in str(found)


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([], {}, "nothing to compare"),
        (metrics([1]), {}, "in a dict by method"),
        ({"m": {"a": [1]}, "n": {"b": [1]}}, {}, "m has no run on 'b'"),
        ({"m": {"a": [1], "b": [1, 2]}}, {}, "as many seeds on each task"),
        ({"m": [1, np.nan]}, {}, "seed 1 of m has no finite score"),
        ({"m": np.ones((2, 2))}, {}, "one score for each seed"),
        ({"m": metrics([[1], [np.nan]])}, {}, "no episode ended in a seed of m"),
        ({"m": metrics([1]) | {"faults": [1]}}, {}, "had faults"),
        ({"m": metrics(np.ones((2, 2, 2)))}, {}, r"must be \(seeds, updates\)"),
        ({"m": {"a": [1], "b": [1]}}, {"ranges": {"a": (0, 1)}}, "no range for 'b'"),
        ({"m": {"a": [1]}}, {"ranges": {"a": (1, 1)}}, "a lower and a higher number"),
        ({"m": [1]}, {"confidence": 95}, "between 0 and 1"),
    ],
)
def test_what_cannot_be_compared_is_named(runs, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jaxenv.compare(runs, **options)

"""A curve, read against its own axes, shows the numbers that it was given."""

from xml.etree import ElementTree

import jax.numpy as jnp
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

from jaxenv import faults
from jaxenv.faults import Fault
from jaxenv.render import curve


def elements(chart, tag):
    return ElementTree.fromstring(chart.svg.encode()).findall(f".//{{*}}{tag}")


def texts(chart):
    return [text.text for text in elements(chart, "text")]


def read(chart):
    """The steps and values of each unbroken stretch of line."""
    points = [np.ma.masked_invalid(line.get_xydata()) for line in chart.figure.axes[0].lines]
    return [each[run].data.T for each in points if len(each) for run in np.ma.clump_unmasked(each[:, 1])]


@pytest.mark.parametrize(
    ("offset", "unit"), [(0, 1), (-500, 30), (0, 1e-7), (0, 1e4), (0, 2e6), (0, 1e9), (1e6, 0.1), (0, 1e200)]
)
def test_the_line_is_in_view_with_distinct_ticks_at_any_scale(offset, unit):
    steps, values = np.array([1, 2, 5]), np.array([3, -1, 4])
    chart = curve(offset + unit * steps, offset + unit * values)
    assert_allclose((read(chart)[0] - offset) / unit, [steps, values], atol=0.01)
    assert texts(chart)
    axes = chart.figure.axes[0]
    assert_allclose((axes.viewLim.get_points() - offset) / unit, [[1, -1], [5, 4]], atol=0.3)
    for ticks in (axes.get_xticklabels(), axes.get_yticklabels()):
        assert len({tick.get_text() for tick in ticks}) == len(ticks) >= 2


def test_seeds_give_their_median_and_quartiles():
    chart = curve(jnp.array([0, 1]), jnp.array([[0, 9], [1, 5], [2, 6], [3, 7], [90, 8]]))
    assert_allclose(read(chart), [[[0, 1], [2, 7]]], atol=0.01)
    (band,) = chart.figure.axes[0].collections[0].get_paths()
    assert set(map(tuple, band.vertices)) == {(0, 1), (1, 6), (1, 8), (0, 3)}
    assert "Median and quartiles of 5 seeds" in texts(chart)


def test_missing_points_are_bridged_within_each_seed_and_never_extended():
    values = [[nan, 0, nan, 4, inf], [nan, 2, 2, 2, 2], [nan, nan, nan, nan, nan]]
    assert_allclose(read(curve(range(5), values)), [[[1, 2, 3, 4], [1, 2, 3, 2]]], atol=0.01)


def test_a_fault_is_never_bridged():
    values = faults.marked(jnp.array([1, 2, 3, nan, 5, 6]), [0, 0, Fault.NAN_ACTION, 0, 0, 0])
    assert_allclose(read(curve(range(6), values)), [[[0, 1], [1, 2]], [[4, 5], [5, 6]]], atol=0.01)


def test_seeds_with_steps_of_their_own_are_compared_at_equal_steps():
    chart = curve([[0, 1, 4], [0, 3, 4]], [[0, 1, 4], [0, 9, 12]])
    assert_allclose(read(chart), [[[0, 1, 3, 4], [0, 2, 6, 8]]], atol=0.01)


def test_values_at_one_step_are_averaged():
    assert_allclose(read(curve([0, 1, 1], [0, 2, 4])), [[[0, 1], [0, 3]]], atol=0.01)


@pytest.mark.parametrize("value", [0, -200])
def test_a_constant_is_a_level_line(value):
    assert_allclose(read(curve([0, 1], [value, value])), [[[0, 1], [value, value]]], atol=0.02)


def test_a_single_point_is_a_dot():
    (line,) = curve([10], [3]).figure.axes[0].lines
    assert (line.get_xydata().tolist(), line.get_marker(), line.get_markevery()) == ([[10, 3]], "o", [True])


@pytest.mark.parametrize(("steps", "values"), [([1, 2], [nan, nan]), ([], []), ([1], np.empty((0, 1)))])
def test_a_curve_with_no_values_says_so(steps, values):
    chart = curve(steps, values)
    assert "No values to show" in texts(chart)
    assert read(chart) == []


def test_a_long_series_is_averaged_into_a_small_file():
    steps = np.arange(1_000_000)
    chart = curve(steps, steps / 1e6 + (-1) ** steps)
    ((x, y),) = read(chart)
    assert len(chart.svg) < 20_000
    assert_allclose([x / 1e6, y], [np.linspace(0.001, 0.999, 500)] * 2, atol=0.002)


def test_labelled_series_get_their_own_lines_colors_and_legend():
    chart = curve({"slow": [0, 2], 0.1: [0, 1]}, {0.1: [1, 2], "slow": [[3, 4], [5, 6]]})
    assert_allclose(read(chart), [[[0, 1], [1, 2]], [[0, 2], [4, 5]]], atol=0.01)
    colors = [line.get_color() for line in chart.figure.axes[0].lines]
    assert (
        [swatch.get_color() for swatch in chart.figure.axes[0].get_legend().get_lines()]
        == colors
        != colors[::-1]
    )
    assert texts(chart)[-3:] == ["0.1", "slow", "Median and quartiles of 2 seeds"]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ('<b a="1">&amp;</b> é', '<b a="1">&amp;</b> é'),
        (r"_costs $\oops$ 学习", r"_costs $\oops$ 学习"),
        ("a\x00\x1b\n\udc80\uffff", r"a\x00\x1b\n\udc80\uffff"),
    ],
)
def test_text_stays_text(given, shown):
    chart = curve([0, 1], {given: [0, 1]}, title=given, xlabel=given, ylabel=given)
    assert texts(chart).count(shown) == 4


def test_text_too_long_for_the_picture_is_cut():
    title = texts(curve([0, 1], [0, 1], title="n" * 10_000))[-1]
    assert title.endswith("n…")
    assert 40 < len(title) < 70


def test_it_is_saved_and_shows_inline(tmp_path):
    chart = curve([0, 1], [0, 1], tmp_path / "first.svg", title="é")
    chart.save(tmp_path / "second.svg")
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == [chart._repr_svg_()] * 2


def test_a_restyled_figure_is_saved_in_the_format_of_the_suffix(tmp_path):
    chart = curve([0, 1], [0, 1])
    chart.figure.axes[0].set_xlabel("Restyled")
    for name, mark in [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b">Restyled<"), ("a", b"<svg")]:
        chart.save(tmp_path / name)
        assert mark in (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0, 1, 2], np.zeros((3, 2))), ValueError, r"steps must have shape \(2,\) or \(3, 2\)"),
        (([0], np.zeros((1, 1, 1))), ValueError, r"\(points,\) or \(seeds, points\)"),
        (([1, 0], [0, 1]), ValueError, "finite and ascending"),
        (([0, nan], [0, 1]), ValueError, "finite and ascending"),
        (([0, 1], {"a": [[0, 1], [2]]}), TypeError, r"values\['a'\] must be an array of numbers"),
        (({"a": [0]}, {"b": [0]}), ValueError, "the same keys"),
        (([0], {}), ValueError, "from 1 to 8"),
        (([0], {label: [0] for label in range(9)}), ValueError, "from 1 to 8"),
        (([0], [0], "curve.gif"), ValueError, "should end in .svg or .png or .pdf"),
        (([0], [0], "missing/curve.svg"), FileNotFoundError, "no folder missing"),
    ],
)
def test_wrong_input_is_named(arguments, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        curve(*arguments)

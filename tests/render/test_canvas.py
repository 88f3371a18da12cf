"""Shapes cover the pixels that their geometry says."""

import math
import os
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv.render import Canvas
from tests.support import ROOT

# 8 by 6 units at 10 pixels each, from x = -3 to 5 and y = -1 to 5.
BLANK = Canvas(80, 60, "#000000").view((1, 2), 8)
X, Y = np.meshgrid(np.arange(80) / 10 - 2.95, 4.95 - np.arange(60) / 10)
ELL = [(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)]


def cover(canvas):
    return np.asarray(canvas.image())[..., 0] / 255


@pytest.mark.parametrize(
    ("canvas", "area", "centroid"),
    [
        (BLANK.circle((2.03, 3.01), 1.5, "white"), math.pi * 1.5**2, (2.03, 3.01)),
        (BLANK.circle((0, 2), 2, "white", outline=0.4), 2 * math.pi * 2 * 0.4, (0, 2)),
        (BLANK.line((-1, 0), (3, 3), 0.6, "white"), 5 * 0.6 + math.pi * 0.3**2, (1, 1.5)),
        (BLANK.line((-1, 0), (3, 3), 0.03, "white"), 5 * 0.03, (1, 1.5)),
        (BLANK.line((1, 1), (1, 1), 2, "white"), math.pi, (1, 1)),
        (BLANK.rectangle((0.52, 1), (3, 2), "white", angle=0.4), 6, (0.52, 1)),
        (BLANK.rectangle((0, 1), (3, 2), "white", radius=0.8), 6 - (4 - math.pi) * 0.8**2, (0, 1)),
        (BLANK.rectangle((0, 1), (3, 2), "white", radius=9), 2 + math.pi, (0, 1)),
        (BLANK.rectangle((0, 1), (3, 2), "white", alpha=0.25), 1.5, (0, 1)),
        (BLANK.polygon([(0, 0), (3, 0), (0, 3)], "white"), 4.5, (1, 1)),
        (BLANK.polygon(ELL, "white"), 5, (1.1, 1.1)),
        (BLANK.polygon(np.array(ELL[::-1]), "white"), 5, (1.1, 1.1)),
        (BLANK.area(0.5, "white"), 12, (1, -0.25)),
        (BLANK.area(lambda x: (x + 1) / 2, "white"), 16, (7 / 3, 1 / 3)),
        (BLANK.area(lambda x: 2 * x, "white", outline=0.4), 0.4 * math.hypot(3, 6), (1, 2)),
    ],
)
def test_a_shape_has_its_area_and_its_place(canvas, area, centroid):
    covered = cover(canvas)
    assert_allclose(covered.sum() / 100, area, rtol=0.01)
    assert_allclose([np.average(X, weights=covered), np.average(Y, weights=covered)], centroid, atol=0.01)


def test_an_edge_covers_its_share_of_a_pixel():
    row = cover(BLANK.rectangle((0, 2), (0.25, 2), "white"))[30, 27:33]
    assert_allclose(row, [0, 0.25, 1, 1, 0.25, 0], atol=1 / 255)


def test_a_rectangle_turns_from_x_towards_y():
    covered = cover(BLANK.rectangle((1, 2), (4, 0.5), "white", angle=math.pi / 4))
    assert (covered[20, 50], covered[40, 50]) == (1, 0)


def test_later_shapes_lie_on_top_and_alpha_mixes_each_channel():
    under = Canvas(4, 4, (200, 0, 100))
    assert_array_equal(under.area(1, "#00ff32").image()[0, 0], [0, 255, 50])
    assert_array_equal(under.area(1, (0, 200, 255), alpha=0.25).image()[0, 0], [150, 50, 139])
    assert_array_equal(under.area(1, (-5, 300, 7), alpha=3).image()[0, 0], [0, 255, 7])
    assert_array_equal(under.image()[0, 0], [200, 0, 100])


def test_hidden_empty_and_nan_shapes_draw_nothing():
    def draw(nan, zero):
        canvas = BLANK.circle((nan, 0), 1, "white").circle((0.05, 0.05), zero, "white")
        return canvas.area(9, "white", alpha=zero > 0).line((0, 0), (1, 1), -1, "white", alpha=-1).image()

    assert not draw(math.nan, 0.0).any()
    assert not jax.jit(draw)(math.nan, 0.0).any()


@pytest.mark.parametrize("x64", [False, True])
def test_traced_numbers_draw_what_known_ones_do(x64):
    def draw(t):
        canvas = Canvas(40, 30, (100 * t, 0, 9)).view((t, 0), 8 * t).area(lambda x: t * x / 4 - 2, "teal")
        canvas = canvas.circle((-2 * t, 1), t, "red", outline=t / 2).line((t, t), (0, 2), t / 3, "ink")
        canvas = canvas.rectangle((3, 2), (t, 1), (0, 200 * t, 0), angle=t, radius=t / 9, alpha=t / 2)
        return canvas.polygon([(t, -1), (2, 0), (4, -t)], "blue").image()

    with jax.enable_x64(x64):
        traced, known = jax.jit(jax.vmap(draw))(np.array([0.9, 1.2])), np.stack([draw(0.9), draw(1.2)])
    assert traced.dtype == known.dtype == np.uint8
    assert_allclose(np.int32(traced), np.int32(known), atol=1)


def test_scenery_adds_nothing_to_the_program():
    def length(scenery):
        def draw(x):
            canvas = BLANK
            for radius in range(scenery):
                canvas = canvas.circle((0, 0), radius, "teal", outline=0.1)
            return canvas.circle((x, 0), 1, "red").image()

        return len(jax.make_jaxpr(draw)(0.0).eqns)

    assert length(5) == length(0)


def test_a_gradient_can_be_taken_beside_a_picture():
    def loss(x):
        return x * BLANK.circle((x, 2), 9, "white").image().mean()

    assert jax.jit(jax.grad(loss))(1.0) == pytest.approx(255)


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit], ids=["known", "traced"])
def test_a_grid_puts_tiles_in_rows_from_the_top_and_draws_at_column_and_row(transform):
    tiles = [Canvas(2, 2, (0, 0, 0)), Canvas(2, 2, (1, 0, 0)), Canvas(2, 2, (2, 0, 0)).area(0, (3, 0, 0))]

    def draw(cells):
        return Canvas.grid(cells, tiles).rectangle((2, 1), (1, 1), (9, 0, 0)).image()

    expected = [[0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 3, 3], [2, 2, 0, 0, 9, 9], [3, 3, 0, 0, 9, 9]]
    assert_array_equal(transform(draw)(np.array([[0, 1, 2], [7, -1, 0]]))[..., 0], expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Canvas(0, 4), ValueError, "width must be at least 1"),
        (lambda: Canvas(4, 5000), ValueError, "at most 4,096 pixels a side"),
        (lambda: Canvas(4, 4, "grey"), ValueError, "Did you mean 'gray'"),
        (lambda: Canvas(4, 4, (1, 2, 3, 4)), TypeError, "three numbers"),
        (lambda: BLANK.view((0, 0), 0), ValueError, "above 0"),
        (lambda: BLANK.circle(1, 1, "red"), TypeError, "center must be a pair"),
        (lambda: BLANK.circle((np.zeros(3), 0), 1, "red"), TypeError, "use jax.vmap"),
        (lambda: BLANK.circle((0, 0), "red", 1), TypeError, "radius must be one number"),
        (lambda: BLANK.polygon([(0, 0), (1, 1)], "red"), TypeError, "three or more"),
        (lambda: BLANK.area(lambda x: x[:3], "red"), ValueError, "the shape of x"),
        (lambda: Canvas.grid([[0]], ["red"]), TypeError, "list of canvases"),
        (lambda: Canvas.grid([[0]], [BLANK]), ValueError, "squares of one size"),
        (lambda: Canvas.grid(jnp.zeros((2, 2)), [Canvas(2, 2)]), TypeError, "ints or bools"),
    ],
)
def test_wrong_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_importing_loads_neither_pillow_nor_an_environment_and_starts_no_backend():
    command = [sys.executable, "-c", "import sys, jaxenv.render; print(*sys.modules)"]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"JAX_PLATFORMS": "none"}, text=True)
    assert "jaxenv.recording._gif" in output.split()
    # Only the lists of ids are loaded, and no task.
    assert [
        name for name in output.split() if re.match(r"PIL|matplotlib|jaxenv\.envs\.\w+\.[a-z]", name)
    ] == []

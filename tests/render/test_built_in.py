"""The built-in pictures follow the state and the parameters, in Gymnasium's directions.

Places are (right, down) in pixels from the top left corner.
"""

import math

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv.envs.classic_control.acrobot import Acrobot, AcrobotState
from jaxenv.envs.classic_control.cartpole import CartPole, CartPoleState
from jaxenv.envs.classic_control.mountain_car import MountainCar, MountainCarState
from jaxenv.envs.classic_control.mountain_car_continuous import MountainCarContinuous
from jaxenv.envs.classic_control.pendulum import Pendulum, PendulumState
from jaxenv.envs.toy_text.frozen_lake import FrozenLake, FrozenLakeState
from jaxenv.render import Canvas

draw = jax.jit(lambda env, state: env.render(state))


def places(picture, color):
    """The middles of the pixels that are all but exactly of one color."""
    rgb = list(bytes.fromhex(Canvas.PALETTE[color][1:]))
    return np.argwhere(np.abs(np.int32(picture) - rgb).max(-1) < 30)[:, ::-1] + 0.5


def reach(points, start, direction):
    return ((points - start) @ direction).max()


@pytest.mark.parametrize(
    ("params", "x", "theta", "scale"),
    [
        ({}, 0.0, 0.0, 40),
        ({}, 2.4, -0.2, 40),
        ({"length": 0.3}, -1.0, 1.0, 40),
        ({"x_threshold": 4.8}, 3.0, 0.2, 20),
        ({"length": 2.0}, -1.2, 0.1, 100 / 6),
    ],
)
def test_the_cart_is_at_x_on_its_track_and_the_pole_leans_right_by_theta(params, x, theta, scale):
    env = CartPole(**params)
    picture = draw(env, CartPoleState(x, 0.0, theta, 0.0))
    hinge, along = np.array([120 + scale * x, 110]), np.array([math.sin(theta), -math.cos(theta)])
    cart, pole, track = (places(picture, color) for color in ("blue", "red", "yellow"))
    assert_allclose((cart[:, 0].min() + cart[:, 0].max()) / 2, hinge[0], atol=0.5)
    assert_allclose(reach(pole, hinge, along), 3 * env.length * scale + 3, atol=1)
    assert np.abs((pole - hinge) @ [along[1], -along[0]]).max() < 3.5
    assert_allclose(reach(track, 120, [1, 0]), env.x_threshold * scale + 1, atol=1)


@pytest.mark.parametrize(
    ("length", "theta", "offset"),
    [(1, 0.0, (0, -60)), (1, math.pi / 2, (-60, 0)), (0.5, -math.pi / 2, (30, 0)), (4, math.pi, (0, 60))],
)
def test_the_pendulum_turns_anticlockwise_from_upright(length, theta, offset):
    bob = places(draw(Pendulum(l=length), PendulumState(theta, 0.0)), "red")
    assert_allclose(bob.mean(0) - 96, offset, atol=0.5)


@pytest.mark.parametrize(
    ("params", "angles", "elbow", "tip", "goal"),
    [
        ({}, (0.0, 0.0), (0, 40), (0, 80), -40),
        ({}, (math.pi / 2, math.pi / 2), (40, 0), (40, -40), -40),
        ({"link_length_1": 1.5, "goal_height": 2.0}, (math.pi, math.pi / 2), (0, -48), (-32, -48), -64),
    ],
)
def test_the_acrobot_turns_anticlockwise_from_hanging(params, angles, elbow, tip, goal):
    picture = draw(Acrobot(**params), AcrobotState(*angles, 0.0, 0.0))
    for color, start, end in (("blue", (0, 0), elbow), ("red", elbow, tip)):
        link = np.subtract(end, start)
        across = np.array([link[1], -link[0]]) / np.hypot(*link)
        assert np.abs((places(picture, color) - 96 - start) @ across).max() < 6
    assert_allclose(reach(places(picture, "red") - 96, tip, link / np.hypot(*link)), 5.5, atol=0.6)
    assert_allclose(places(picture, "yellow")[:, 1].mean() - 96, goal, atol=0.5)


@pytest.mark.parametrize(
    ("env", "position"),
    [
        (MountainCar(), -math.pi / 6),
        (MountainCar(), -1.1),
        (MountainCar(min_position=-0.9, max_position=0.9, goal_position=-0.5), 0.1),
        (MountainCarContinuous(), -0.1),
    ],
)
def test_the_car_and_the_flag_stand_on_the_road(env, position):
    def on_road(place):
        return np.array([16 + 208 * (place - env.min_position) / 1.8, 94 - 46 * math.sin(3 * place)])

    picture = draw(env, MountainCarState(position, 0.0))
    along = on_road(position + 1e-3) - on_road(position)
    along /= np.hypot(*along)
    car = (places(picture, "red") - on_road(position)) @ np.array([along, [along[1], -along[0]]]).T
    assert_allclose([car.min(0), car.max(0)], [(-15, 6), (15, 22)], atol=1)
    assert_allclose(places(picture, "yellow").mean(0) - on_road(env.goal_position), (6.5, -31), atol=1)
    ground = places(picture, "teal")
    top = ground[np.abs(ground[:, 0] - on_road(-math.pi / 6)[0]) < 1, 1].min()
    assert_allclose(top, 140 + 1.5, atol=1)


@pytest.mark.parametrize(
    ("rows", "columns", "cell"), [(2, 4, 48), (8, 8, 24), (30, 20, 8), (3, 300, 3), (1024, 1024, 1)]
)
def test_a_lake_of_any_size_shows_its_player_hole_and_goal(rows, columns, cell):
    letters = np.full((rows, columns), "F")
    letters[0, 0], letters[0, -1], letters[-1, 0] = "S", "H", "G"
    row, column = rows // 2, columns // 2
    env = FrozenLake(desc=["".join(line) for line in letters])
    picture = env.render(FrozenLakeState(np.int32(row * columns + column)))
    assert picture.shape == (rows * cell, columns * cell, 3)
    for color, expected in (("red", (column, row)), ("blue", (columns - 1, 0)), ("yellow", (0, rows - 1))):
        assert_array_equal(places(picture, color).mean(0) // cell, expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "state"),
    [
        (CartPole, CartPoleState(0.3, 0.0, 0.1, 0.0)),
        (Pendulum, PendulumState(0.3, 0.0)),
        (Acrobot, AcrobotState(0.3, 1.0, 0.0, 0.0)),
        (MountainCar, MountainCarState(0.3, 0.0)),
        (FrozenLake, FrozenLakeState(6)),
    ],
)
def test_x64_moves_no_pixel_by_more_than_rounding(kind, state):
    expected = np.int32(draw(kind(), state))
    with jax.enable_x64(True):
        picture = draw(kind(), state)
    assert picture.dtype == np.uint8
    assert_allclose(np.int32(picture), expected, atol=1)

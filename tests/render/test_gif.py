"""A GIF, decoded again, shows the states that it was given."""

import base64
import io
import re
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

import jaxenv
from jaxenv import spaces
from jaxenv.envs.classic_control.mountain_car import MountainCar, MountainCarState
from jaxenv.render import gif
from jaxenv.wrappers import AutoReset, Batch, EpisodeWrapper, StreamWrapper
from tests.support import Clock, ClockState, compilations, key, play


class Shade(NamedTuple):
    red: jax.Array


class Lamp(jaxenv.Env):
    """A picture of 3 by 2 pixels, all (red, green, 0)."""

    green: int = 0

    observation_space = action_space = spaces.Discrete(256)

    def initial(self, key):
        return Shade(jnp.int32(0))

    def transition(self, key, state, action):
        return Shade(action), jaxenv.Outcome(0, False)

    def observe(self, state):
        return state.red

    def render(self, state):
        return jnp.broadcast_to(jnp.array([state.red, self.green, 0]).astype(jnp.uint8), (2, 3, 3))


class Layer(NamedTuple):
    inner: Any
    extra: Any


class Tinted(EpisodeWrapper):
    """Each episode has a green of its own, and a key."""

    def initial(self, key):
        return Layer(self.env.initial(key), (jnp.int32(0), key))

    def render(self, state):
        return self.env.with_params(green=state.extra[0]).render(state.inner)


class Tally(StreamWrapper):
    """Has a number with no batch axes beside the wrapped state."""

    def reset(self, key):
        inner, timestep = self.env.reset(key)
        return Layer(inner, jnp.int32(0)), timestep

    reset_where = reset_to = None


class ShownTally(Tally):
    def render(self, state):
        return self.env.render(state.inner).at[..., 2].set(state.extra.astype(jnp.uint8))


def shades(*shape):
    return Shade(np.arange(np.prod(shape), dtype=np.int32).reshape(shape))


def decode(animation):
    """The frames in RGBA, and their durations in milliseconds."""
    with Image.open(io.BytesIO(animation.data)) as image:
        assert image.info["loop"] == 0
        pairs = [
            (np.array(each.convert("RGBA")), each.info["duration"]) for each in ImageSequence.Iterator(image)
        ]
    frames, durations = zip(*pairs, strict=True)
    return np.stack(frames), durations


def cells(animation):
    """The top left pixel of each lane's picture, as (steps, rows, columns, RGBA)."""
    return decode(animation)[0][:, :: 2 + 4, :: 3 + 4]


@pytest.mark.parametrize("steps", [1, 32, 70])
def test_each_state_becomes_a_frame_with_exact_colors(steps):
    expected = np.array([(red, 7, 0, 255) for red in range(steps)])[:, None, None]
    assert_array_equal(decode(gif(Lamp(7), shades(steps)))[0], np.broadcast_to(expected, (steps, 2, 3, 4)))


def test_a_picture_with_more_colors_than_a_palette_stays_close_and_never_flickers():
    env, states = MountainCar(), MountainCarState(np.linspace(-1.2, 0.5, 40, dtype="f4"), np.zeros(40, "f4"))
    pictures = np.int32(jax.jit(jax.vmap(env.render))(states))
    frames = decode(gif(env, states))[0][..., :3]
    assert len(np.unique(pictures @ [1 << 16, 1 << 8, 1])) > 256
    errors = np.abs(frames - pictures).max(-1)
    assert errors.max() < 32
    assert np.mean(errors == 0) > 0.95
    still = (pictures[1:] == pictures[:-1]).all(-1)
    assert not still.all()
    assert_array_equal(frames[1:][still], frames[:-1][still])


def test_a_color_that_appears_once_and_late_is_kept():
    reds = np.zeros(500, np.int32)
    reds[437] = 200
    assert_array_equal(cells(gif(Lamp(), Shade(reds)))[:, 0, 0, 0], reds)


@pytest.mark.parametrize(("fps", "total"), [(None, 2400), (50, 1200), (30, 2000), (0.01, 6_000_000)])
def test_the_duration_is_true_even_if_nothing_moves(fps, total):
    durations = decode(gif(Lamp(), Shade(np.zeros(60, np.int32)), fps=fps))[1]
    assert (len(durations), sum(durations)) == (60, total)
    assert min(durations) >= 20


@pytest.mark.parametrize(("pace", "duration"), [(2, 500), (125, 20)])
def test_an_environment_sets_its_own_pace_through_wrappers_up_to_what_browsers_play(pace, duration):
    class Paced(Lamp):
        render_fps = pace

    assert decode(gif(AutoReset(Paced()), shades(2)))[1] == (duration, duration)


@pytest.mark.parametrize(
    ("shape", "options", "grid"),
    [
        ((1,), {}, [[0]]),
        ((2, 3), {}, [[0, 1, 2], [3, 4, 5]]),
        ((40,), {}, np.arange(16).reshape(4, 4)),
        ((5, 2, 2), {"max_lanes": 6, "columns": 2}, [[0, 1], [2, 3], [4, 5]]),
        ((20,), {"max_lanes": 99, "columns": 99}, [range(20)]),
    ],
)
def test_a_batch_becomes_a_grid_of_its_first_lanes(shape, options, grid):
    reds = cells(gif(Batch(Lamp(), shape), shades(5, *shape), **options))[..., 0]
    assert_array_equal(reds, np.prod(shape) * np.arange(5)[:, None, None] + np.array(grid))


def test_gaps_and_empty_cells_show_the_page():
    expected = np.zeros((2, 8, 10))
    expected[:, :2, :3] = expected[:, :2, 7:] = expected[:, 6:, :3] = 255
    assert_array_equal(decode(gif(Batch(Lamp(), 3), shades(2, 3)))[0][..., 3], expected)


def test_lanes_beyond_the_cap_are_not_drawn():
    seen = set()

    class Watched(Lamp):
        def render(self, state):
            jax.debug.callback(lambda red: seen.add(int(red)), state.red)
            return super().render(state)

    gif(Tally(Batch(Watched(), 50)), Layer(shades(2, 50), np.zeros(2)), max_lanes=2)
    jax.effects_barrier()
    assert seen == {0, 1, 50, 51}


def test_episode_wrappers_draw_each_lane_with_its_own_parameters():
    greens = np.int32([[10, 20], [30, 40], [50, 60]])
    states = Layer(shades(3, 2), (greens, jax.random.split(key(), (3, 2))))
    assert_array_equal(cells(gif(Batch(Tinted(Lamp()), 2), states))[:, 0, :, 1], greens)


@pytest.mark.parametrize(("wrapper", "blues"), [(Tally, [0, 0, 0]), (ShownTally, [7, 8, 9])])
def test_a_stream_wrapper_may_have_a_state_and_a_picture_of_its_own(wrapper, blues):
    shown = cells(gif(wrapper(Batch(Lamp(), 3)), Layer(shades(3, 3), np.int32([7, 8, 9])), max_lanes=2))
    assert_array_equal(shown[:, 0, :, 0], [[0, 1], [3, 4], [6, 7]])
    assert_array_equal(shown[:, 0, 1, 2], blues)


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
def test_sharded_states_give_the_same_gif(axis_type):
    mesh = jax.make_mesh((8,), ("lanes",), axis_types=(axis_type,))
    sharded = jax.device_put(shades(3, 24), NamedSharding(mesh, PartitionSpec(None, "lanes")))
    expected = gif(Batch(Lamp(), 24), shades(3, 24))
    with jax.set_mesh(mesh):
        assert gif(Batch(Lamp(), 24), sharded) == expected


def test_the_states_of_a_users_own_scan_are_drawn():
    env = jaxenv.make_vec(Lamp(), 2)
    _, actions, states, _ = play(env, 0, 4)
    assert_array_equal(cells(gif(env, states))[:, 0, :, 0], actions)


def test_other_lengths_batches_and_parameters_compile_nothing():
    gif(Lamp(), shades(2))
    states = jax.device_put(shades(50, 5))
    with compilations() as seen:
        gif(Batch(Lamp(green=9), 5), states)
    assert seen == []


def test_it_is_saved_and_shows_inline(tmp_path):
    animation = gif(Lamp(), shades(3), tmp_path / "first.gif")
    animation.save(str(tmp_path / "second.GIF"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [animation.data] * 2
    inline = re.fullmatch(r'<img [^>]*src="data:image/gif;base64,(.*)">', animation._repr_html_())
    assert base64.b64decode(inline[1]) == animation.data
    assert len(repr(animation)) < 40


class Gray(Lamp):
    def render(self, state):
        return jnp.zeros((2, 3), jnp.uint8)


class Poster(Lamp):
    def render(self, state):
        return jnp.zeros((3000, 3000, 3), jnp.uint8)


TRAJECTORY = jaxenv.Trajectory(*[np.zeros(3)] * len(jaxenv.Trajectory._fields))
CLOCKS = ClockState(np.zeros(3), np.zeros(3), np.zeros((3, 2)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gif(shades(3), Lamp()), TypeError, "takes an environment"),
        (lambda: gif(Lamp(), Shade(np.int32(0))), ValueError, r"stacked over time.*\(steps\)"),
        (lambda: gif(Batch(Lamp(), 3), shades(3)), ValueError, r"stacked over time.*\(steps, 3\)"),
        (lambda: gif(Lamp(), shades(3, 2)), ValueError, r"\(steps\), got int32\[3, 2\]"),
        (lambda: gif(Lamp(), shades(0)), ValueError, "no steps"),
        (lambda: gif(Lamp(), TRAJECTORY), TypeError, "got a Trajectory.*trajectory.states"),
        (lambda: gif(Lamp(), np.zeros(3)), TypeError, r"got float64\[3\].*keep_states"),
        (lambda: gif(Lamp(), None), TypeError, "got None"),
        (lambda: gif(Lamp(), [Shade(0)]), TypeError, "stacked, not listed"),
        (lambda: gif(Tinted(Lamp()), shades(3)), TypeError, "other wrappers"),
        (lambda: jax.jit(gif)(Lamp(), shades(3)), TypeError, "made on the host"),
        (lambda: gif(Clock(), CLOCKS), NotImplementedError, "Clock does not define render"),
        (lambda: gif(Gray(), shades(3)), TypeError, r"Gray.render must return.*uint8\[2, 3\]"),
        (lambda: gif(Lamp(), shades(3), fps=60), ValueError, "from 0.01 to 50"),
        (lambda: gif(Lamp(), shades(3), fps=0), ValueError, "from 0.01 to 50"),
        (lambda: gif(Lamp(), shades(3), fps=float("nan")), ValueError, "from 0.01 to 50"),
        (lambda: gif(Lamp(), shades(3), fps="30"), TypeError, "fps must be a number"),
        (lambda: gif(Lamp(), shades(3), max_lanes=0), ValueError, "max_lanes must be at least 1"),
        (lambda: gif(Lamp(), shades(3), columns=0), ValueError, "columns must be at least 1"),
        (lambda: gif(Lamp(), shades(3), "missing/a.gif"), FileNotFoundError, "no folder missing"),
        (lambda: gif(Lamp(), shades(3), "."), IsADirectoryError, "is a folder"),
        (lambda: gif(Lamp(), shades(3), "a.mp4"), ValueError, "should end in .gif"),
        (lambda: gif(Lamp(), shades(3), 30), TypeError, "path must be a file name"),
        (lambda: gif(Lamp(), shades(100_001)), ValueError, "at most 100,000 frames"),
        (lambda: gif(Poster(), shades(112)), ValueError, "at most 111 frames"),
        (lambda: gif(Batch(Poster(), 9), shades(1, 9)), ValueError, "limit is 8,192 a side"),
    ],
)
def test_wrong_input_is_refused_before_anything_is_compiled(call, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with compilations() as seen, pytest.raises(error, match=message):
        call()
    assert (seen, list(tmp_path.iterdir())) == ([], [])

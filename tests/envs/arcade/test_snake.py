"""Snake beside jumanji's, and its chance and corners."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_array_max_ulp
from scipy import stats

import jaxenv
from jaxenv.envs.arcade.snake import Snake, SnakeState
from tests.support import assert_same, key
from tests.test_benchmarks import printed_rows

MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])
SMALL = Snake(num_rows=2, num_cols=3)


def state_of(body, fruit):
    body = np.uint8(body)
    return SnakeState(body, np.int32(body.argmax()), np.int32(body.max()), np.int32(fruit))


def beside_jumanji(rows, columns, lanes, steps):
    """Both games' reports of the same moves. Ours takes jumanji's starts and fruit, and nothing else."""
    from jumanji.environments import Snake as Original

    ours, theirs = Snake(num_rows=rows, num_cols=columns), Original(rows, columns)

    def cell(position):
        return position.row * columns + position.col

    def start(key):
        state, _ = theirs.reset(key)
        body = state.body_state.ravel().astype(jax.eval_shape(ours.initial, key).body.dtype)
        return SnakeState(body, cell(state.head_position), state.length, cell(state.fruit_position)), state

    def hungry(key, state):
        """Mostly legal, and mostly towards the fruit."""
        gap = jnp.array(state.fruit_position) - jnp.array(state.head_position)
        noise = jaxenv.random.uniform(key, (5,))
        score = 9 * state.action_mask * (noise[4] > 0.005) + (MOVES @ gap > 0) + 1.5 * noise[:4]
        return score.argmax()

    def move(states, key):
        action = hungry(jaxenv.random.fold_in(key, 1), states[1])
        other, expected = theirs.step(states[1], action)
        own, outcome = ours.transition(key, states[0], action)
        drawn, is_full = own, other.body.all()
        own = own._replace(
            fruit=jnp.where(is_full | (outcome.reward == 0), own.fruit, cell(other.fruit_position))
        )
        report = drawn, ours.observe(own), outcome, ours.observe(states[0]), expected, is_full
        return jaxenv.ops.select(expected.last(), start(key), (own, other)), report

    def play(keys):
        return jax.lax.scan(move, start(keys[0]), keys[1:])[1]

    return jax.device_get(jax.jit(jax.vmap(play))(jax.random.split(key(), (lanes, steps + 1))))


@pytest.mark.parametrize(
    ("rows", "columns", "lanes", "steps", "games", "longest"),
    [
        pytest.param(3, 4, 32, 400, 200, 12, marks=pytest.mark.slow),
        pytest.param(12, 12, 16, 600, 30, 30, marks=pytest.mark.slow),
        pytest.param(12, 12, 128, 300, 100, 25, marks=pytest.mark.deep),
        pytest.param(4, 4, 256, 1000, 3000, 16, marks=pytest.mark.deep),
        pytest.param(15, 17, 16, 600, 20, 25, marks=pytest.mark.deep),  # the most cells that a byte counts
        pytest.param(16, 16, 16, 600, 20, 25, marks=pytest.mark.deep),
    ],
)
def test_every_move_has_the_result_of_jumanjis(rows, columns, lanes, steps, games, longest):
    state, obs, outcome, before, expected, is_full = beside_jumanji(rows, columns, lanes, steps)
    ended, grid, board = expected.step_type == 2, expected.observation.grid, obs["observation"]
    crashed = ended & ~is_full
    assert_array_equal(outcome.reward, expected.reward, strict=True)
    assert_array_equal(outcome.terminated, ended)
    assert_array_equal(obs["action_mask"][~crashed], expected.observation.action_mask[~crashed], strict=True)
    grid = np.where(is_full[..., None, None, None] & (np.arange(5) == 3), 0, grid)
    assert_array_equal(board[~crashed][..., :4], grid[~crashed][..., :4], strict=True)
    # XLA makes jumanji's division a product with the reciprocal.
    assert_array_max_ulp(board[~crashed][..., 4], grid[~crashed][..., 4], 1)
    assert_array_equal(board[crashed], before["observation"][crashed])

    under_fruit = np.take_along_axis(state.body[~is_full], state.fruit[~is_full][:, None], -1)
    assert not under_fruit.any()
    assert ended.sum() >= games
    assert state.length.max() >= longest
    assert not obs["action_mask"][~ended].any(-1).all(), "no snake was shut in"


def test_a_start_is_any_head_with_any_other_cell_for_the_fruit_as_in_jumanji():
    states = jax.jit(jax.vmap(SMALL.initial))(jax.random.split(key(), 30_000))
    counts = np.bincount(6 * states.head + states.fruit, minlength=36).reshape(6, 6)
    assert not counts.diagonal().any()
    assert stats.chisquare(counts[~np.eye(6, dtype=bool)]).pvalue > 1e-3
    assert_array_equal(states.body, np.eye(6)[states.head])


@functools.cache
def stepper():
    return jax.jit(jax.vmap(SMALL.step, (0, None, 0)))


def stepped(state, actions):
    """6,000 lanes, which take the `actions` in turn."""
    return jax.device_get(stepper()(jax.random.split(key(), 6000), state, np.resize(np.int32(actions), 6000)))


def test_the_next_fruit_is_uniform_over_the_free_cells_in_just_the_lanes_that_ate():
    state, timestep = stepped(state_of([1, 2, 0, 0, 0, 0], fruit=4), [2, 1])
    assert_array_equal(timestep.reward[:2], [1, 0])
    assert_array_equal(state.body[:2], [[1, 2, 0, 0, 3, 0], [0, 1, 2, 0, 0, 0]])
    assert (state.fruit[1::2] == 4).all()
    cells, counts = np.unique(state.fruit[::2], return_counts=True)
    assert cells.tolist() == [2, 3, 5]
    assert stats.chisquare(counts).pvalue > 1e-3


def test_the_head_may_follow_the_tail_and_a_crash_leaves_the_board_as_it_was():
    before = state_of([1, 2, 0, 4, 3, 0], fruit=2)
    state, timestep = stepped(before, range(4))
    assert timestep.terminated[:4].tolist() == [False, True, True, True]
    assert state.body[0].tolist() == [4, 1, 0, 3, 2, 0]
    for lane in (1, 2, 3):
        assert_same(jax.tree.map(lambda leaf, lane=lane: leaf[lane], state), before)


def test_a_full_board_ends_the_game_and_has_no_fruit():
    state, timestep = stepped(state_of([1, 2, 3, 0, 5, 4], fruit=3), [3])
    assert (timestep.reward[0], timestep.terminated[0]) == (1, True)
    assert not timestep.obs["observation"][0, ..., 3].any()
    assert_array_equal(timestep.obs["observation"][0, ..., 4], np.float32([[1, 2, 3], [6, 5, 4]]) / 6)
    SMALL.validate_state(jax.tree.map(lambda leaf: leaf[0], state))


def test_the_defaults_are_jumanjis():
    env = jaxenv.make("Snake-v1")
    assert (env.observation_space["observation"].shape, env.max_episode_steps) == ((12, 12, 5), 4000)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"length": 3}, "each number from 1 to state.length"),
        ({"body": [1, 2, 0, 1, 0, 0]}, "each number from 1 to state.length"),
        ({"head": 0}, "state.head must be the cell"),
        ({"body": [0, 0, 1, 2, 0, 0], "head": 3}, "beside the next"),
        ({"fruit": 0}, "a free cell"),
        ({"fruit": 6}, "a free cell"),
        ({"length": 0}, "state.length must be from 1 to 6"),
    ],
)
def test_an_impossible_state_is_refused(fields, message):
    state = state_of([1, 2, 0, 0, 0, 0], fruit=4)._replace(**{k: np.array(v) for k, v in fields.items()})
    with pytest.raises(ValueError, match=message):
        SMALL.reset_to(key(), state)


@pytest.mark.deep
def test_the_benchmark_compares_with_jumanji():
    (row,) = printed_rows("snake", "--lanes", "8", "--total-steps", "400")
    lanes, ours, jumanji, ratio, *_ = map(float, row[1:])
    assert lanes == 8
    assert ratio == pytest.approx(ours / jumanji, rel=0.02, abs=0.06)

"""Slips that are easy to make when writing an environment or a wrapper, and that would pass unseen."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import ops, spaces, validate
from tests.support import key


class Dial(jaxenv.Env):
    observation_space = action_space = spaces.Box(0, 1, ())

    def initial(self, key):
        return jaxenv.random.uniform(key)

    def transition(self, key, state, action):
        return action, jaxenv.Outcome(state, False)

    def observe(self, state):
        return state

    def validate_state(self, state):
        return state <= 1


class Wrapped(NamedTuple):
    inner: Any


def test_a_state_may_be_one_array_and_a_wrapper_must_use_the_one_that_it_is_given():
    class Forgetful(jaxenv.wrappers.EpisodeWrapper):
        def wrap_state(self, key, inner):
            return Wrapped(self.env.initial(key))

    jaxenv.check_env(Dial(), num_steps=2)
    with pytest.raises(AssertionError, match="the given state is ignored"):
        jaxenv.check_env(Forgetful(Dial()))


def test_a_verdict_that_is_returned_or_comes_second_is_not_lost():
    with pytest.raises(ValueError, match="validate_state returned False"):
        Dial().reset_to(key(), jnp.float32(2))
    with pytest.raises(TypeError, match="the condition first"):
        validate.require("a rule", False)


def test_a_state_loaded_without_its_class_is_told_from_a_wrapped_one(tmp_path):
    env = jaxenv.make("CartPole-v1")
    jaxenv.save(tmp_path / "state.npz", jaxenv.innermost_state(env.reset(key())[0]))
    with pytest.raises(TypeError, match="loaded without like="):
        env.reset_to(key(), jaxenv.load(tmp_path / "state.npz"))


@pytest.mark.parametrize(("shape", "step"), [((19, 19), (2, 1)), ((3, 40), (-2, 3)), ((3, 32), (1, 0))])
def test_a_bitboard_steps_further_than_a_word(shape, step):
    cells = np.random.default_rng(0).random(shape) < 0.5
    moved = ops.Grid(*shape).stepped(ops.Bitboard.of(cells), step)
    expected = np.roll(np.pad(cells, 3), step, (0, 1))[3:-3, 3:-3]
    np.testing.assert_array_equal(ops.planes([moved], shape)[..., 0], expected)


def test_a_bitboard_answers_for_its_cells_not_its_words():
    grid = ops.Grid(6, 6)
    board = grid.everything.only(3)
    assert (3 in board, 8 in board, bool(board), bool(grid.nothing)) == (True, False, True, False)
    with pytest.raises(ValueError, match="need bitboards of 81 cells"):
        ops.planes([board], (9, 9))

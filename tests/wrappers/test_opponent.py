"""`AgainstOpponent` gives what playing both seats of the game in a plain loop gives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv.wrappers import (
    AgainstOpponent,
    Checked,
    FlattenObservation,
    FrameStack,
    RepeatAction,
    ScaleReward,
    StickyAction,
    TransformObservation,
)
from tests.support import Clock, compilations, key


def last_legal(key, obs):
    return obs["action_mask"].size - 1 - obs["action_mask"][::-1].argmax()


def always(action, key, obs):
    return action


def lane_of(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


@pytest.mark.parametrize("id", ["TicTacToe-v0", pytest.param("LeducPoker-v0", marks=pytest.mark.slow)])
def test_a_step_is_the_agents_move_and_all_the_replies_and_seats_alternate(id):
    game = jaxenv.make(id).unwrapped
    env = jaxenv.make_vec(AgainstOpponent(game, last_legal), 20)
    steps = jax.device_get(jaxenv.rollout(env, None, key(), 16, keep_states=True).trajectory)
    states, seats, move = jaxenv.innermost_state(steps.states), steps.info["seat"], jax.jit(game.step)
    assert_array_equal(steps.obs["current_player"], seats)
    assert_array_equal(seats[1:] != seats[:-1], steps.done[:-1])
    assert set(seats[0]) == {0, 1}
    most_replies = 0
    for at in np.ndindex(seats.shape):
        state, timestep = jax.device_get(move(key(), lane_of(states, *at), steps.action[at]))
        rewards = [timestep.reward[seats[at]]]
        while not timestep.done and timestep.obs["current_player"] != seats[at]:
            state, timestep = jax.device_get(move(key(), state, np.int32(last_legal(None, timestep.obs))))
            rewards.append(timestep.reward[seats[at]])
        most_replies = max(most_replies, len(rewards) - 1)
        assert (steps.reward[at], steps.terminated[at]) == (sum(rewards), timestep.terminated)
        assert_array_equal(steps.final_obs["observation"][at], game.observe_as(state, seats[at]))
    assert most_replies == (2 if id == "LeducPoker-v0" else 1)  # player 0 opens both of Leduc's rounds
    assert set(np.sign(steps.reward[steps.done])) >= {-1, 1}


@pytest.mark.slow
def test_an_opponents_illegal_opening_is_a_fault_of_the_first_step_and_new_weights_need_no_compile():
    def played(action):
        env = AgainstOpponent(ScaleReward(jaxenv.make("KuhnPoker-v0"), 3), Partial(always, action), seat=1)
        return jaxenv.rollout(
            jaxenv.make_vec(env, 4), lambda key, obs: jnp.zeros(4, int), key(), 3
        ).trajectory

    forfeited = jax.jit(played)(np.int32(7))
    assert_array_equal(forfeited.reward, np.full((3, 4), 6))
    assert np.isnan(forfeited.info["episode_return"]).all()
    assert forfeited.terminated.all()
    with pytest.raises(jaxenv.faults.FaultError, match=r"at step 0, .*opponent"):
        played(np.int32(7))
    with compilations() as compiled:
        folded = played(np.int32(1))
    assert not compiled
    assert_array_equal(folded.info["episode_return"], np.full((3, 4), -1))


def test_a_wrapped_view_of_the_opponents_cards_is_never_shown():
    env = AgainstOpponent(FlattenObservation(jaxenv.make("KuhnPoker-v0")), Partial(always, 1), seat=1)
    state, first = jax.jit(env.reset)(key())
    last = jax.jit(env.step)(key(), state, 1)[1]
    assert first.obs["observation"].any()
    assert (last.terminated, last.obs["current_player"], last.obs["observation"].any()) == (True, 0, False)


def test_nor_is_any_other_entry_of_the_opponents_observation():
    class Telling(type(jaxenv.make("KuhnPoker-v0").unwrapped)):
        def observe(self, state):
            return super().observe(state) | {"card": 1 + jnp.where(state.player, state.card_1, state.card_0)}

    env = AgainstOpponent(Telling(), Partial(always, 1), seat=1)
    last = jax.jit(lambda: env.step(key(), env.reset(key())[0], 1)[1])()
    assert (last.obs["observation"].any(), last.obs["card"]) == (True, 0)


@pytest.mark.slow
def test_the_random_opponent_is_legal_and_both_seats_are_as_likely():
    env = AgainstOpponent(Checked(jaxenv.make("TicTacToe-v0")))
    steps = jaxenv.rollout(jaxenv.make_vec(env, 4096), None, key(), 5).trajectory
    first_end = steps.done.argmax(0), np.arange(4096)
    seats, rewards = np.asarray(steps.info["seat"][0]), np.asarray(steps.reward)[first_end]
    assert not steps.info["illegal_move"].any()
    assert seats.mean() == pytest.approx(0.5, abs=0.03)
    # At random, the first player wins 737 games in 1,260 and loses 363.
    assert rewards[seats == 0].mean() == pytest.approx(374 / 1260, abs=0.08)
    assert rewards[seats == 1].mean() == pytest.approx(-374 / 1260, abs=0.08)


@pytest.mark.slow
def test_it_passes_check_env():
    env = AgainstOpponent(jaxenv.make("KuhnPoker-v0"))
    jaxenv.check_env(env)
    assert env.metadata.keys() == {"action_names", "render_fps"}


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda game: AgainstOpponent(Clock()), TypeError, "a turn-based game for two.* got Clock"),
        (lambda game: AgainstOpponent(AgainstOpponent(game)), TypeError, "a turn-based game for two"),
        (lambda game: AgainstOpponent(game, "random"), TypeError, "policy must be a function"),
        (
            lambda game: AgainstOpponent(game, lambda key, obs: obs["action_mask"][:, 0]),
            IndexError,
            "not a batch",
        ),
        (lambda game: AgainstOpponent(game, seat=2), ValueError, "seat must be 0, 1, or None"),
        (
            lambda game: AgainstOpponent(game, lambda key, obs: jnp.zeros(4, int)),
            ValueError,
            "one observation",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(build(jaxenv.make("KuhnPoker-v0")).reset, key())


@pytest.mark.parametrize(("wrapper", "argument"), [(FrameStack, 2), (RepeatAction, 2), (StickyAction, 0.25)])
def test_a_wrapper_that_spans_steps_takes_one_seat_of_a_game_and_not_the_game(wrapper, argument):
    game = jaxenv.make("KuhnPoker-v0")
    view_only = TransformObservation(
        game, lambda obs: obs["observation"], game.observation_space["observation"]
    )
    for several_seats in (game, game.unwrapped, view_only):
        with pytest.raises(TypeError, match=r"turn-based game KuhnPoker.* outside AgainstOpponent"):
            wrapper(several_seats, argument)
    for no_turns in (AgainstOpponent(game), jaxenv.make("2048-v0")):
        assert wrapper(no_turns, argument).env == no_turns

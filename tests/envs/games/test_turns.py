"""What all the games promise: illegal moves, finished games and seats."""

import functools
import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.envs.games.original import FOR_TWO, LANES, NAMES, after, at, game, start, step
from tests.support import assert_same, key

WORST = dict.fromkeys(NAMES, -1) | {"KuhnPoker-v0": -2, "LeducPoker-v0": -13, "2048-v0": 0}


def where(lanes, chosen, others):
    return np.where(lanes, chosen.T, others.T).T


@functools.cache
def sampled(env):
    """For each of many random games, a position from before its end, and the one at its end."""
    rng, position = np.random.default_rng(0), start(env)
    under_way = position
    for time in itertools.count(1):
        mask = position.timestep.obs["action_mask"]
        position = step(env, position.state, (rng.uniform(1, 2, mask.shape) * mask).argmax(axis=1), time)
        assert not position.timestep.info["illegal_move"].any()
        if position.timestep.terminated.all():
            return under_way, position
        is_kept = ~position.timestep.terminated & (rng.integers(time + 1, size=LANES) == 0)
        under_way = jax.tree.map(functools.partial(where, is_kept), position, under_way)


@pytest.mark.parametrize("id", NAMES)
def test_an_illegal_move_loses_and_changes_nothing_else(id):
    env = game(id)
    before, count = sampled(env)[0], env.action_space.n
    lanes, masked = (~before.timestep.obs["action_mask"]).nonzero()
    assert len(masked) > 0 or id == "KuhnPoker-v0"
    outside = [-1, -count, count, count + 1, 127, 256, 256 + count // 2, 2**31 - 1, -(2**31)]
    lanes = np.concatenate([lanes[:: len(lanes) // 1000 + 1], np.arange(LANES)])
    actions = np.concatenate([masked[:: len(masked) // 1000 + 1], np.resize(outside, LANES)])
    before = at(before, lanes)
    state, timestep, views = step(env, before.state, actions)

    assert timestep.terminated.all()
    assert timestep.info["illegal_move"].all()
    assert_same(state, before.state._replace(over=np.ones(len(lanes), bool)))
    assert_same(views, before.views)
    if id in FOR_TWO:
        is_mover = before.state.player[:, None] == np.arange(2)
        assert_array_equal(timestep.reward, np.where(is_mover, WORST[id], -WORST[id]))
    else:
        assert not timestep.reward.any()
    assert env.reward_space.low.min() == WORST[id]


@pytest.mark.parametrize("id", NAMES)
def test_a_finished_game_stays_as_it_is_pays_nothing_and_masks_nothing(id):
    env = game(id)
    under_way, ended = sampled(env)
    forfeited = step(env, under_way.state, [-1] * LANES)
    for before in (ended, forfeited):
        assert before.timestep.obs["action_mask"].all()
        state, timestep, _ = step(env, before.state, np.arange(LANES) % (env.action_space.n + 2) - 1)
        assert_same((state, timestep.obs), (before.state, before.timestep.obs))
        assert timestep.terminated.all()
        assert not timestep.reward.any()
        assert not timestep.info["illegal_move"].any()


@pytest.mark.parametrize("id", FOR_TWO)
def test_the_observation_is_the_view_of_the_seat_to_move(id):
    position = sampled(game(id))[0]
    obs = position.timestep.obs
    assert set(obs["current_player"]) == {0, 1}
    assert_array_equal(obs["observation"], position.views[np.arange(LANES), obs["current_player"]])
    assert game(id).metadata["agent_names"] == ("player_0", "player_1")


def test_an_action_too_wide_for_32_bits_does_not_wrap_round_to_a_legal_one():
    env = game("TicTacToe-v0")
    with jax.enable_x64(True):
        _, timestep = jax.jit(env.step)(key(), at(after(env).state, 0), np.int64(2**32 + 4))
    assert timestep.info["illegal_move"]


def test_a_batch_reports_the_forfeit_and_starts_a_new_game():
    env = jaxenv.make_vec("TicTacToe-v0", 2)

    @jax.jit
    def two_moves(key):
        state, _ = env.step(key, env.reset(key)[0], np.array([4, 4]))
        return env.step(key, state, np.array([4, 0]))[1]

    timestep = two_moves(key())
    assert timestep.info["episode_return"].tolist() == [[1, -1], [0, 0]]
    assert timestep.final_obs["observation"].sum(axis=(1, 2, 3)).tolist() == [1, 2]
    assert timestep.obs["action_mask"].sum(axis=1).tolist() == [9, 7]
    assert timestep.obs["current_player"].tolist() == [0, 0]


def test_observe_as_takes_a_plain_seat_and_refuses_anything_else():
    env = game("TicTacToe-v0")
    state = at(after(env, 5).state, 0)
    assert [np.argwhere(env.observe_as(state, seat)).tolist() for seat in (0, 1)] == [
        [[1, 2, 0]],
        [[1, 2, 1]],
    ]
    with pytest.raises(ValueError, match="seat 0 or 1, got 2"):
        env.observe_as(state, 2)
    for seat in ("player_0", 0.0, [0, 1], None):
        with pytest.raises(TypeError, match="one seat"):
            env.observe_as(state, seat)
    with pytest.raises(TypeError, match="innermost_state"):
        env.observe_as(jax.eval_shape(jaxenv.make_vec("TicTacToe-v0", 2).reset, key())[0], 0)
    with pytest.raises(TypeError, match=r"one game.*vmap"):
        env.observe_as(after(env, 5).state, 0)


def test_a_position_can_be_set_as_the_catalogue_says_and_a_plain_number_is_refused_by_its_field():
    env = game("TicTacToe-v0")
    state = jax.device_get(jax.jit(env.initial)(jax.random.key(0)))
    obs = jax.jit(env.reset_to)(jax.random.key(0), state._replace(mover=state.mover._replace(words=(0b11,))))[
        1
    ].obs
    assert obs["observation"][0, :, 0].tolist() == [True, True, False]
    with pytest.raises(TypeError, match=r"state.mover must be like Bitboard\(words=\('uint32"):
        env.reset_to(jax.random.key(0), state._replace(mover=3))

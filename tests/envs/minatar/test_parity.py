"""Step by step against the installed MinAtar, with the same random decisions on both sides."""

import collections
import copy

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv._threefry import lane_key
from tests.envs.minatar.original import NAMES, Original, one_by_one
from tests.envs.minatar.search import skilled_actions
from tests.support import key

every_game = pytest.mark.parametrize("name", NAMES)

# What a step of the original can show. Of `old`, the game before the step, only plain numbers are kept.
MILESTONES = {
    "Asterix": {
        "gold": lambda old, new, reward: reward > 0,
        "top difficulty": lambda old, new, reward: (old.spawn_speed, old.move_speed) == (1, 1),
        "no free row": lambda old, new, reward: new.spawn_timer == 0 and None not in new.entities,
    },
    "Breakout": {
        "a cleared wall": lambda old, new, reward: reward > 0 and not new.brick_map.any(),
        "through a brick": lambda old, new, reward: new.strike and not reward,
        "the ceiling": lambda old, new, reward: old.ball_y == new.ball_y == 0,
    },
    "Freeway": {
        "a crossing": lambda old, new, reward: reward > 0,
        "a hit": lambda old, new, reward: old.pos < 8 and new.pos == 9 and not reward,
    },
    "Seaquest": {
        "six divers": lambda old, new, reward: old.diver_count == 6 and new.diver_count == -1,
        "no oxygen": lambda old, new, reward: old.oxygen <= 0,
        "no diver": lambda old, new, reward: old.sub_y > new.sub_y == 0 == old.diver_count,
        "top difficulty": lambda old, new, reward: old.e_spawn_speed == 1,
    },
    "SpaceInvaders": {
        "a new wave": lambda old, new, reward: reward > 0 and new.alien_map.sum() == 24,
        "top difficulty": lambda old, new, reward: old.enemy_move_interval == 6,
    },
}


def compare(name, env, keys, actions, milestones):
    """Plays `actions`, shaped (steps, lanes), on both sides. Counts the ends, and each milestone met."""
    game, lanes = env.unwrapped, np.arange(actions.shape[1], dtype=np.uint32)

    def step(state, inputs):
        state, timestep = env.step(inputs[0], state, inputs[1])
        decisions = jax.vmap(lambda lane: game._decisions(lane_key(inputs[0], lane)))(lanes)
        return state, (decisions, jaxenv.innermost_state(state), timestep)

    @jax.jit
    def play(keys, actions):
        state, first = env.reset(key())
        return (jaxenv.innermost_state(state), first.obs), jax.lax.scan(step, state, (keys, actions))[1]

    (start, first_obs), record = jax.device_get(play(keys, actions))
    seen = collections.Counter()
    for lane in lanes:
        decisions, states, ours = jax.tree.map(lambda leaf, lane=lane: leaf[:, lane], record)
        original, theirs = Original(name, game), []
        assert_array_equal(first_obs[lane], original.reset(jax.tree.map(lambda leaf, i=lane: leaf[i], start)))
        for time, (action, decided) in enumerate(zip(actions[:, lane], one_by_one(decisions), strict=True)):
            old = copy.copy(original.game)
            obs, reward, terminated = original.step(action, *decided)
            seen.update(event for event, holds in milestones.items() if holds(old, original.game, reward))
            theirs.append((obs, reward, terminated, obs))
            if terminated and isinstance(env.env, jaxenv.wrappers.AutoReset):
                start_obs = original.reset(jax.tree.map(lambda leaf, time=time: leaf[time], states))
                theirs[-1] = (obs, reward, terminated, start_obs)
            original.game.terminal = False
            seen["the end"] += terminated
        fields = "final_obs", "reward", "terminated", "obs"
        for field, expected in zip(fields, zip(*theirs, strict=True), strict=True):
            differs = (getattr(ours, field) != np.array(expected)).reshape(len(actions), -1).any(1)
            assert not differs.any(), f"{field} of lane {lane} differs at step {differs.argmax()}"
        assert not ours.truncated.any()
    return seen


def random_actions(env, steps):
    return np.random.default_rng(0).integers(env.single_action_space.n, size=(steps, *env.batch_shape))


def with_a_skilled_lane(env, keys):
    actions, own_key = random_actions(env, len(keys)), lambda key: lane_key(key, np.uint32(0))
    actions[:, 0] = skilled_actions(env.unwrapped, own_key(key()), jax.vmap(own_key)(keys))
    return actions


@every_game
def test_skilled_and_random_play_match_over_whole_episodes(name):
    env, keys = jaxenv.make_vec(f"MinAtar/{name}-v1", 2), jax.random.split(key(1), 10_500)
    seen = compare(name, env, keys, with_a_skilled_lane(env, keys), MILESTONES[name])
    print(seen)
    assert set(MILESTONES[name]) <= set(seen)
    assert seen["the end"] >= 8

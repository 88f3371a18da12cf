"""Step by step against the installed MinAtar, with the same random decisions on both sides."""

import collections
import copy

import jax
import minatar.gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import jaxenv
from jaxenv.ops._threefry import batch_key, lane_key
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
        "a shared cell": lambda old, new, reward: shares_a_cell(new.e_fish + new.e_subs),
        "two kills at once": lambda old, new, reward: reward == 2 and new.sub_y > 0,
    },
    "SpaceInvaders": {
        "a new wave": lambda old, new, reward: reward > 0 and new.alien_map.sum() == 24,
        "top difficulty": lambda old, new, reward: old.enemy_move_interval == 6,
        "a last alien": lambda old, new, reward: new.alien_map.sum() == 1,
    },
}


def shares_a_cell(enemies):
    return len({(x, y) for x, y, *_ in enemies}) < len(enemies)


def compare(name, env, keys, actions, milestones):
    """Plays `actions`, shaped (steps, lanes), on both sides. Counts the ends, and each milestone met."""
    game, lanes = env.unwrapped, np.arange(actions.shape[1], dtype=np.uint32)

    def step(state, inputs):
        state, timestep = env.step(inputs[0], state, inputs[1])
        decisions = jax.vmap(lambda lane: game._decisions(lane_key(batch_key(inputs[0]), lane)))(lanes)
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
            if terminated:
                start_obs = original.reset(jax.tree.map(lambda leaf, time=time: leaf[time], states))
                theirs[-1] = (obs, reward, terminated, start_obs)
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
    actions, own_key = random_actions(env, len(keys)), lambda key: lane_key(batch_key(key), np.uint32(0))
    actions[:, 0] = skilled_actions(env.unwrapped, own_key(key()), jax.vmap(own_key)(keys))
    return actions


@pytest.mark.slow
@every_game
def test_skilled_and_random_play_match_over_whole_episodes(name):
    seed = 3 if name == "Breakout" else 1  # its ball seldom passes through a brick
    env, keys = jaxenv.make_vec(f"MinAtar/{name}-v1", 2), jax.random.split(key(seed), 10_500)
    seen = compare(name, env, keys, with_a_skilled_lane(env, keys), MILESTONES[name])
    assert set(MILESTONES[name]) <= set(seen)
    assert seen["the end"] >= 8


@pytest.mark.slow
@every_game
def test_all_six_actions_match_with_stickier_actions_and_no_ramping(name):
    env = jaxenv.make_vec(f"MinAtar/{name}-v0", 3, sticky_action_prob=0.3, difficulty_ramping=False)
    keys = jax.random.split(key(2), 2600)
    seen = compare(name, env, keys, with_a_skilled_lane(env, keys), MILESTONES[name])
    assert seen["the end"] > 0
    assert "top difficulty" not in seen


@pytest.mark.parametrize("version", [0, 1])
@every_game
def test_the_spaces_and_defaults_are_the_originals(name, version):
    theirs = minatar.gym.BaseEnv(NAMES[name], use_minimal_action_set=version == 1)
    env = jaxenv.make(f"MinAtar/{name}-v{version}")
    assert env.action_space == jaxenv.spaces.Discrete(int(theirs.action_space.n))
    assert env.observation_space == jaxenv.spaces.Box(0, 1, theirs.observation_space.shape, bool)
    assert env.unwrapped.sticky_action_prob == np.float32(theirs.game.sticky_action_prob)
    assert env.unwrapped.difficulty_ramping == getattr(theirs.game.env, "ramping", True)
    assert env.max_episode_steps is None


@pytest.mark.slow
@every_game
def test_random_play_has_the_originals_returns_and_lengths(name):
    theirs, actions = minatar.Environment(NAMES[name]), np.random.default_rng(0)
    theirs.seed(0)
    moves, returns, lengths = theirs.minimal_action_set(), [], []
    while sum(lengths) < 150_000:
        theirs.reset()
        theirs.last_action, rewards, ended = 0, [], False
        while not ended:
            reward, ended = theirs.act(moves[actions.integers(len(moves))])
            rewards.append(reward)
        returns.append(sum(rewards))
        lengths.append(len(rewards))
    ours = jaxenv.evaluate(jaxenv.make(f"MinAtar/{name}-v1"), None, key(), 4096, max_steps=2501)
    assert ours.finished.all()
    for own, original in ((np.float64(ours.returns), returns), (np.float64(ours.lengths), lengths)):
        assert stats.ks_2samp(own, original, method="asymp").pvalue > 1e-3
        error = np.sqrt(own.var() * (1 / len(own) + 1 / len(original)))
        assert abs(own.mean() - np.mean(original)) <= 3.3 * error

"""LunarLander beside Gymnasium's. It is slow to compile, so these tests share two programs."""

import functools
from typing import NamedTuple

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from jaxenv.agents import PPO
from jaxenv.envs.box2d._lander import HULL, LANDER
from jaxenv.physics.planar import Vector
from tests.envs.box2d.original import heuristic, let_converge, make, start, state_of
from tests.support import deep, key

DISCRETE, CONTINUOUS = "LunarLander-v3", "LunarLanderContinuous-v3"
LANES = 1000
# One program has throttles and weather. With both powers at 0, it is also the task without weather.
CALM = {"enable_wind": True, "wind_power": 0.0, "turbulence_power": 0.0}
STORMY = {"enable_wind": True, "wind_power": 18.0, "turbulence_power": 1.9, "gravity": -6.0}
BOTH = [(DISCRETE, {}), pytest.param(CONTINUOUS, STORMY, marks=pytest.mark.slow, id="continuous-stormy")]


@jax.jit
def _step(env, keys, states, actions):
    return jax.vmap(env.step)(keys, states, actions)


@jax.jit
def reset(env, seed):
    return jax.vmap(env.reset)(keys_of(seed))


@jax.jit
def keys_of(seed):
    return jax.random.split(key(seed), LANES)


def ours(id, **params):
    return jaxenv.make(id, **params).unwrapped


def stacked(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def step(env, states, actions, keys=None):
    """Of up to `LANES` lanes, in NumPy."""
    filled = jax.tree.map(lambda leaf: np.resize(leaf, (LANES, *leaf.shape[1:])), (states, actions))
    results = _step(env, keys_of(0) if keys is None else keys, *filled)
    return jax.tree.map(lambda leaf: np.asarray(leaf)[: len(actions)], results)


def random_actions(id, rng, shape):
    # Beyond the bounds too, where both clip.
    return (
        np.int32(rng.integers(4, size=shape))
        if id == DISCRETE
        else np.float32(rng.uniform(-1.2, 1.2, (*shape, 2)))
    )


def as_action(id, action):
    return np.int32(action) if id == DISCRETE else np.float32(action)


@pytest.mark.parametrize("id", [DISCRETE, CONTINUOUS])
def test_its_spaces_limit_and_defaults_are_gymnasiums(id):
    env, original = jaxenv.make(id), make(id)
    converted = jaxenv.interop.to_gymnasium(env)
    assert (converted.observation_space, converted.action_space) == (
        original.observation_space,
        original.action_space,
    )
    assert env.max_episode_steps == original.spec.max_episode_steps
    assert env.metadata["render_fps"] == original.metadata["render_fps"]
    for name in ("continuous", "gravity", "enable_wind", "wind_power", "turbulence_power"):
        assert getattr(env.unwrapped, name) == getattr(original.unwrapped, name)


def test_the_keyword_continuous_gives_the_other_task():
    assert vars(ours(DISCRETE, continuous=True)) == vars(ours(CONTINUOUS))


@pytest.mark.parametrize("gravity", [-12, 1, np.nan])
def test_gravity_out_of_range_is_refused(gravity):
    with pytest.raises(ValueError, match="gravity must be"):
        ours(DISCRETE, gravity=gravity)


@pytest.mark.slow
def test_a_nan_action_gives_a_nan_reward():
    env, actions = ours(CONTINUOUS, **CALM), np.float32([[np.nan, 0], [1, np.nan], [1, 0]])
    states = jax.tree.map(lambda leaf: np.asarray(leaf)[:3], reset(env, 0)[0])
    assert np.isnan(step(env, states, actions)[1].reward).tolist() == [True, True, False]


def test_the_bodies_weigh_what_box2ds_do():
    original = make(DISCRETE)
    start(original, 0)
    for part, body in zip(LANDER.parts, (original.unwrapped.lander, *original.unwrapped.legs), strict=True):
        about_origin = part.inertia + part.mass * body.localCenter.lengthSquared
        assert_allclose((part.mass, about_origin), (body.mass, body.inertia), rtol=1e-6)
    assert_allclose(HULL.arm, tuple(original.unwrapped.lander.localCenter), atol=1e-7)


@pytest.mark.parametrize("params", [{}, STORMY], ids=["default", "stormy"])
def test_from_the_same_draws_the_first_state_is_box2ds(params):
    original, rows = make(DISCRETE, **params), []
    for seed in range(100):
        obs, rng = start(original, seed), np.random.default_rng(seed)
        rng.uniform(size=12)  # the terrain's
        push = Vector(*np.float32(rng.uniform(-1000, 1000, 2)))
        indices = [np.int32(rng.integers(-9999, 9999) if params else 0) for _ in range(2)]
        rows.append((obs, state_of(original), push, indices))
    obs, expected, push, indices = stacked(rows)
    env = ours(DISCRETE, **params)
    states = jax.jit(jax.vmap(env._launched))(expected.terrain, push, *indices)
    jax.tree.map(functools.partial(assert_allclose, atol=1e-4), states, expected)
    assert_allclose(jax.jit(jax.vmap(env.observe))(states), obs, atol=1e-5)


def test_first_states_are_distributed_as_gymnasiums():
    original = make(DISCRETE, enable_wind=True)
    theirs = stacked([(start(original, seed), state_of(original))[1] for seed in range(LANES)])
    own = jax.device_get(
        reset(ours(CONTINUOUS, **CALM).with_params(wind_power=15, turbulence_power=1.5), 0)[0]
    )

    def columns(state):
        ground = state.terrain.T
        related = ground[0] - ground[10], ground[0] - ground[1], state.wind_index - state.torque_index
        push = *state.hull.velocity, state.hull.velocity.x * state.hull.velocity.y
        return *ground[[0, 1, 2, 3, 7, 8, 9, 10]], *related, *push, state.wind_index, state.torque_index

    assert (
        min(stats.ks_2samp(*pair).pvalue for pair in zip(columns(own), columns(theirs), strict=True)) > 1e-3
    )
    assert_allclose(own.terrain[:, 4:7], theirs.terrain[:, 4:7], rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("id", "params"), BOTH)
@pytest.mark.parametrize("dispersion", [deep(0), 1])
def test_a_hundred_steps_of_free_flight_track_box2d(id, params, dispersion):
    """With dispersion, each lane keeps one key, and Box2D is given its draws."""
    env, original, lanes = ours(id, dispersion=dispersion, **params), make(id, **params), 100
    draws = dispersion * jax.vmap(lambda key: jax.random.uniform(key, (2,), minval=-1))(keys_of(0)[:lanes])
    rng = np.random.default_rng(0)
    actions = random_actions(id, rng, (100, lanes))
    if id == DISCRETE:
        actions[rng.random(actions.shape) < 0.3] = 2  # to stay aloft
    firsts, expected = [], np.full((100, lanes, 9), np.nan)
    for lane in range(lanes):
        start(original, lane, draws[lane].tolist())
        firsts.append(state_of(original))
        for time in range(100):
            obs, reward, terminated, *_ = original.step(actions[time, lane])
            if terminated or original.unwrapped.world.contactCount:  # even a near miss ends the flight
                break
            expected[time, lane] = *obs, reward
    states, seen = stacked(firsts), []
    for action in actions:
        states, timestep = step(env, states, action)
        seen.append(np.column_stack([timestep.obs, timestep.reward]))
    errors = np.abs(np.stack(seen) - expected)
    assert np.isfinite(errors[-1, :, 0]).sum() >= 40
    assert (np.nanmax(errors, (0, 1)) <= [*[0.02] * 6, 0, 0, 0.5]).all()
    assert np.nanmedian(errors[-1, :, :6].max(1)) < 1e-3


@functools.cache
def steps_on_the_ground(policy):
    """Single steps of Box2D with a leg on the ground, with passes enough for its solver to converge."""
    original, rng, rows = make(DISCRETE), np.random.default_rng(0), []
    for seed in range(1000):
        obs, ended = start(original, seed), False
        while not ended:
            action = np.int32(heuristic(original, obs) if policy == "heuristic" else rng.integers(4))
            is_kept = original.unwrapped.world.contactCount and rng.random() < 0.5
            before = state_of(original) if is_kept else None
            let_converge(original, is_kept)
            obs, reward, terminated, truncated, _ = original.step(action)
            ended = terminated or truncated
            if is_kept and reward != 100 and (before.touching or obs[6:].any() or terminated):
                rows.append((before, action, obs, reward, terminated))
            if len(rows) == LANES:
                return stacked(rows)
    raise AssertionError("too few steps on the ground")


@pytest.mark.parametrize("policy", ["heuristic", pytest.param("random", marks=pytest.mark.slow)])
def test_a_step_on_the_ground_is_that_of_box2ds_converged_solver(policy):
    states, actions, obs, rewards, terminated = steps_on_the_ground(policy)
    timestep = step(ours(DISCRETE, dispersion=0), states, actions)[1]
    errors = np.abs(timestep.obs - obs)[~terminated]
    assert (np.percentile(errors[:, :6].max(1), [50, 90, 99]) < [5e-4, 2e-3, 5e-2]).all()
    assert errors[:, 6:].any(1).mean() < 0.03
    assert np.median(np.abs(timestep.reward - rewards)) < 0.02
    assert (timestep.terminated != terminated).mean() < 0.015
    assert_array_equal(timestep.reward[timestep.terminated], -100)


@pytest.mark.slow
def test_it_comes_to_rest_when_box2ds_converged_solver_does():
    """From the moment that the heuristic has both legs down, the engines are off."""
    original, firsts, expected = make(DISCRETE), [], []
    for seed in range(60):
        obs, terminated = start(original, seed), False
        while not (terminated or obs[6:].all()):
            obs, _, terminated, *_ = original.step(heuristic(original, obs))
        first = state_of(original)
        let_converge(original)
        for length in range(1, 0 if terminated else 300):
            obs, reward, terminated, *_ = original.step(0)
            if terminated:
                firsts.append(first)
                expected.append((length, reward, *obs[:6]))
                break
    states, ends = stacked(firsts), np.full((len(firsts), 8), np.nan)
    for length in range(1, 400):
        states, timestep = step(ours(DISCRETE, dispersion=0), states, np.zeros(len(ends), np.int32))
        new = timestep.terminated & np.isnan(ends[:, 0])
        ends[new] = np.column_stack([np.full(len(ends), length), timestep.reward, timestep.obs[:, :6]])[new]
        if np.isfinite(ends).all():
            break
    errors = np.abs(ends - expected)
    assert len(ends) >= 50
    assert (np.percentile(errors, 80, 0) <= [3, 0, 5e-3, 1e-3, 0, 0, 5e-3, 0]).all()


class Episodes(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray
    landings: np.ndarray
    crashes: np.ndarray


def episodes_of_box2d(original, policy, count):
    rows = []
    for seed in range(count):
        obs, rewards, terminated, truncated = original.reset(seed=seed)[0], [], False, False
        while not (terminated or truncated):
            obs, reward, terminated, truncated, _ = original.step(policy(obs))
            rewards.append(reward)
        rows.append((sum(rewards), len(rewards), terminated and reward == 100, terminated and reward == -100))
    return Episodes(*np.array(rows).T)


def episodes_of_ours(env, policy):
    (states, timestep), going = reset(env, 0), np.ones(LANES, bool)
    firsts, obs = jax.device_get((states, timestep.obs))
    totals, actions = Episodes(*np.zeros((4, LANES))), np.stack([policy(one) for one in obs])
    for time in range(1, 1001):
        actions[going] = [policy(one) for one in obs[going]]
        states, timestep = step(env, states, actions, keys_of(time))
        ends = timestep.terminated
        gains = timestep.reward, 1, ends & (timestep.reward == 100), ends & (timestep.reward == -100)
        totals = Episodes(*(total + gain * going for total, gain in zip(totals, gains, strict=True)))
        obs, going = timestep.obs, going & ~ends
        if not going.any():
            break
        for leaf, first in zip(
            *map(jax.tree.leaves, (states := jax.tree.map(np.array, states), firsts)), strict=True
        ):
            leaf[~going] = first[~going]  # where a finished lane costs least
    return totals


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["random", deep("heuristic")])
@pytest.mark.parametrize("id", [DISCRETE, deep(CONTINUOUS)])
def test_a_thousand_episodes_agree_with_box2d(id, policy):
    original, rng = make(id), np.random.default_rng(0)

    def act(obs):
        return (
            as_action(id, heuristic(original, obs)) if policy == "heuristic" else random_actions(id, rng, ())
        )

    own, theirs = (
        episodes_of_ours(ours(id, **CALM if id == CONTINUOUS else {}), act),
        episodes_of_box2d(original, act, LANES),
    )
    for name, a, b in zip(Episodes._fields, own, theirs, strict=True):
        error = np.sqrt((a.var() + b.var()) / LANES)
        assert abs(a.mean() - b.mean()) <= max(3 * error, 0.05 * abs(b.mean())), name


@pytest.mark.deep
@pytest.mark.earlier_generator
def test_ppo_trained_here_solves_gymnasiums():
    agent = PPO.tuned(DISCRETE)
    policy = agent.policy(jax.jit(agent.train)(key())[0])
    act = jax.jit(lambda obs: policy(key(), obs))
    score = episodes_of_box2d(make(DISCRETE), lambda obs: int(act(obs)), 100).returns.mean()
    assert score >= 200

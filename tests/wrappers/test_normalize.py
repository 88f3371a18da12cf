"""Running normalisation, against Gymnasium's wrappers and against NumPy."""

import functools

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.wrappers.utils import RunningMeanStd
from jax import P
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import spaces
from jaxenv.wrappers import AutoReset, NormalizeObservation, NormalizeReward, StreamWrapper
from tests.support import Clock, Duet, assert_same, compilations, key, mesh_of, play, sharding_of

LANES, STEPS = 4, 30  # as many lanes as an observation has entries


def both(env, **options):
    return NormalizeObservation(NormalizeReward(env, gamma=0.9), **options)


@functools.cache
def raw_and_normalized():
    env = jaxenv.make_vec(Clock(), LANES)
    return play(env, 0, STEPS), play(both(env), 0, STEPS)


class Replay(gymnasium.vector.VectorEnv):
    """Hands recorded observations to Gymnasium's wrapper."""

    def __init__(self, first, steps):
        self.num_envs, self.metadata = LANES, {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self.single_observation_space = gymnasium.spaces.Box(0, np.inf, (4,))
        self.observation_space = gymnasium.spaces.Box(0, np.inf, (LANES, 4))
        self.first, self.steps = first, steps

    def reset(self, **_):
        return self.first.obs, {}

    def step(self, index):
        return *jax.tree.map(lambda x: x[index], self.steps[:4]), {}


def test_observations_are_those_of_gymnasiums_wrapper_and_final_obs_has_the_same_statistics():
    (raw_first, _, _, raw), (first, _, _, steps) = raw_and_normalized()
    assert raw.done.sum(0).min() >= 3
    reference = gymnasium.wrappers.vector.NormalizeObservation(Replay(raw_first, raw))
    assert_allclose(first.obs, reference.reset()[0], rtol=1e-4, atol=1e-4)
    for index in range(STEPS):
        assert_allclose(steps.obs[index], reference.step(index)[0], rtol=1e-4, atol=1e-4)
        successor = (raw.final_obs[index] - reference.obs_rms.mean) / np.sqrt(reference.obs_rms.var + 1e-8)
        assert_allclose(steps.final_obs[index], successor, rtol=1e-4, atol=1e-4)
    assert_array_equal(steps.final_obs[~raw.done], steps.obs[~raw.done])


def test_rewards_are_scaled_by_returns_that_restart_with_each_episode():
    (*_, raw), (*_, steps) = raw_and_normalized()
    statistics, returns = RunningMeanStd(), np.zeros(LANES)
    for index in range(STEPS):
        returns = 0.9 * returns + raw.reward[index]
        statistics.update(returns)
        assert_allclose(steps.reward[index], raw.reward[index] / np.sqrt(statistics.var + 1e-8), rtol=1e-5)
        returns[raw.done[index]] = 0
    assert_same(steps.info, raw.info)


def last_state():
    return jax.tree.map(lambda x: x[-1], raw_and_normalized()[1][2])


def test_a_partial_reset_keeps_the_statistics_and_restarts_only_the_masked_returns():
    env, before = both(jaxenv.make_vec(Clock(), LANES)), last_state()
    before = before._replace(inner=before.inner._replace(discounted_return=jnp.arange(1.0, LANES + 1)))
    mask = np.array([True, False, False, True])
    after, timestep = jax.jit(env.reset_where)(key(), before, mask)
    assert_same((after.statistics, after.inner.statistics), (before.statistics, before.inner.statistics))
    assert_array_equal(after.inner.discounted_return, [0, 2, 3, 0])
    assert_allclose(timestep.obs[~mask], raw_and_normalized()[1][3].obs[-1][~mask], rtol=1e-6)


def test_one_switch_stops_both_normalisers():
    env = both(jaxenv.make_vec(Clock(), LANES)).with_params(update_running_mean=False)
    before = last_state()
    after = jaxenv.rollout(env, None, key(), 5, state=before).state
    assert_same((after.statistics, after.inner.statistics), (before.statistics, before.inner.statistics))


@pytest.mark.slow
def test_a_frozen_environment_applies_the_statistics_and_evaluates_without_recompiling():
    env, state = both(jaxenv.make_vec(Clock(), LANES)), last_state()
    (*_, raw), (*_, steps) = (
        raw_and_normalized()[0],
        play(jaxenv.make_vec(env.frozen(state), LANES), 0, STEPS),
    )
    mean, var, _ = state.statistics
    assert_allclose(steps.final_obs, (raw.final_obs - mean) / np.sqrt(var + 1e-8), rtol=1e-5, atol=1e-6)
    assert_allclose(steps.reward, raw.reward / np.sqrt(state.inner.statistics.var + 1e-8), rtol=1e-5)

    earlier = env.frozen(jax.tree.map(lambda x: x[3], raw_and_normalized()[1][2]))
    scores, same_key = jaxenv.evaluate(env.frozen(state), None, key(), 8), key()
    with compilations() as seen:
        again = jaxenv.evaluate(earlier, None, same_key, 8)
    assert not seen
    assert_same(again, scores)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["sharding", "axis_name"])
def test_the_statistics_are_shared_across_devices(how):
    def run(env, key):
        result = jaxenv.rollout(both(env), None, key, STEPS)
        return result.trajectory, result.state.statistics, result.state.inner.statistics

    if how == "sharding":
        results = run(jaxenv.make_vec(Clock(), 16, sharding=sharding_of(8)), key())
    else:
        part = functools.partial(run, jaxenv.make_vec(Clock(), 2, axis_name="lanes"))
        specs = P(None, "lanes"), P(), P()
        results = jax.jit(jax.shard_map(part, mesh=mesh_of(8), in_specs=P(), out_specs=specs))(key())
    expected = run(jaxenv.make_vec(Clock(), 16), key())
    jax.tree.map(functools.partial(assert_allclose, rtol=1e-4, atol=1e-4), results, expected)
    assert results[1].count == pytest.approx(16 * (STEPS + 1))


def test_without_an_axis_name_each_device_of_a_shard_map_keeps_its_own_statistics():
    def run(keys):
        state = jaxenv.rollout(both(jaxenv.make_vec(Clock(), 2)), None, keys[0], 5).state
        return state.inner.statistics.var[None]

    mapped = jax.shard_map(run, mesh=mesh_of(2), in_specs=P("lanes"), out_specs=P("lanes"))
    first, second = jax.jit(mapped)(jax.random.split(key()))
    assert first != second


class Mixed(Duet):
    observation_space = spaces.Dict(
        action_mask=spaces.Box(0, 1, (3,), np.int8),
        parts=spaces.Tuple([spaces.Box(0, 9, (), np.int32), spaces.Discrete(9), spaces.Box(0, 1, (), bool)]),
    )

    def observe(self, state):
        return {"action_mask": jnp.int8([1, 0, 1]), "parts": (state.horizon, state.time, state.time > 1)}


@pytest.mark.slow
def test_masks_choices_and_bools_are_left_as_they_are_and_each_agent_has_its_own_scale():
    env = jaxenv.make_vec(Mixed(), (2, 3))
    (*_, raw), (_, _, states, steps) = play(env, 0, STEPS), play(both(env), 0, STEPS)
    assert_same(steps.obs["action_mask"], raw.obs["action_mask"])
    assert_same(steps.obs["parts"][1:], raw.obs["parts"][1:])
    assert abs(steps.obs["parts"][0].mean()) < 0.5 < raw.obs["parts"][0].min()
    assert both(env).single_observation_space["parts"][0] == spaces.Box(-np.inf, np.inf, ())
    assert_allclose(states.inner.statistics.var[-1, 1] / states.inner.statistics.var[-1, 0], 4, rtol=1e-4)


@pytest.mark.slow
def test_they_pass_check_env():
    env = both(jaxenv.make_vec(Mixed(), 3))
    jaxenv.check_env(env)
    jaxenv.check_env(env.frozen(env.reset(key())[0]))
    jaxenv.check_env(both(AutoReset(Clock())))


def test_misuse_is_refused():
    with pytest.raises(TypeError, match=r"goes outside AutoReset and Batch: NormalizeReward\(make_vec"):
        NormalizeReward(jaxenv.make("CartPole-v1"))
    with pytest.raises(TypeError, match=r"needs a Box of numbers, got Discrete\(16\)"):
        NormalizeObservation(jaxenv.make_vec("FrozenLake-v1", 2))
    env = jaxenv.make_vec(Clock(), LANES)
    with pytest.raises(TypeError, match="its NormalizeObservation layer got a NormalizeRewardState"):
        both(env).step(key(), last_state().inner, np.zeros(LANES, int))
    with pytest.raises(TypeError, match="cannot make an episode wrapper of StreamWrapper"):
        both(StreamWrapper(env)).frozen(last_state())
    with pytest.raises(TypeError, match=r"env\.frozen\(state\)"):
        jaxenv.evaluate(both(env), None, key(), 2)


class Noise(jaxenv.Env):
    """Observes draws from N(5, 9), or NaN after action 1."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, ()), spaces.Discrete(2)

    def initial(self, key):
        return 5 + 3 * jaxenv.random.normal(key)

    def transition(self, key, state, action):
        return jnp.where(action, jnp.nan, self.initial(key)), jaxenv.Outcome(0, False)

    def observe(self, state):
        return state


def test_statistics_go_on_counting_and_do_not_drift_past_float32s_last_whole_number():
    env = NormalizeObservation(jaxenv.make_vec(Noise(), 1))
    state = env.reset(key())[0]
    late = state.statistics._replace(mean=jnp.float32(5), var=jnp.float32(9), count=jnp.float32(2**24))
    run = jaxenv.rollout(
        env, lambda key, obs: jnp.zeros(1, int), key(), 10**6, state=state._replace(statistics=late), keep=()
    )
    assert run.state.statistics.count == 2**24 + 10**6
    # A million more draws move the variance by 0.0007 or so.
    assert_allclose(run.state.statistics[:2], [5, 9], atol=0.003)


def test_one_broken_lane_spoils_no_other():
    env = NormalizeObservation(jaxenv.make_vec(Noise(), 3))
    state, timestep = jax.jit(lambda: env.step(key(1), env.reset(key())[0], jnp.array([0, 1, 0])))()
    assert np.isnan(timestep.obs).tolist() == [False, True, False]
    assert np.isfinite(state.statistics).all()

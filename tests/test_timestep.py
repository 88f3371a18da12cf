"""The episode contract, line by line. A batch of 4 is as long as the observation; of 2, as a state field."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import TimeStep
from tests.support import Clock, Duet, assert_same, key, play, types_of

LIMIT = Clock.max_episode_steps
STEPS = 80
shapes = pytest.mark.parametrize("shape", [(1,), (4,), (2, 3)], ids=str)


@functools.cache
def recording(shape):
    """The observations acted on, and the actions, states and timesteps that followed."""
    first, actions, states, steps = play(jaxenv.make_vec(Clock(), shape), 0, STEPS)
    assert steps.done.sum(0).min() >= 3
    return np.concatenate([first.obs[None], steps.obs[:-1]]), actions, states, steps


@functools.cache
def under_way(shape):
    """A batch and its last state and timestep, with every lane two steps into its episode."""
    env = jaxenv.make_vec(Clock(longest=10**6), shape)
    _, _, states, steps = play(env, 0, 3 * LIMIT + 2)
    return env, *jax.tree.map(lambda leaf: jnp.asarray(leaf[-1]), (states, steps))


def test_a_timestep_is_a_named_tuple_of_the_documented_fields():
    assert TimeStep._fields == ("obs", "reward", "terminated", "truncated", "final_obs", "info")
    assert issubclass(TimeStep, tuple)


@shapes
@pytest.mark.parametrize("x64", [False, True])
def test_every_call_gives_the_same_strong_types(shape, x64):
    with jax.enable_x64(x64):
        env = jaxenv.make_vec(Clock(), shape)
        first = state, timestep = jax.jit(env.reset)(key())
        stepped = jax.jit(env.step).lower(key(), state, np.ones(shape, np.int64)).out_info
        masked = jax.jit(env.reset_where).lower(key(), state, np.ones(shape, bool)).out_info
        placed = jax.jit(env.reset_to).lower(key(), jaxenv.innermost_state(state)).out_info
        assert types_of(first) == types_of(stepped) == types_of(masked) == types_of(placed)
        assert not any(jax.typeof(leaf).weak_type for leaf in jax.tree.leaves(first))
    assert (timestep.reward.shape, timestep.reward.dtype) == (shape, np.float32)
    for flag in (timestep.terminated, timestep.truncated, timestep.done):
        assert (flag.shape, flag.dtype) == (shape, bool)


@shapes
def test_final_obs_is_always_the_true_successor(shape):
    before, _, _, steps = recording(shape)
    assert_array_equal(steps.final_obs, before + np.float32([1, 0, 0, 0]))


@shapes
def test_obs_is_final_obs_until_the_episode_ends_and_then_the_new_episodes(shape):
    _, _, states, steps = recording(shape)
    assert_array_equal(steps.obs[~steps.done], steps.final_obs[~steps.done])
    assert (steps.obs[steps.done][:, 0] == 0).all()
    state = jaxenv.innermost_state(states)
    assert_array_equal(state.time, steps.obs[..., 0])
    assert_array_equal(state.tag, steps.obs[..., 2:])


@shapes
def test_reward_and_info_belong_to_the_episode_that_ended(shape):
    before, actions, _, steps = recording(shape)
    time, horizon = before[..., 0] + 1, before[..., 1]
    assert_array_equal(steps.reward, 0.5 * time + actions)
    assert_array_equal(steps.info["time_left"], horizon - time)
    assert_array_equal(steps.info["action"], actions)


@shapes
def test_the_flags_are_the_tasks_end_and_the_limits_and_can_both_be_set(shape):
    before, _, _, steps = recording(shape)
    time, horizon = before[..., 0] + 1, before[..., 1]
    assert_array_equal(steps.terminated, time == horizon)
    assert_array_equal(steps.truncated, time == LIMIT)
    assert_array_equal(steps.done, (time == horizon) | (time == LIMIT))
    assert len(set(zip(steps.terminated.flat, steps.truncated.flat, strict=True))) == 4


@shapes
def test_discount_is_zero_only_where_terminated(shape):
    steps = recording(shape)[3]
    assert_array_equal(steps.discount, np.float32(~steps.terminated), strict=True)


@shapes
def test_discount_and_episode_return_are_shaped_like_a_reward_for_each_agent(shape):
    steps = play(jaxenv.make_vec(Duet(), shape), 0, 3 * LIMIT)[3]
    assert steps.reward.shape == (3 * LIMIT, *shape, 2)
    assert_array_equal(steps.discount, np.stack([~steps.terminated] * 2, -1).astype(np.float32), strict=True)
    assert_array_equal(steps.info["episode_return"], steps.final_obs[..., :1] * [1, 2])


@shapes
def test_episode_totals_match_a_plain_loop(shape):
    steps = recording(shape)[3]
    assert type(steps.info) is dict
    assert set(steps.info) == {"action", "time_left", "episode_return", "episode_length", "step_fault"}
    for lane in np.ndindex(shape):
        rewards = []
        for step in range(STEPS):
            rewards.append(steps.reward[step][lane])
            assert steps.info["episode_return"][step][lane] == sum(rewards)
            assert steps.info["episode_length"][step][lane] == len(rewards)
            if steps.done[step][lane]:
                rewards = []


@shapes
def test_no_start_repeats_across_lanes_steps_or_neighbouring_seeds(shape):
    env = jaxenv.make_vec("CartPole-v1", shape, max_episode_steps=1)

    @jax.jit
    def starts(seed):
        state, first = env.reset(key(seed))

        def body(state, step):  # consecutive seeds for keys, as a careless loop has them
            state, timestep = env.step(key(seed * 50 + step), state, env.action_space.zeros())
            return state, timestep.obs

        return jnp.concatenate([first.obs[None], jax.lax.scan(body, state, jnp.arange(50))[1]])

    seen = np.stack([starts(seed) for seed in range(20)]).reshape(-1, 4)
    assert len(np.unique(seen, axis=0)) == len(seen)


def test_a_step_and_the_reset_after_it_draw_independently():
    class Noisy(Clock):
        def initial(self, key):
            return super().initial(key)._replace(tag=jaxenv.random.uniform(key, (2,)))

        def transition(self, key, state, action):
            return state._replace(tag=jaxenv.random.uniform(key, (2,))), jaxenv.Outcome(0, True)

    steps = play(jaxenv.make_vec(Noisy(), 4096), 0, 1)[3]
    stepped, started = steps.final_obs[0, :, 2], steps.obs[0, :, 2]
    for a, b in [(stepped, started), (stepped[1:], started[:-1]), (started[1:], started[:-1])]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / np.sqrt(4096)


def test_an_unused_final_obs_costs_nothing():
    class Marked(Clock):
        def observe(self, state):
            return jnp.tanh(super().observe(state))

    env = jaxenv.make_vec(Marked(), 4)
    arguments = key(), jax.eval_shape(env.reset, key())[0], env.action_space.zeros()

    def observations_computed(*fields):
        step = jax.jit(lambda *arguments: [getattr(env.step(*arguments)[1], field) for field in fields])
        return step.lower(*arguments).compile().as_text().count(" tanh(")

    assert (observations_computed("obs"), observations_computed("obs", "final_obs")) == (1, 2)


@shapes
@pytest.mark.parametrize("trailing", [(), (1,)], ids=["plain", "column"])
def test_reset_where_restarts_the_masked_lanes_in_every_wrapper_and_keeps_the_rest(shape, trailing):
    env, state, last = under_way(shape)
    for parity in (0, 1):
        mask = np.arange(np.prod(shape)).reshape(shape) % 2 == parity
        after, timestep = jax.jit(env.reset_where)(key(1), state, mask.reshape(shape + trailing))
        kept = functools.partial(jax.tree.map, lambda leaf, mask=mask: leaf[~mask])
        assert_same(kept((after, timestep.obs)), kept((state, last.obs)))
        assert (timestep.obs[mask][:, 2:] != last.obs[mask][:, 2:]).all()
        assert_array_equal(timestep.final_obs, timestep.obs)
        assert not timestep.reward.any()
        assert not timestep.done.any()
        assert_array_equal(timestep.info["episode_length"], np.where(mask, 0, 2))
        assert_array_equal(timestep.info["episode_return"], np.where(mask, 0, last.info["episode_return"]))
        for _ in range(2):
            after, timestep = jax.jit(env.step)(key(2), after, env.action_space.zeros())
        assert_array_equal(timestep.truncated, ~mask)


@shapes
def test_reset_where_never_broadcasts_a_mask(shape):
    env = jaxenv.make_vec(Clock(), shape)
    state, _ = jax.jit(env.reset)(key())
    for wrong in [(), (3,), (*shape, 4), (1, *shape, 1), (*shape, 1, 1)]:
        with pytest.raises(ValueError, match=r"mask must have shape .* got shape"):
            env.reset_where(key(), state, np.ones(wrong, bool))
    with pytest.raises(TypeError, match="mask must be bools, got int32"):
        env.reset_where(key(), state, jnp.ones(shape, jnp.int32))


@shapes
def test_reset_to_starts_from_the_given_state_with_every_wrapper_fresh(shape):
    env, state, last = under_way(shape)
    after, timestep = env.reset_to(key(), jaxenv.innermost_state(state))
    assert_same(jaxenv.innermost_state(after), jaxenv.innermost_state(state))
    assert_array_equal(timestep.obs, last.obs)
    assert not any(leaf.any() for leaf in (after.episode_return, after.episode_length, after.inner.steps))


@shapes
def test_only_standard_containers_come_out(shape):
    def check(node):
        if type(node) is dict or isinstance(node, tuple):
            assert type(node) in (dict, tuple) or hasattr(node, "_fields")
            for child in node.values() if type(node) is dict else node:
                check(child)
        else:
            assert isinstance(node, jax.Array)

    check(jax.jit(jaxenv.make_vec(Clock(), shape).reset)(key()))

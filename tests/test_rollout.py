import dataclasses
import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import rollout, spaces
from jaxenv.wrappers import Batch
from tests.support import Clock, ClockState, assert_same, compilations, key

ENV = jaxenv.make_vec(Clock(), 4)
CHOICE = 0


def by_time(key, obs):
    return obs[..., 0].astype(int) % 3


def counting(key, obs, carry):
    return by_time(key, obs), carry + 1, {"seen": carry}


def constant(choice, key, obs):
    return jnp.full(obs.shape[:-1], choice, jnp.int32)


def actions_of(policy):
    return set(rollout(ENV, policy, key(), 3).trajectory.action.ravel().tolist())


@pytest.mark.parametrize("shape", [(), (4,), (2, 3)], ids=str)
def test_the_trajectory_is_time_major_and_its_obs_is_the_one_acted_on(shape):
    env = jaxenv.make_vec(Clock(), shape) if shape else Clock()
    steps, state, last, carry = jax.device_get(rollout(env, by_time, key(), 30))
    assert steps.obs.shape == (30, *shape, 4)
    assert_array_equal(steps.action, steps.obs[..., 0] % 3)
    assert_array_equal(steps.final_obs, steps.obs + np.float32([1, 0, 0, 0]))
    assert_array_equal(steps.reward, 0.5 * steps.final_obs[..., 0] + steps.action)
    assert_array_equal(steps.obs[1:, ..., 0], np.where(steps.done, 0, steps.final_obs[..., 0])[:-1])
    assert_array_equal(steps.discount, steps.final_obs[..., 0] != steps.final_obs[..., 1])
    assert_array_equal(last.final_obs, steps.final_obs[-1])
    assert_array_equal(last.obs[..., 2:], jaxenv.innermost_state(state).tag)
    assert carry is None
    assert steps.extras is None


def test_the_key_decides_the_run_and_each_step_gets_a_new_one():
    def drawing(key, obs):
        return by_time(key, obs), jax.random.bits(key)

    first, again, other = (rollout(ENV, drawing, key(seed), 50, has_aux=True) for seed in (0, 0, 1))
    assert_same(first, again)
    assert len(np.unique([first.trajectory.extras, other.trajectory.extras])) == 100


def test_the_carry_restarts_with_each_episode():
    start = jnp.arange(4) * 100
    result = rollout(ENV, counting, key(), 30, carry=start, has_aux=True)
    assert_array_equal(result.trajectory.extras["seen"], start + result.trajectory.obs[..., 0])
    assert_array_equal(result.carry, start + result.timestep.obs[..., 0])


@pytest.mark.slow
def test_going_on_keeps_the_episodes_and_the_carry():
    start = jnp.zeros(4, jnp.int32)
    first = rollout(ENV, counting, key(), 7, carry=start, has_aux=True)
    assert first.carry.any()
    options = {"state": first.state, "carry": first.carry, "has_aux": True}
    steps = rollout(ENV, counting, key(1), 20, initial_carry=start, **options).trajectory
    assert_array_equal(steps.obs[0], first.timestep.obs)
    assert_array_equal(steps.extras["seen"], steps.obs[..., 0])
    assert_array_equal(steps.info["episode_length"], steps.final_obs[..., 0])
    with pytest.raises(ValueError, match="needs initial_carry"):
        rollout(ENV, counting, key(1), 20, **options)


def test_only_the_kept_fields_are_recorded():
    whole, part = rollout(ENV, None, key(), 9), rollout(ENV, None, key(), 9, keep=["reward", "obs"])
    nothing = jaxenv.Trajectory(*[None] * 8)
    expected = nothing._replace(reward=whole.trajectory.reward, obs=whole.trajectory.obs)
    assert_same(part, whole._replace(trajectory=expected))
    with pytest.raises(ValueError, match=r"trajectory\.done needs"):
        _ = part.trajectory.done


@pytest.mark.slow
def test_memory_does_not_grow_with_the_steps_when_nothing_is_kept():
    def memory(num_steps):
        program = jax.jit(lambda key: rollout(ENV, None, key, num_steps, keep=())).lower(key()).compile()
        return program.memory_analysis().temp_size_in_bytes + program.memory_analysis().output_size_in_bytes

    assert memory(10**9) == memory(100)


def test_random_actions_are_legal():
    class Masked(Clock):
        observation_space = spaces.Dict(action_mask=spaces.Box(0, 1, (3,), bool))

        def observe(self, state):
            return {"action_mask": jnp.arange(3) != state.time % 3}

    steps = rollout(jaxenv.make_vec(Masked(), 64), None, key(), 20).trajectory
    forbidden = steps.obs["action_mask"].argmin(-1)
    pairs = set(zip(forbidden.ravel().tolist(), steps.action.ravel().tolist(), strict=True))
    assert pairs == {(a, b) for a in range(3) for b in range(3) if a != b}


def test_new_weights_parameters_and_keys_do_not_recompile():
    policies = [Partial(constant, jnp.int32(choice)) for choice in range(3)]
    keys, envs = list(jax.random.split(key(), 3)), [ENV.with_params(pay=pay) for pay in range(3)]
    with compilations() as first:
        rollout(envs[0], policies[0], keys[0], 11)
    with compilations() as later:
        results = [rollout(*arguments, 11) for arguments in zip(envs, policies, keys, strict=True)]
    assert first
    assert not later
    assert [float(result.trajectory.reward[0, 0]) for result in results] == [0, 2, 4]


def test_the_same_lambda_written_again_does_not_recompile():
    def run(weights):
        return rollout(ENV, Partial(lambda weights, key, obs: (obs @ weights).argmax(-1), weights), key(), 5)

    run(np.float32(np.eye(4, 3)))
    with compilations() as seen:
        run(np.ones((4, 3), np.float32))
    assert not seen


class Linen(nn.Module):
    @nn.compact
    def __call__(self, key, obs):
        return nn.Dense(3)(obs - obs.mean(0)).argmax(-1)


LINEN = Linen()


def in_linen(seed):
    return Partial(LINEN.apply, LINEN.init(key(seed), None, jnp.ones(4)))


@functools.cache
def nnx_policy_class():
    from flax import nnx

    class Nnx(nnx.Module):
        def __init__(self, seed):
            self.layer = nnx.Linear(4, 3, rngs=nnx.Rngs(seed))

        def __call__(self, key, obs):
            return self.layer(obs - obs.mean(0)).argmax(-1)

    return Nnx


def in_nnx(seed):
    return nnx_policy_class()(seed)


@pytest.mark.slow
# nnx is built on private parts of JAX, and flax 0.12.12 cannot import it under jax 0.12.2. So it is tested
# with the other libraries that need an older jax.
@pytest.mark.parametrize("build", [in_linen, pytest.param(in_nnx, marks=pytest.mark.slow)])
def test_flax_networks_are_policies_and_new_weights_do_not_recompile(build):
    old, new = build(0), build(1)
    rollout(ENV, old, key(), 20)
    with compilations() as seen:
        steps = rollout(ENV, new, key(), 20).trajectory
    assert not seen
    assert_array_equal(steps.action, [new(None, obs) for obs in steps.obs])
    assert (steps.action != np.array([old(None, obs) for obs in steps.obs])).any()


@pytest.mark.slow
def test_a_policy_that_was_changed_in_place_is_never_stale(monkeypatch):
    @dataclasses.dataclass
    class Agent:
        choice: int

        def __call__(self, key, obs):
            return constant(self.choice, key, obs)

    agent, table = Agent(0), np.zeros(1, np.int32)
    policies = [
        agent,
        agent.__call__,
        functools.partial(lambda table, key, obs: constant(table[0], key, obs), table),
        lambda key, obs: constant(CHOICE, key, obs),
    ]
    assert [actions_of(policy) for policy in policies] == [{0}] * 4
    agent.choice = table[0] = 2
    monkeypatch.setitem(globals(), "CHOICE", 2)
    assert [actions_of(policy) for policy in policies] == [{2}] * 4


def test_a_global_that_an_environment_reads_is_never_stale(monkeypatch):
    class Paying(Clock):
        def transition(self, key, state, action):
            return state, jaxenv.Outcome(CHOICE, False)

    assert rollout(Paying(), None, key(), 1).timestep.reward == 0
    with compilations() as seen:
        rollout(Paying(), None, key(), 1)
    assert not seen
    monkeypatch.setitem(globals(), "CHOICE", 2)
    assert rollout(Paying(), None, key(), 1).timestep.reward == 2


@pytest.mark.slow
def test_rollout_nests_in_jit_vmap_and_grad():
    def total(pay, key):
        steps = rollout(ENV.with_params(pay=pay), lambda key, obs: constant(pay > 1, key, obs), key, 6)
        return steps.trajectory.reward.sum(), steps.trajectory.final_obs[..., 0].sum()

    pays, keys = jnp.array([1.0, 2.0]), jax.random.split(key())
    (totals, times), slopes = jax.jit(jax.vmap(jax.value_and_grad(total, has_aux=True)))(pays, keys)
    assert_allclose(slopes, times)
    assert_allclose(totals, pays * times + np.array([0, 24]))


def test_an_action_is_recorded_as_the_policy_gave_it():
    steps = jax.jit(lambda: rollout(ENV, Partial(constant, 9), key(), 2).trajectory)()  # where none raises
    assert (steps.action == 9).all()
    assert (steps.info["action"] == 2).all()


def test_rollout_works_with_x64():
    narrow = rollout(ENV, None, key(), 9)
    with jax.enable_x64(True):
        assert_same(rollout(ENV, None, key(), 9), narrow)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"num_steps": 0}, ValueError, "num_steps must be at least 1"),
        ({"num_steps": 1e3}, TypeError, "num_steps must be an int"),
        ({"keep": "rewards"}, ValueError, "Did you mean 'reward'"),
        ({"env": "CartPole-v1"}, TypeError, "takes an environment"),
        ({"env": Batch(Clock(), 4)}, TypeError, "needs AutoReset"),
        ({"state": ClockState(0, 0, 0)}, ValueError, "batch shape"),
        ({"policy": lambda key, obs: 0}, ValueError, r"action must have shape \(4,\).*whole batch"),
        ({"has_aux": True}, TypeError, r"must return \(action, extras\)"),
        ({"policy": None, "has_aux": True}, ValueError, "need a policy"),
        ({"carry": np.zeros(3)}, ValueError, r"carry must start with the batch shape \(4,\)"),
        (
            {"carry": np.zeros(4), "policy": lambda key, obs, carry: (by_time(key, obs), obs)},
            TypeError,
            r"carry is float32\[4, 4\], not float32\[4\]",
        ),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        rollout(**{"env": ENV, "policy": by_time, "key": key(), "num_steps": 3} | changes)


@pytest.mark.slow
def test_kept_states_are_those_acted_in_and_a_bar_changes_nothing(capsys):
    env = jaxenv.make_vec(Clock(), 3)
    plain = jaxenv.rollout(env, None, key(), 12).trajectory
    steps = jaxenv.rollout(env, None, key(), 12, keep="obs", keep_states=True, progress=True).trajectory
    jax.effects_barrier()
    assert "12/12" in capsys.readouterr().err
    assert_same(steps.obs, plain.obs)
    assert_same(jax.vmap(jax.vmap(Clock().observe))(jaxenv.innermost_state(steps.states)), plain.obs)
    assert plain.states is steps.info is None

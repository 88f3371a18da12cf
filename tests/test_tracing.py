"""A compiled program is never stale, and is compiled again only for what it cannot take as an argument."""

import collections
import functools
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import interop, wrappers
from jaxenv.envs.classic_control.cartpole import CartPole
from tests.support import Clock, compilations, key

LANES = jaxenv.make_vec(Clock(), 2)
SCALE = 1.0


def first_action(policy):
    return int(jaxenv.rollout(LANES, policy, key(), 1, keep=["action"]).trajectory.action[0, 0])


def in_a_class():
    class Config:
        action = 0

    return lambda: Config.action, lambda: setattr(Config, "action", 1)


def in_a_deque():
    pool = collections.deque([0])
    return lambda: pool[-1], lambda: pool.append(1)


def in_a_module():
    package = types.ModuleType("package")
    package.config = types.ModuleType("package.config")
    package.config.ACTION = 0
    return lambda: package.config.ACTION, lambda: setattr(package.config, "ACTION", 1)


def in_an_array_changed_in_place():
    table = np.zeros(3, int)
    return lambda: jnp.sum(table), lambda: table.put(1, 1)


def in_a_branch_of_a_loop():
    read, change = in_a_deque()

    def body(_, total):
        return jax.lax.cond(total < 5, lambda: total + read(), lambda: total)

    return lambda: jax.lax.fori_loop(0, 1, lambda *given: body(*given), 0), change


def in_a_body_that_jax_keeps(call):
    def kept():
        read, change = in_a_deque()

        def body(total, *_):
            return total + read()

        return functools.partial(call(body), 0), change

    return kept


IN_BODIES = {
    "cond": lambda body: functools.partial(jax.lax.cond, True, body, body),
    "checkpoint": jax.checkpoint,
    "fori_loop": lambda body: functools.partial(jax.lax.fori_loop, 0, 1, body),
    "scan": lambda body: lambda x, step=lambda x, _: (body(x), None): jax.lax.scan(step, x, length=1)[0],
}


@pytest.mark.parametrize(
    "kept",
    [in_a_class, in_a_deque, in_a_module, in_an_array_changed_in_place, in_a_branch_of_a_loop]
    + [pytest.param(in_a_body_that_jax_keeps(call), id=name) for name, call in IN_BODIES.items()],
)
def test_a_policy_sees_a_change_wherever_it_is_kept(kept):
    read, change = kept()

    class Controller:
        lower = 0  # as a jitted function has

        def __call__(self, key, obs):
            return jnp.full(2, read())

    policy = Controller()
    assert first_action(policy) == 0
    change()
    assert first_action(policy) == 1


def test_new_weights_in_a_closure_do_not_recompile():
    weights = {"bias": jnp.array([1.0, 0, 0])}

    def policy(key, obs):
        return (0 * obs[:, :3] + weights["bias"]).argmax(-1)

    assert first_action(policy) == 0
    weights["bias"] = jnp.array([0.0, 0, 1])
    with compilations() as compiled:
        assert first_action(policy) == 2
    assert not compiled


class ScaledPole(CartPole):
    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=SCALE * outcome.reward)


def scaled(reward):
    return SCALE * reward


def by_rollout(env):
    return jaxenv.rollout(jaxenv.make_vec(env, 2), None, key(), 1, keep=["reward"]).trajectory.reward[0, 0]


def by_adapter(env):
    adapted = interop.to_gymnasium(env)
    adapted.reset(seed=0)
    return adapted.step(0)[1]


@functools.partial(jax.jit, static_argnums=1)
def _first_reward(env, _):
    return env.step(key(), env.reset(key())[0], 0)[1].reward


def by_own_jit(env):
    return _first_reward(env, jaxenv.fingerprint(env))


@pytest.mark.parametrize("first_reward", [by_rollout, by_adapter, by_own_jit])
@pytest.mark.parametrize(
    "env", [ScaledPole(), wrappers.TransformReward(CartPole(), scaled)], ids=["subclass", "function"]
)
def test_an_environment_sees_a_changed_global(env, first_reward, monkeypatch):
    assert first_reward(env) == 1
    monkeypatch.setattr(sys.modules[__name__], "SCALE", -2.0)
    assert first_reward(env) == -2


def test_an_environment_that_computes_the_same_is_not_compiled_again():
    assert by_rollout(wrappers.TransformReward(CartPole(), lambda reward: 3 * reward)) == 3
    with compilations() as compiled:
        assert by_rollout(wrappers.TransformReward(CartPole(gravity=3.0), lambda paid: 3 * paid)) == 3
    assert not compiled


def test_a_changed_derivative_rule_is_never_stale():
    slopes = [1.0]

    def gradient():
        slope = slopes[-1]
        bent = jax.custom_jvp(lambda x: x)
        bent.defjvp(lambda primals, tangents: (primals[0], slope * tangents[0]))

        def total(weight):
            def policy(key, obs):
                return jnp.zeros(2, int), bent(weight)

            return jaxenv.rollout(LANES, policy, key(), 1, has_aux=True).trajectory.extras.sum()

        return jax.grad(total)(jnp.float32(1))

    assert gradient() == 1
    slopes.append(5.0)
    assert gradient() == 5


def test_a_change_in_the_body_of_an_environments_loop_is_seen(monkeypatch):
    def substep(total, _):
        return total + SCALE, None

    class Looping(Clock):
        def transition(self, key, state, action):
            return state, jaxenv.Outcome(jax.lax.scan(substep, 0.0, length=4)[0], True)

    assert jaxenv.evaluate(Looping(), None, key(), 1).returns == 4
    with compilations() as compiled:
        jaxenv.evaluate(Looping(), None, key(), 1)
    assert not compiled
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 2.0)
    assert jaxenv.evaluate(Looping(), None, key(), 1).returns == 8

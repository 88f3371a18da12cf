"""Habits from other libraries, which would otherwise give a wrong result in silence."""

import gymnasium
import jax
import jax.numpy as jnp
import pytest

import jaxenv
from jaxenv import Outcome
from jaxenv.wrappers import EpisodeWrapper, StreamWrapper
from tests.support import Clock, key


def method(self, *arguments): ...


@pytest.mark.parametrize(
    ("base", "members", "message"),
    [
        (Clock, {"step": method}, "must not define step.*initial, transition and observe"),
        (Clock, {"reset": method}, "must not define reset"),
        (EpisodeWrapper, {"step": method}, "must not define step"),
        (StreamWrapper, {"observe": method}, "must not define observe.*subclass EpisodeWrapper"),
        (StreamWrapper, {"reset": method, "step": method}, "must define reset_where too"),
        (Clock, {"action_space": method}, "action_space must be an attribute or a @property"),
        (Clock, {"action_space": gymnasium.spaces.Discrete(2)}, "from jaxenv.spaces, got a gymnasium"),
    ],
)
def test_a_member_that_would_not_work_is_refused_with_its_class(base, members, message):
    with pytest.raises(TypeError, match=message):
        type("Mine", (base,), members)


@pytest.mark.parametrize("outcome", [Outcome(False, 1.0), Outcome(1.0, False, {"lives": 3})])
def test_an_outcome_in_another_order_is_refused(outcome):
    env = type("Mine", (Clock,), {"transition": lambda self, key, state, action: (state, outcome)})()
    with pytest.raises(TypeError, match=r"must be one bool.*Outcome\(reward, terminated, truncated, info\)"):
        env.reset(key())


def test_a_wrapper_cannot_drop_the_time_limit_with_a_new_outcome():
    class Rebuilt(EpisodeWrapper):
        def transition(self, key, state, action):
            state, outcome = super().transition(key, state, action)
            return state, Outcome(outcome.reward, outcome.terminated)

    with pytest.raises(TypeError, match=r"Rebuilt.transition must return .*_replace"):
        Rebuilt(jaxenv.make("Pendulum-v1")).reset(key())


@pytest.mark.parametrize("name", ["transition", "observe"])
def test_a_wrapper_that_forgets_inner_is_told(name):
    passing = type("Mine", (EpisodeWrapper,), {name: lambda self, *given: getattr(self.env, name)(*given)})
    with pytest.raises(TypeError, match=rf"must pass state.inner to self.env.{name}"):
        passing(jaxenv.make("CartPole-v1")).reset(key())


def test_another_environments_state_is_refused_though_its_fields_fit():
    state, _ = jaxenv.make("CartPole-v1").reset(key())
    with pytest.raises(TypeError, match="was given a CartPoleState but returned a PendulumState"):
        jaxenv.make("Pendulum-v1").step(key(), state, jnp.zeros(1))


def test_an_outcome_without_info_can_come_out_of_jit_and_cond():
    outcome = jax.jit(lambda won: jax.lax.cond(won, lambda: Outcome(1, True), lambda: Outcome(0, False)))(
        True
    )
    assert (outcome.reward, outcome.terminated, outcome.info) == (1, True, {})
    assert outcome.info | {"lives": 3} == {"lives": 3}
    with pytest.raises(TypeError):
        Outcome(0, False).info["lives"] = 3

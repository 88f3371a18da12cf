"""Named views of a state, and views derived from them."""

import copy
import functools
import operator
import pickle
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import View, spaces
from tests.support import assert_same, key

NUMBER = spaces.Box(0, 999, (), np.int32)


class CountState(NamedTuple):
    count: jax.Array


class Counter(jaxenv.MultiViewEnv):
    start: int = 3

    action_space = spaces.Discrete(2)

    @property
    def views(self):
        return (
            View("count", lambda state: state.count, NUMBER),
            View("wave", lambda state: jnp.sin(state.count), spaces.Box(-1, 1, ())),
            View("since", lambda count: count - self.start, NUMBER, base="count"),
        )

    def initial(self, key):
        return CountState(self.start)

    def transition(self, key, state, action):
        return CountState(state.count + action), jaxenv.Outcome(0, state.count > 5)


class MaskedCounter(Counter):
    @property
    def views(self):
        return (
            *super().views,
            View("action_mask", lambda state: jnp.ones(2, bool), spaces.Box(0, 1, 2, bool)),
        )


DOUBLE = View("double", functools.partial(operator.mul, 2), NUMBER, base="count")
SQUARE = View("square", jnp.square, NUMBER, base=DOUBLE)


def observed(env):
    return jax.tree.map(np.ndarray.tolist, jax.device_get(env.observe(CountState(jnp.int32(5)))))


@pytest.mark.parametrize(
    ("view", "space", "obs"),
    [
        (None, NUMBER, 5),
        ("since", NUMBER, 2),
        (["since"], spaces.Dict(since=NUMBER), {"since": 2}),
        (SQUARE, NUMBER, 100),
        (["count", DOUBLE], spaces.Dict(count=NUMBER, double=NUMBER), {"count": 5, "double": 10}),
        (View("odd", lambda state: state.count % 2, spaces.Discrete(2)), spaces.Discrete(2), 1),
    ],
)
def test_users_choose_one_view_or_several_or_derive_their_own(view, space, obs):
    env = Counter(view=view)
    assert (env.observation_space, observed(env)) == (space, obs)
    assert copy.deepcopy(env) == env
    assert hash(copy.deepcopy(env)) == hash(env)


@pytest.mark.usefixtures("own_registry")
def test_make_and_with_params_choose_them():
    jaxenv.register("Counter-v0", Counter)
    env = jaxenv.make_vec("Counter-v0", 2, view=["since", SQUARE])
    steps = jaxenv.rollout(env, lambda key, obs: jnp.ones(2, jnp.int32), key(), 5).trajectory
    assert_same(
        jax.tree.map(lambda leaf: leaf[:, 0], steps.obs),
        {"since": np.int32([0, 1, 2, 3, 0]), "square": np.int32([36, 64, 100, 144, 36])},
    )
    assert env.with_params(view="count").observation_space == NUMBER.expand(2)
    assert observed(pickle.loads(pickle.dumps(Counter(view=DOUBLE)))) == 10


def test_an_action_mask_is_always_there():
    assert observed(MaskedCounter()) == {"observation": 5, "action_mask": [True, True]}
    assert observed(MaskedCounter(view=["since"])) == {"since": 2, "action_mask": [True, True]}
    assert list(MaskedCounter().observation_space) == ["action_mask", "observation"]


def test_a_view_that_is_not_chosen_is_not_computed_and_a_shared_base_is_computed_once():
    def sines(view):
        return str(jax.make_jaxpr(Counter(view=view).observe)(CountState(1))).count("sin")

    halved = View("halved", lambda wave: wave / 2, spaces.Box(-1, 1, ()), base="wave")
    assert [sines("count"), sines("wave"), sines(["wave", halved])] == [0, 1, 1]


@pytest.mark.slow
def test_it_passes_check_env():
    jaxenv.check_env(MaskedCounter(view=["wave", "since", SQUARE]))


def offering(*views):
    return type("Offering", (Counter,), {"views": views})()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: Counter(view="cuont"),
            ValueError,
            "Did you mean 'count'.* The views are: count, wave, since",
        ),
        (lambda: Counter(view="count,wave"), ValueError, "Give several as a list"),
        (lambda: Counter(view=[]), ValueError, "Counter.view is empty"),
        (lambda: Counter(view=["count", "count"]), ValueError, "two views named 'count'"),
        (lambda: Counter(view=abs), TypeError, "must be a view's name, a jaxenv.View or a list"),
        (
            lambda: Counter(view=View("x", abs, NUMBER, "graph")),
            ValueError,
            "base of the view 'x' is 'graph'",
        ),
        (
            lambda: observed(Counter(view=View("x", abs, NUMBER, "wave"))),
            TypeError,
            "the view 'x' must be of an int",
        ),
        (lambda: View("x", NUMBER, abs), TypeError, "function must be callable, got the space Box"),
        (lambda: View("x", abs, (0, 1)), TypeError, "space must be from jaxenv.spaces"),
        (lambda: offering(), TypeError, "views must be a tuple of one or more"),
        (
            lambda: offering(View("a", abs, NUMBER, "b"), View("b", abs, NUMBER, "a")),
            ValueError,
            "derived from itself",
        ),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()

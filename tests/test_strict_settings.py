"""JAX's strict promotion and `jax_debug_nans` find nothing in our code."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import fastmath, random, spaces, wrappers
from jaxenv.render import Canvas
from tests.support import LAYOUTS, ON_MJX, TASKS, assert_same, key
from tests.wrappers.test_catalogue import continuous, masked

QUICK = ("CartPole-v1", "MinAtar/Breakout-v1", "MiniGrid-DoorKey-5x5-v0", "TicTacToe-v0")


@contextlib.contextmanager
def strictly():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"), jax.debug_nans(True):
        yield


def trace_every_call(env):
    """The jit keeps the batching rules from running until our calls have returned."""

    @jax.jit
    def play(key):
        state, timestep = env.reset(key)
        state, timestep = env.step(key, state, env.action_space.sample(key))
        state, _ = env.reset_where(key, state, timestep.done)
        env.reset_to(key, jaxenv.innermost_state(state))
        return timestep.discount, env.observation_space.contains(timestep.obs)

    return jax.eval_shape(jax.vmap(play), jax.random.split(key(), 200))[1]


@pytest.mark.parametrize(
    "id",
    [
        pytest.param(id, marks=[] if id in QUICK else pytest.mark.slow)
        for id in TASKS
        if id not in LAYOUTS[1:] + ON_MJX[1:]
    ],
)
def test_a_task_steps_and_draws(id):
    with strictly():
        assert trace_every_call(jaxenv.make_vec(id, 2)).shape == (200,)
        env = jaxenv.make(id).unwrapped
        picture = jax.eval_shape(lambda key: env.render(env.reset(key)[0]), key())
    assert picture.dtype == np.uint8


@pytest.mark.parametrize(
    "build",
    [
        lambda: wrappers.NormalizeObservation(wrappers.NormalizeReward(jaxenv.make_vec(continuous(), 2))),
        pytest.param(lambda: wrappers.AgainstOpponent(jaxenv.make("KuhnPoker-v0")), marks=pytest.mark.slow),
        pytest.param(masked, marks=pytest.mark.slow),
    ],
    ids=["continuous", "opponent", "masked"],
)
def test_wrappers_step(build):
    with strictly():
        assert trace_every_call(build()).shape == (200,)


def test_a_step_can_be_differentiated():
    def reward(torque):
        env = jaxenv.make("Pendulum-v1")
        return env.step(key(), env.reset(key())[0], torque)[1].reward

    with strictly():
        assert jax.eval_shape(jax.grad(jax.jit(reward)), jnp.ones(1)).shape == (1,)


def test_the_helpers_give_what_they_give_by_default():
    space = spaces.Dict(
        box=spaces.Box([-np.inf, 0], [0, np.inf], (3, 2)), choice=spaces.MultiDiscrete([2, 3])
    )

    def results(key):
        sample = space.sample(key)
        draws = (
            random.randint(key, (2, 3), 0, np.arange(1, 4)),
            random.uniform(key, (2, 3), minval=np.zeros(3)),
        )
        picture = Canvas(4, 4).circle((sample["choice"][0], 0), 0.3, "red").image()
        return space.unflatten(space.flatten(sample)), draws, fastmath.wrap_angle(draws[0]), picture

    with strictly():
        strict = jax.jit(results)(key())
    assert_same(strict, jax.jit(results)(key()))


def test_the_users_own_code_stays_strict():
    class Sloppy(jaxenv.Env):
        def initial(self, key):
            return jnp.ones(2, jnp.int32) + jnp.ones(2, jnp.float32)

    with strictly():
        jax.eval_shape(jaxenv.make("CartPole-v1").reset, key())
        with pytest.raises(ValueError, match="no available implicit dtype promotion"):
            Sloppy().initial(key())


def test_a_batch_of_padded_values_has_masks():
    words = spaces.Text(3).encode(["a", "bc"])
    with strictly():
        assert words.mask.sum(-1, dtype=jnp.int32).tolist() == [1, 2]
        assert not words.overflow.any()

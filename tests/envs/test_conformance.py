"""What every registered environment must do."""

import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.support import TASKS, play

# check_env compiles a dozen programs, so `make test` runs it on one task of each family.
ONE_OF_EACH = ("CartPole-v1", "Taxi-v4", "MinAtar/Freeway-v1", "bsuite/DeepSea-v0")

every_task = pytest.mark.parametrize("id", TASKS)


@functools.cache
def played(id):
    # An odd batch leaves the compiler a remainder, for which it writes other code.
    return play(jaxenv.make_vec(id, 37), 0, 200)


@pytest.mark.parametrize(
    "id", [pytest.param(id, marks=() if id in ONE_OF_EACH else pytest.mark.slow) for id in jaxenv.list_envs()]
)
def test_it_passes_check_env(id):
    jaxenv.check_env(jaxenv.make(id))


@pytest.mark.slow
@pytest.mark.parametrize("id", ONE_OF_EACH)
def test_it_passes_check_env_in_a_batch(id):
    jaxenv.check_env(jaxenv.make_vec(id, (2, 3)))


@every_task
def test_final_obs_has_the_bits_of_obs_while_the_episode_goes_on(id):
    steps = played(id)[3]
    going_on = ~np.asarray(steps.done)
    jax.tree.map(lambda a, b: assert_array_equal(a[going_on], b[going_on]), steps.obs, steps.final_obs)


@every_task
def test_it_has_a_picture_that_follows_the_state_alike_under_jit_and_vmap(id):
    env, draw = jaxenv.make(id).unwrapped, lambda env, state: env.render(state)
    states = jax.tree.map(
        lambda leaf: leaf[range(0, 180, 20), range(9)], jaxenv.innermost_state(played(id)[2])
    )
    together = np.asarray(jax.jit(jax.vmap(draw, (None, 0)))(env, states))
    apart = [jax.jit(draw)(env, jax.tree.map(lambda leaf, i=i: leaf[i], states)) for i in range(9)]
    assert (together.dtype, together.ndim, together.shape[-1]) == (np.uint8, 4, 3)
    assert_array_equal(together, apart, strict=True)
    assert (together != together[0]).any()
    with jax.enable_x64(True):
        assert jax.eval_shape(jax.vmap(draw, (None, 0)), env, states).dtype == np.uint8

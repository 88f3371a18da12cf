"""What every registered environment must do."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.support import play

every_id = pytest.mark.parametrize("id", jaxenv.list_envs())


@every_id
def test_it_passes_check_env(id):
    jaxenv.check_env(jaxenv.make(id))


@pytest.mark.slow
@every_id
def test_it_passes_check_env_in_a_batch(id):
    jaxenv.check_env(jaxenv.make_vec(id, (2, 3)))


@every_id
def test_final_obs_has_the_bits_of_obs_while_the_episode_goes_on(id):
    # An odd batch leaves the compiler a remainder, for which it writes other code.
    steps = play(jaxenv.make_vec(id, 37), 0, 200)[3]
    going_on = ~np.asarray(steps.done)
    jax.tree.map(lambda a, b: assert_array_equal(a[going_on], b[going_on]), steps.obs, steps.final_obs)

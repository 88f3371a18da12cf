"""What every registered environment must do."""

import copy
import functools

import jax
import numpy as np
import pytest
from jax.experimental import checkify
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv.envs import _PRESETS
from jaxenv.run.checks import _check_types
from tests.support import LANDERS, LAYOUTS, ON_MJX, ONE_OF_EACH, TASKS, WITHOUT_FLOATS, key, play

# These only turn off `use_minimal_action_set`, which all the games read in the same code, as Freeway-v0 does.
ALL_ACTIONS = [f"MinAtar/{name}-v0" for name in ("Asterix", "Breakout", "Seaquest", "SpaceInvaders")]

# These are a checked task at another size. Their family's tests compare each with its original.
OTHER_SIZES = [id for id in _PRESETS if id not in TASKS]

ONLY_TRACED = OTHER_SIZES + LAYOUTS + ON_MJX + LANDERS[1:]
PLAYED = [id for id in TASKS if id not in ON_MJX]


def each_of(ids, quick=("CartPole-v1", "Taxi-v4", "TicTacToe-v0"), newest_jax=()):
    def marks(id):
        return [pytest.mark.slow] * (id not in quick) + [pytest.mark.newest_jax] * (id in newest_jax)

    return pytest.mark.parametrize("id", [pytest.param(id, marks=marks(id)) for id in ids])


@functools.cache
def played(id):
    # An odd batch leaves the compiler a remainder, for which it writes other code.
    return play(jaxenv.make_vec(id, 37), 0, 200)


@pytest.mark.unoptimised
@each_of([id for id in jaxenv.list_envs() if id not in ALL_ACTIONS + ONLY_TRACED])
def test_it_passes_check_env(id):
    jaxenv.check_env(jaxenv.make(id))


@pytest.mark.slow
@pytest.mark.parametrize("id", ONLY_TRACED)
def test_it_passes_the_part_of_check_env_that_needs_no_compiling(id):
    _check_types(jaxenv.make(id), key())


@pytest.mark.parametrize("id", ALL_ACTIONS)
def test_it_is_a_checked_game_with_one_other_default(id):
    env, checked = jaxenv.make(id).unwrapped, jaxenv.make(id.replace("-v0", "-v1")).unwrapped
    assert type(env).__bases__ == (type(checked),)

    class Unchanged(type(checked)):
        pass

    copy.copy(Unchanged())  # copying leaves a cache on a class, and other tests may have copied the game
    assert vars(type(env)).keys() - vars(Unchanged).keys() == {"use_minimal_action_set"}
    assert vars(env) == vars(checked) | {"use_minimal_action_set": False}


@pytest.mark.slow
@pytest.mark.unoptimised
@pytest.mark.parametrize("id", ["CartPole-v1", "TSP-v0", "MiniGrid-DoorKey-5x5-v0", "TicTacToe-v0"])
def test_it_passes_check_env_in_a_batch(id):
    jaxenv.check_env(jaxenv.make_vec(id, (2, 3)))


@pytest.mark.slow
@pytest.mark.parametrize("id", [id for id in PLAYED if id not in LAYOUTS])
def test_a_batch_of_it_can_be_checked(id):
    env = jaxenv.make_vec(jaxenv.wrappers.Checked(jaxenv.make(id)), 9)
    step = checkify.checkify(lambda: env.step(key(), env.reset(key())[0], env.action_space.zeros()))
    assert jax.eval_shape(step)[1][1].terminated.shape == (9,)


@each_of(LAYOUTS)
def test_a_layout_is_observed_within_its_space(id):
    space, steps = jaxenv.make(id).observation_space, played(id)[3]
    assert space.expand(steps.done.shape).contains(steps.final_obs)


@pytest.mark.slow
def test_the_tasks_that_are_taken_to_hold_no_floats_hold_none():
    for id in WITHOUT_FLOATS:
        state = jax.eval_shape(jaxenv.make(id).unwrapped.initial, key())
        assert all(leaf.dtype.kind != "f" for leaf in jax.tree.leaves(state)), id


@each_of(PLAYED, newest_jax=[*ONE_OF_EACH, *(id for id in PLAYED if id not in WITHOUT_FLOATS + LANDERS)])
def test_final_obs_has_the_bits_of_obs_while_the_episode_goes_on(id):
    steps = played(id)[3]
    going_on = ~np.asarray(steps.done)
    jax.tree.map(lambda a, b: assert_array_equal(a[going_on], b[going_on]), steps.obs, steps.final_obs)


@each_of(PLAYED)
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

"""What every registered environment must do. Its family's traits say which checks are left to which tier."""

import copy
import functools

import jax
import numpy as np
import pytest
from jax import P
from jax.experimental import checkify
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs import _FAMILIES, _PRESETS
from jaxenv.run.checks import _check_types
from tests.support import (
    COMMUNICATION,
    TASKS,
    accelerator_forms,
    key,
    mask_of_a_game,
    mesh_of,
    play,
    random_scan,
    random_step,
    sharding_of,
    tasks_that_are,
    tiered,
    words_for,
)

QUICK = ("CartPole-v1", "Taxi-v4", "TicTacToe-v0")
LANES, STEPS = 64, 600


def without(ids, *traits):
    return [id for id in ids if not any(id in tasks_that_are(trait) for trait in traits)]


# These only turn off `use_minimal_action_set`, which all the games read in the same code, as Freeway-v0 does.
ALL_ACTIONS = [f"MinAtar/{name}-v0" for name in ("Asterix", "Breakout", "Seaquest", "SpaceInvaders")]

# These are a checked task at another size. Their family's tests compare each with its original.
OTHER_SIZES = [id for id in _PRESETS if id not in TASKS]

PLAYED = without(TASKS, "only_traced")
PLAYED_IN_CI = without(tasks_that_are("typical"), "only_traced")
TYPICAL = without(tasks_that_are("typical"), "slow_to_compile")
CHECKED = without(
    [id for id in jaxenv.list_envs() if id not in ALL_ACTIONS + OTHER_SIZES], "only_a_layout", "only_traced"
)
CHECKED_IN_CI = [id for id in TASKS if id in CHECKED and id != "Craftax-Symbolic-v1"]  # which takes a minute


def each_of(ids, **tiers):
    return pytest.mark.parametrize("id", tiered(ids, **tiers))


@functools.cache
def played(id):
    """The one scan of a task, of which the tests of bits and of pictures need only the start."""
    if id in TYPICAL and id in tasks_that_are("without_floats"):
        return jax.tree.map(lambda leaf: leaf[:200, :37].copy(), on_one_device(id)[2:])
    # An odd batch leaves the compiler a remainder, for which it writes other code, which may round otherwise.
    return play(jaxenv.make_vec(id, 37), 0, 200)[2:]


@functools.lru_cache(maxsize=1)
def on_one_device(id):
    return play(jaxenv.make_vec(id, LANES), 0, STEPS)


def in_shard_map(id, **options):
    scan = functools.partial(random_scan, jaxenv.make_vec(id, LANES // 8, axis_name="lanes"))
    by_step = P(None, "lanes")
    specs = {"in_specs": P(), "out_specs": (P("lanes"), by_step, by_step, by_step)}
    return jax.shard_map(scan, mesh=mesh_of(8), **specs, **options)


def test_the_families_declare_known_traits_of_their_own_ids():
    for family in _FAMILIES:
        for trait, ids in getattr(family, "TRAITS", {}).items():
            assert set(tasks_that_are(trait)) & set(ids), trait
            assert set(ids) <= set(family.IDS), trait


@pytest.mark.slow
def test_the_tasks_that_are_taken_to_hold_no_floats_hold_none():
    for id in tasks_that_are("without_floats"):
        state = jax.eval_shape(jaxenv.make(id).unwrapped.initial, key())
        assert all(leaf.dtype.kind != "f" for leaf in jax.tree.leaves(state)), id


@pytest.mark.unoptimised
@each_of(CHECKED, quick=QUICK, slow=CHECKED_IN_CI)
def test_it_passes_check_env(id):
    jaxenv.check_env(jaxenv.make(id))


@each_of([id for id in TASKS + OTHER_SIZES if id not in CHECKED_IN_CI], slow=TASKS)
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


@pytest.mark.unoptimised
@each_of(["CartPole-v1", "TSP-v0", "MiniGrid-DoorKey-5x5-v0", "TicTacToe-v0"], slow=["TicTacToe-v0"])
def test_it_passes_check_env_in_a_batch(id):
    jaxenv.check_env(jaxenv.make_vec(id, (2, 3)))


@each_of(without(PLAYED, "only_a_layout"), slow=PLAYED_IN_CI)
def test_a_batch_of_it_can_be_checked(id):
    env = jaxenv.make_vec(jaxenv.wrappers.Checked(jaxenv.make(id)), 9)
    step = checkify.checkify(lambda: env.step(key(), env.reset(key())[0], env.action_space.zeros()))
    assert jax.eval_shape(step)[1][1].terminated.shape == (9,)


@pytest.mark.unoptimised
@each_of(tasks_that_are("only_a_layout"), slow=tasks_that_are("only_a_layout")[:1])
def test_a_layout_is_observed_within_its_space(id):
    space, steps = jaxenv.make(id).observation_space, played(id)[1]
    assert jax.jit(space.expand(steps.done.shape).contains)(steps.final_obs)


@each_of(PLAYED, quick=QUICK, slow=PLAYED_IN_CI, newest_jax=without(TYPICAL, "without_floats"))
def test_final_obs_has_the_bits_of_obs_while_the_episode_goes_on(id):
    steps = played(id)[1]
    going_on = ~np.asarray(steps.done)
    jax.tree.map(lambda a, b: assert_array_equal(a[going_on], b[going_on]), steps.obs, steps.final_obs)


@each_of(PLAYED, quick=QUICK[:1], slow=[*PLAYED_IN_CI, "Go9x9-v0"])
def test_the_accelerators_forms_give_the_results_of_the_cpus(id):
    """Each step starts from the CPU form's state, so that a chaotic task cannot magnify a last bit."""
    env, (states, steps) = jaxenv.make_vec(id, 37), played(id)

    def step(before):
        words, state, timestep = before
        return random_step(env, jax.random.wrap_key_data(words), state, mask_of_a_game(timestep))[1][1:]

    before = words_for(0, 200)[1][1:], *jax.tree.map(lambda leaf: leaf[:-1], (states, steps))
    with accelerator_forms():
        found = jax.jit(lambda before: jax.lax.map(step, before))(before)

    def compare(path, found, expected):
        name, is_float = jax.tree_util.keystr(path), expected.dtype.kind == "f"
        # A reward may be the difference of two potentials of some hundreds, and has their last bits.
        absolute = 1e-4 if "reward" in name or "return" in name else 1e-5
        assert_allclose(found, expected[1:], 1e-5 * is_float, absolute * is_float, err_msg=name)

    jax.tree.map_with_path(compare, found, (states, steps))


@each_of(PLAYED, quick=QUICK, slow=PLAYED_IN_CI)
def test_it_has_a_picture_that_follows_the_state_alike_under_jit_and_vmap(id):
    env, draw = jaxenv.make(id).unwrapped, lambda env, state: env.render(state)
    states = jax.tree.map(
        lambda leaf: leaf[range(0, 180, 20), range(9)], jaxenv.innermost_state(played(id)[0])
    )
    together = np.asarray(jax.jit(jax.vmap(draw, (None, 0)))(env, states))
    apart = [jax.jit(draw)(env, jax.tree.map(lambda leaf, i=i: leaf[i], states)) for i in range(9)]
    assert (together.dtype, together.ndim, together.shape[-1]) == (np.uint8, 4, 3)
    assert_array_equal(together, apart, strict=True)
    assert (together != together[0]).any()
    with jax.enable_x64(True):
        assert jax.eval_shape(jax.vmap(draw, (None, 0)), env, states).dtype == np.uint8


@each_of(without(TASKS, "on_mjx"), slow=[*without(PLAYED, "only_a_layout"), "Hopper-v5"])
def test_it_passes_the_checks_of_shard_map(id):
    assert jax.eval_shape(in_shard_map(id), *words_for(0, STEPS))[3].terminated.shape == (STEPS, LANES)


def assert_as_on_one_device(id, scan):
    compiled = jax.jit(scan).lower(*words_for(0, STEPS)).compile()
    assert not COMMUNICATION.search(compiled.as_text())

    def compare(found, expected):
        assert found.shape == expected.shape
        for shard in found.addressable_shards:  # gathered, Craftax's would take gigabytes more
            assert_array_equal(shard.data, expected[shard.index], strict=True)

    jax.tree.map(compare, compiled(*words_for(0, STEPS)), on_one_device(id))


@each_of([id for id in PLAYED if id in TYPICAL or id not in tasks_that_are("without_floats")], slow=TYPICAL)
def test_it_gives_the_same_bits_on_eight_devices_without_communication(id):
    env = jaxenv.make_vec(id, LANES, sharding=sharding_of(8))
    assert_as_on_one_device(id, functools.partial(random_scan, env))


@each_of(TYPICAL, slow=["CartPole-v1"])  # `sharding=` is a shard_map too
def test_it_gives_the_same_bits_in_a_shard_map_of_ones_own(id):
    assert_as_on_one_device(id, in_shard_map(id))

"""One seed gives the same episodes however the lanes are spread over devices."""

import contextlib
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P
from jax.sharding import AxisType, Mesh, NamedSharding

import jaxenv
from jaxenv import spaces
from jaxenv.wrappers import NormalizeReward
from tests.support import (
    COMMUNICATION,
    Clock,
    PlainClock,
    assert_same,
    deep,
    key,
    mask_of_a_game,
    mesh_of,
    random_step,
    sharding_of,
)

LANES, STEPS = 16, 40


def scan(env, key, num_steps=STEPS):
    """The README's loop."""

    def body(carry, key):
        carry, (*_, timestep) = random_step(env, jax.random.split(key), *carry)
        return carry, timestep

    reset_key, scan_key = jax.random.split(key)
    state, first = env.reset(reset_key)
    return jax.lax.scan(body, (state, mask_of_a_game(first)), jax.random.split(scan_key, num_steps))[1]


@functools.cache
def on_one_device():
    steps = jax.jit(lambda key: scan(jaxenv.make_vec(Clock(), LANES), key))(key())
    assert steps.done.sum(0).min() >= 3
    return jax.device_get(steps)


def explicit(devices):
    return NamedSharding(mesh_of(devices, AxisType.Explicit), P("lanes"))


@pytest.mark.parametrize(
    "sharding",
    [deep(sharding_of(1)), deep(sharding_of(2)), sharding_of(8), explicit(8)],
    ids=["1", "2", "8", "explicit"],
)
def test_a_sharded_batch_gives_the_episodes_of_one_device(sharding):
    env = jaxenv.make_vec(PlainClock(), LANES, sharding=sharding)
    steps = jax.jit(lambda key: scan(env, key))(key())
    assert_same(steps, on_one_device())
    assert steps.obs.sharding.is_equivalent_to(sharding.update(spec=P(None, "lanes")), 3)


@pytest.mark.parametrize("devices", [deep(2), 8])
def test_shard_map_gives_the_episodes_of_one_device_with_its_default_checks(devices):
    env = jaxenv.make_vec(PlainClock(), LANES // devices, axis_name="lanes")
    run = jax.shard_map(
        functools.partial(scan, env), mesh=mesh_of(devices), in_specs=P(), out_specs=P(None, "lanes")
    )
    assert_same(jax.jit(run)(key()), on_one_device())


def test_pmap_gives_the_episodes_of_one_device():
    env = jaxenv.make_vec(PlainClock(), LANES // 8, axis_name="lanes")
    steps = jax.pmap(functools.partial(scan, env), "lanes")(jnp.stack([key()] * 8))
    assert_same(jax.tree.map(lambda x: np.concatenate(np.asarray(x), axis=1), steps), on_one_device())


@pytest.mark.slow
@pytest.mark.newest_jax
def test_lanes_may_span_two_mesh_axes_and_two_batch_axes():
    mesh = Mesh(np.reshape(jax.devices(), (2, 4)), ("a", "b"))
    env = jaxenv.make_vec(Clock(), (4, 4), sharding=NamedSharding(mesh, P("a", "b")))
    steps = jax.jit(lambda key: scan(env, key))(key())
    assert_same(jax.tree.map(lambda x: np.reshape(x, (STEPS, LANES, *x.shape[3:])), steps), on_one_device())

    env = jaxenv.make_vec(Clock(), 2, axis_name=("a", "b"))
    run = jax.shard_map(functools.partial(scan, env), mesh=mesh, in_specs=P(), out_specs=P(None, ("a", "b")))
    assert_same(jax.jit(run)(key()), on_one_device())


@pytest.mark.parametrize("sharding", [sharding_of(8), explicit(8)], ids=["auto", "explicit"])
@pytest.mark.parametrize("told", [True, False], ids=["sharding=", "placed by hand"])
def test_a_compiled_step_over_a_named_sharding_does_not_communicate(sharding, told):
    plain = jaxenv.make_vec("CartPole-v1", LANES)
    env = plain.with_params(sharding=sharding) if told else plain
    state, action = jax.jit(plain.reset)(key())[0], np.arange(LANES) % 2
    arguments = key(1), *jax.device_put((state, action), sharding)
    compiled = jax.jit(env.step).lower(*arguments).compile()
    assert not COMMUNICATION.search(compiled.as_text())
    result = compiled(*arguments)
    assert_same(result, jax.jit(plain.step)(key(1), state, action))
    assert result[1].obs.sharding.is_equivalent_to(sharding, 2)


def test_the_search_for_communication_finds_a_sum_over_devices():
    env = jaxenv.make_vec(Clock(), LANES, sharding=sharding_of(8))
    total = jax.jit(lambda key: env.reset(key)[1].obs.sum())
    assert COMMUNICATION.search(total.lower(key()).compile().as_text())


@pytest.mark.slow
@pytest.mark.newest_jax
@pytest.mark.parametrize("sharding", [sharding_of(8), explicit(8)], ids=["auto", "explicit"])
def test_every_call_works_outside_jit_on_plain_arguments(sharding):
    def calls(env):
        state, first = env.reset(key())
        state, stepped = env.step(key(1), state, np.ones(LANES, int))
        state, masked = env.reset_where(key(2), state, np.arange(LANES) % 3 == 0)
        return first, stepped, masked, env.reset_to(key(3), jaxenv.innermost_state(state))

    results = calls(jaxenv.make_vec(Clock(), LANES, sharding=sharding))
    assert_same(results, jax.jit(lambda: calls(jaxenv.make_vec(Clock(), LANES)))())
    assert all(len(leaf.sharding.device_set) == 8 for leaf in jax.tree.leaves(results))


@pytest.mark.slow
@pytest.mark.newest_jax
@pytest.mark.parametrize(
    "env", [jaxenv.make_vec(Clock(), 2), jaxenv.wrappers.AutoReset(Clock())], ids=["batch", "one"]
)
def test_shard_map_also_takes_a_key_for_each_device_and_no_axis_name(env):
    keys = jax.random.split(key(), 2)
    run = jax.shard_map(
        lambda keys: jax.tree.map(lambda x: x[None], scan(env, keys[0])),
        mesh=mesh_of(2),
        in_specs=P("lanes"),
        out_specs=P("lanes"),
    )
    assert_same(jax.jit(run)(keys), jax.jit(jax.vmap(functools.partial(scan, env)))(keys))


def counting(key, obs, count):
    return jax.random.randint(key, count.shape, 0, 3), count + 1, count


@pytest.mark.slow
@pytest.mark.newest_jax
@pytest.mark.parametrize("kind", ["auto", "explicit", "explicit and set"])
def test_a_sharded_rollout_with_a_random_recurrent_policy_is_that_of_one_device(kind):
    def run(**placement):
        env = jaxenv.make_vec(Clock(), LANES, **placement)
        return jaxenv.rollout(env, counting, key(), STEPS, carry=np.zeros(LANES, np.int32), has_aux=True)

    sharding, expected = sharding_of(8) if kind == "auto" else explicit(8), jax.device_get(run())
    with jax.set_mesh(sharding.mesh) if "set" in kind else contextlib.nullcontext():
        assert_same(jax.device_get(run(sharding=sharding)), expected)


@pytest.mark.slow
@pytest.mark.newest_jax
def test_rollout_in_shard_map_keeps_random_episodes_and_gives_each_device_its_own_policy_noise():
    def run(env, key):
        blank = jnp.zeros(env.batch_shape, jnp.int32)
        noisy = jaxenv.rollout(env, counting, key, STEPS, carry=blank, has_aux=True)
        return jaxenv.rollout(env, None, key, STEPS).trajectory, noisy.trajectory

    part = jaxenv.make_vec(Clock(), LANES // 8, axis_name="lanes")
    mapped = jax.shard_map(
        functools.partial(run, part), mesh=mesh_of(8), in_specs=P(), out_specs=P(None, "lanes")
    )
    (random, noisy), expected = jax.jit(mapped)(key()), run(jaxenv.make_vec(Clock(), LANES), key())
    assert_same(random, expected[0])
    assert_same(noisy.extras, expected[1].extras)
    assert len(np.unique(noisy.action, axis=1).T) == LANES


@pytest.mark.slow
@pytest.mark.newest_jax
def test_evaluate_runs_inside_shard_map():
    def run(keys):
        return jaxenv.evaluate(Clock(), counting, keys[0], 4, carry=jnp.zeros(4, jnp.int32), has_aux=True)

    keys = jax.random.split(key(), 2)
    scores = jax.jit(jax.shard_map(run, mesh=mesh_of(2), in_specs=P("lanes"), out_specs=P("lanes")))(keys)
    np.testing.assert_array_equal(scores.returns[4:], run(keys[1:]).returns)


@pytest.mark.slow
@pytest.mark.newest_jax
def test_a_devices_samples_are_its_part_of_the_whole_batchs():
    class Busy(Clock):
        action_space = spaces.Dict(
            box=spaces.Box([0, -np.inf], [1, np.inf]),
            count=spaces.Box(0, 9, (2,), np.int32),
            rest=spaces.Tuple([spaces.MultiDiscrete([2, 5]), spaces.MultiBinary(3)]),
            choice=spaces.Discrete(4),
        )

    def sample(env, mask):
        return env.action_space.sample(key()), env.action_space["choice"].sample(key(), mask)

    mask = np.random.default_rng(0).random((LANES, 4)) < 0.6
    part = jaxenv.make_vec(Busy(), LANES // 2, axis_name="lanes")
    mapped = jax.shard_map(
        functools.partial(sample, part), mesh=mesh_of(2), in_specs=P("lanes"), out_specs=P("lanes")
    )
    assert_same(
        jax.jit(mapped)(mask), jax.jit(lambda mask: sample(jaxenv.make_vec(Busy(), LANES), mask))(mask)
    )


@pytest.mark.slow
@pytest.mark.newest_jax
def test_gradients_and_seeds_pass_through_a_sharded_batch():
    def total(pay, key, **placement):
        return scan(jaxenv.make_vec(Clock(pay=pay), LANES, **placement), key).reward.sum()

    keys = jax.random.split(key(), 2)
    sharded = functools.partial(total, sharding=sharding_of(8))
    gradients = jax.jit(jax.vmap(jax.grad(sharded), (None, 0)))(0.5, keys)
    steps = jax.jit(jax.vmap(lambda key: scan(jaxenv.make_vec(Clock(), LANES), key)))(keys)
    np.testing.assert_array_equal(gradients, steps.final_obs[..., 0].sum((1, 2)))


@pytest.mark.parametrize(
    ("num_envs", "options", "error", "message"),
    [
        (12, {"sharding": sharding_of(8)}, ValueError, "12 lanes do not divide among the 8 devices.*8 or 16"),
        (4, {"sharding": sharding_of(8)}, ValueError, "4 lanes do not divide.*such as 8\\."),
        ((3, 8), {"sharding": sharding_of(2)}, ValueError, "3 lanes do not divide among the 2 devices"),
        (8, {"sharding": sharding_of(2).update(spec=P(None, "lanes"))}, ValueError, "batch shape is"),
        (8, {"sharding": mesh_of(2)}, TypeError, "must be a NamedSharding"),
        (8, {"sharding": sharding_of(2), "axis_name": "lanes"}, ValueError, "not both"),
    ],
)
def test_a_placement_that_cannot_work_is_refused(num_envs, options, error, message):
    with pytest.raises(error, match=message):
        jaxenv.make_vec(Clock(), num_envs, **options)


def test_an_axis_name_outside_its_map_is_refused():
    with pytest.raises(ValueError, match="axis_name='lanes', so it runs only inside a pmap or shard_map"):
        jaxenv.make_vec(Clock(), 2, axis_name="lanes").reset(key())


def test_a_sharding_inside_its_shard_map_and_a_gif_of_one_devices_part_are_refused():
    env = jaxenv.make_vec(Clock(), 2, sharding=sharding_of(2))
    with pytest.raises(ValueError, match="inside a shard_map over 'lanes'"):
        jax.eval_shape(jax.shard_map(env.reset, mesh=mesh_of(2), in_specs=P(), out_specs=P("lanes")), key())
    with pytest.raises(ValueError, match="one device's part"):
        jaxenv.render.gif(jaxenv.make_vec("CartPole-v1", 2, axis_name="lanes"), None)


@pytest.mark.slow
@pytest.mark.newest_jax
def test_normalisers_take_a_plain_mask_under_an_explicit_mesh():
    env = NormalizeReward(jaxenv.make_vec(Clock(), 8, sharding=explicit(8)))
    with jax.set_mesh(explicit(8).mesh):
        state = env.reset(key())[0]
        state = state._replace(discounted_return=state.discounted_return + 1)
        after = env.reset_where(key(), state, np.arange(8) < 3)[0]
    np.testing.assert_array_equal(after.discounted_return, np.arange(8) >= 3)

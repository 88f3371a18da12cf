"""`sparse_reset` draws for fewer lanes, and changes nothing else."""

import contextlib
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import wrappers
from tests.support import Clock, accelerator_forms, assert_same, key, mesh_of, play, sharding_of


class SparseClock(Clock):
    sparse_reset = True


class RareClock(Clock):
    sparse_reset = "rare"


each_kind = pytest.mark.parametrize("kind", [SparseClock, RareClock])


@pytest.fixture(params=[contextlib.nullcontext, accelerator_forms], ids=["cpu", "accelerator"])
def either_form(request):
    with request.param():
        yield "cpu" if request.param is contextlib.nullcontext else "accelerator"


def wrapped(env):
    drawn = wrappers.DomainRandomization(env, lambda key: {"pay": jaxenv.random.uniform(key)})
    return wrappers.FrameStack(drawn, 2)


def totals(env, key):
    result = jaxenv.rollout(env, None, key, 12, keep=("reward",))
    return result.trajectory.reward.sum(), result.timestep.obs


@pytest.mark.slow
@pytest.mark.newest_jax
@pytest.mark.parametrize(("wrap", "lanes"), [(lambda env: env, 600), (wrapped, (2, 39))])
def test_the_episodes_are_those_of_the_plain_reset(wrap, lanes, either_form):
    *sparse, plain = (
        play(jaxenv.make_vec(wrap(kind()), lanes), 0, 20) for kind in (SparseClock, RareClock, Clock)
    )
    assert_same(sparse, [plain, plain])
    assert plain[3].done.sum(-1).max() > (37 if lanes == 600 else 10)  # more than one round serves


@pytest.mark.parametrize(
    ("platform", "wish", "drawn_by_ended"),
    [
        (contextlib.nullcontext, True, {0: 0, 1: 15, 16: 30, 1000: 1005}),
        (contextlib.nullcontext, "cpu", {1: 15}),
        (accelerator_forms, True, {0: 62, 1: 62, 62: 62, 63: 124, 1000: 1054}),
        (accelerator_forms, "cpu", {1: 1000}),
        (contextlib.nullcontext, "rare", {0: 0, 1: 64, 1000: 1024}),
        (accelerator_forms, "rare", {0: 0, 1: 1000}),
    ],
)
def test_rounds_draw_for_a_64th_of_the_lanes_or_on_an_accelerator_a_16th(platform, wish, drawn_by_ended):
    draws = []

    class Counted(Clock):
        sparse_reset = wish

        def restart(self, key, state):
            jax.debug.callback(draws.append, state.tag)
            return self.initial(key)

    env, plain = jaxenv.make_vec(Counted(), 1000), jaxenv.make_vec(Clock(), 1000)
    state, restart = jax.jit(plain.reset)(key())[0], jax.jit(type(env).reset_where)
    for ended, drawn in drawn_by_ended.items():
        mask = np.random.default_rng(0).permutation(1000) < ended
        with platform():
            found = restart(env, key(1), state, mask)
        assert_same(found, restart(plain, key(1), state, mask))
        jax.effects_barrier()
        assert len(draws) == drawn
        draws.clear()


@pytest.mark.parametrize("lanes", [(), (3,)])
def test_a_rare_reset_draws_nothing_for_one_lane_or_a_few_that_go_on(lanes):
    draws = []

    class Counted(RareClock):
        def restart(self, key, state):
            jax.debug.callback(draws.append, state.tag)
            return self.initial(key)

    env = wrappers.Batch(Counted(), lanes) if lanes else Counted()
    state, restart = jax.jit(env.reset)(key())[0], jax.jit(env.reset_where)
    for ends in (False, True):
        restart(key(1), state, np.full(lanes, ends))
        jax.effects_barrier()
        assert bool(draws) == ends


def test_a_misspelt_wish_is_refused():
    class Misspelt(Clock):
        sparse_reset = "gpu"

    with pytest.raises(ValueError, match=r"sparse_reset must be False, True, .* or .rare., got 'gpu'"):
        jaxenv.rollout(jaxenv.make_vec(Misspelt(), 2), None, key(), 1)


@pytest.mark.slow
@each_kind
def test_gradients_and_an_outer_vmap_pass_through(kind, either_form):
    def gradients(kind):
        def total(pay, key):
            scaled = wrappers.TransformObservation(
                kind(pay=pay), lambda obs: obs * pay, Clock.observation_space
            )
            rewards, obs = totals(jaxenv.make_vec(wrappers.FrameStack(scaled, 2), 70), key)
            return rewards + obs.sum()

        pays, keys = jnp.array([0.5, 2.0]), jax.random.split(key())
        return jax.jit(lambda: (jax.vmap(total)(pays, keys), jax.grad(total)(pays[0], keys[0])))()

    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-6), *map(gradients, (kind, Clock)))


@pytest.mark.slow
@pytest.mark.newest_jax
@each_kind
def test_each_device_serves_its_own_lanes(kind, either_form):
    expected = totals(jaxenv.make_vec(Clock(), 140), key())[1]
    assert_same(totals(jaxenv.make_vec(kind(), 140, sharding=sharding_of(2)), key())[1], expected)
    local = jaxenv.make_vec(kind(), 70, axis_name="lanes")
    spread = jax.shard_map(
        lambda key: totals(local, key)[1], mesh=mesh_of(2), in_specs=jax.P(), out_specs=jax.P("lanes")
    )
    assert_same(jax.jit(spread)(key()), expected)


@each_kind
def test_a_vmap_of_the_users_own_takes_lanes_spread_over_an_explicit_mesh(kind):
    def restarted(env, keys, states, mask):
        return jax.jit(jax.vmap(lambda *lane: env.reset_where(*lane)[0]))(keys, states, mask)

    states = jax.jit(jaxenv.wrappers.Batch(Clock(), 40).reset)(key())[0]
    lanes = jax.random.split(key(), 40), states, np.arange(40) % 3 == 0
    with jax.set_mesh(mesh_of(2, jax.sharding.AxisType.Explicit)):
        sparse = restarted(kind(), *jax.device_put(lanes, jax.P("lanes")))
    assert_same(sparse, restarted(Clock(), *lanes))


@pytest.mark.slow
@pytest.mark.newest_jax
@each_kind
def test_checked_still_raises(kind, either_form):
    env = jaxenv.make_vec(wrappers.Checked(kind()), (2, 40))
    with pytest.raises(Exception, match="the action is outside"):
        jaxenv.rollout(env, lambda key, obs: jnp.full((2, 40), 3), key(), 8)


@pytest.mark.slow
def test_check_env_takes_a_level_that_is_drawn_until_it_fits():
    class Choosy(SparseClock):
        def initial(self, key):
            def draw(tries):
                return Clock.initial(self, jaxenv.random.fold_in(key, tries))

            return draw(
                jax.lax.while_loop(lambda tries: draw(tries).horizon < 4, lambda n: n + 1, jnp.int32(0))
            )

    jaxenv.check_env(Choosy(), num_steps=8)


@pytest.mark.parametrize(
    ("compute", "others"),
    [
        (lambda x: x / 4, 0),
        (lambda x: x + 300, np.uint8(1)),
        (lambda x: 1.5, 0),
        (lambda x: x * np.ones(2), 0.0),
    ],
)
def test_sparse_work_has_the_dtype_and_shape_that_where_gives(compute, others):
    sparse = jax.vmap(lambda x: jaxenv.ops.select_computed(x % 3 == 1, lambda: compute(x), others))
    plain = jax.vmap(lambda x: jnp.where(x % 3 == 1, compute(x), others))
    for lanes in (4, 32):
        np.testing.assert_array_equal(sparse(jnp.arange(lanes)), plain(jnp.arange(lanes)), strict=True)


@pytest.mark.parametrize("wish", [False, True, "rare"])
def test_sparse_work_may_read_what_it_replaces_and_a_cpu_copies_none_of_it(wish, either_form):
    def swapped(mask, maps):
        return jaxenv.ops.select_computed(mask, lambda: (maps[1] + 1, maps[0]), maps, on_accelerators=wish)

    def run(masks, maps):
        return jax.lax.scan(lambda maps, mask: (jax.vmap(swapped)(mask, maps), None), maps, masks)[0]

    masks = np.random.default_rng(0).random((3, 100)) < [[0], [0.1], [0.9]]
    maps = expected = tuple(np.arange(200 * 999, dtype=np.int32).reshape(2, 100, 999))
    for mask in masks[..., None]:
        expected = np.where(mask, expected[1] + 1, expected[0]), np.where(mask, *expected)
    compiled = jax.jit(run, donate_argnums=1).lower(masks, maps).compile()
    assert_same(jax.device_get(compiled(masks, maps)), expected)
    assert either_form == "accelerator" or not re.search(r"s32\[100,999\]\S* copy\(", compiled.as_text())

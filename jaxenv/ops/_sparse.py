"""Work that a batch does only in the lanes that need it."""

import functools
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from jaxenv._util import _axes, _compat, _trees
from jaxenv._util._strictness import lenient
from jaxenv.ops._fusion import compiled_apart

SELDOM = "seldom"  # in the compiled program, names a loop or a branch that most steps skip
_SMALL_ROUNDS, _LARGE_ROUNDS = 64, 16  # how many it takes to serve all lanes
_WARP = 32
_LARGE_LANE = 4096  # bytes. Such a lane fills the vectors alone, so a round is better short than part empty
_SELDOM_LANES = 64  # in a round. Where lanes seldom need work, they tend to need it together

Leaves = list[Array]
_InLanes = Callable[[Array, Leaves, Leaves], Leaves]  # of lanes, inputs and the values so far


@jax.custom_batching.custom_vmap
def in_any_lane(flag: Array) -> Array:
    """`flag`; under `vmap`, whether any lane's is true. For a loop that leaves a finished lane as it is.

    A loop whose condition differs by lane selects its whole carry in each round, and `checkify` refuses it.
    """
    return flag


in_any_lane.def_vmap(lambda _size, _in_batched, flags: (in_any_lane(flags.any()), False))


def select_computed(
    mask: Array,
    compute: Callable[[], Any],
    others: Any,
    fewest: int = 8,
    *,
    on_accelerators: bool | Literal["rare"] = False,
) -> Any:
    """`select(mask, compute(), others)`. Under `vmap` on CPU, `compute` runs only where `mask` is true.

    It serves those lanes in rounds of at least `fewest`, which by default fill a vector register, or of a
    quarter of that if the result is 4 kB or more. `compute` may read `others`, and a CPU copies none.

    With `on_accelerators`, a GPU or TPU computes one round of a sixteenth of the lanes, and further rounds
    only if more are waiting. The host must then wait for it, so that is for work that dwarfs the rest.
    With "rare", it computes nothing unless a lane is waiting, and nor does a lone lane.
    """
    # Traced here, since `custom_vmap` must be handed all that differs by lane, closed over or not.
    traced = jax.make_jaxpr(lambda: jax.tree.map(_widened, compute(), others))()
    program = _compat.without_consts(traced)  # tracers among them would leak

    leaves, structure = jax.tree.flatten(others)
    leaves = list(map(_widened, leaves, traced.out_avals))
    is_large = _trees.size_in_bytes(leaves) >= _LARGE_LANE
    # What `compute` reads of `others`, it reads from the loop's own copy. With a second, XLA would copy them.
    place_of = {id(leaf): place for place, leaf in enumerate(leaves)}
    shared = [place_of.get(id(value)) for value in traced.consts]

    def computed(inputs: Leaves, others: Leaves) -> Leaves:
        rest = iter(inputs)
        every = [next(rest) if place is None else others[place] for place in shared]
        return list(map(jnp.asarray, jaxpr_as_fun(ClosedJaxpr(program, every))()))

    def everywhere(mask: Array, inputs: Leaves, others: Leaves) -> Leaves:
        return _trees.select(mask, computed(inputs, others), others)

    @lenient
    def in_lanes(count: int, by_lane: list[Any], mask: Array, inputs: Leaves, others: Leaves) -> Any:
        axes = jax.tree.map(lambda differs: 0 if differs else None, tuple(by_lane))

        @jax.jit  # so that rounds of one size are traced once
        def in_some(lanes: Array, inputs: Leaves, others: Leaves) -> Leaves:
            some = [x[lanes] if differs else x for x, differs in zip(inputs, by_lane[1], strict=True)]
            read: Any = [x[lanes] if place in shared else None for place, x in enumerate(others)]
            if jax.tree.leaves(read):  # unless all is read before anything is written, XLA copies it
                read = compiled_apart(lambda read: read)(read)
            return jax.vmap(computed, (axes[1], 0), axis_size=len(lanes))(some, read)

        def form(in_rounds: Callable[..., Leaves], size: int) -> Callable[..., Leaves]:
            spread = jax.vmap(lambda leaves: leaves, (axes[2],), axis_size=count)
            return lambda mask, inputs, others: in_rounds(in_some, size, mask, inputs, spread(others))

        in_all = jax.vmap(everywhere, axes)
        small, large = max(fewest, count // _SMALL_ROUNDS), max(_WARP, count // _LARGE_ROUNDS)
        if is_large:
            small = max(fewest // 4, count // (2 * _SMALL_ROUNDS), 1)
        # Lanes that are typed as spread over devices would have to travel.
        if not by_lane[0] or count <= small or any(jax.typeof(mask).sharding.spec):
            return in_all(mask, inputs, others), [True] * len(others)
        on_cpu = form(_in_small_rounds, small)
        in_large_rounds = functools.partial(_in_large_rounds, is_rare=on_accelerators == "rare")
        elsewhere = form(in_large_rounds, large) if on_accelerators and count > large else in_all

        def typed_alike(form: Callable[..., Leaves]) -> Callable[..., Leaves]:
            return lambda *arguments: _axes.vary(form(*arguments), arguments)

        forms = {"cpu": typed_alike(on_cpu), "default": typed_alike(elsewhere)}
        return jax.lax.platform_dependent(mask, inputs, others, **forms), [True] * len(others)

    def if_needed(mask: Array, inputs: Leaves, others: Leaves) -> Leaves:
        kept = _axes.vary(others, mask, inputs)
        return jax.lax.cond(mask, lambda: _axes.vary(computed(inputs, others), kept), lambda: kept)

    where_needed = jax.custom_batching.custom_vmap(if_needed if on_accelerators == "rare" else everywhere)
    where_needed.def_vmap(in_lanes)
    # A loop of unknown length cannot be run backwards, so derivatives come from the plain form.
    differentiable = jax.custom_jvp(lambda *arguments: where_needed(*arguments))
    differentiable.defjvp(lambda primals, tangents: jax.jvp(everywhere, primals, tangents))
    inputs = [jnp.asarray(value) for value, place in zip(traced.consts, shared, strict=True) if place is None]
    results = differentiable(jnp.asarray(mask, bool), inputs, leaves)
    return jax.tree.unflatten(structure, results)


def select_seldom(mask: Array, compute: Callable[[], Any], others: Any) -> Any:
    """`select_computed`, but while `mask` is false in every lane, no device computes anything.

    Under `shard_map`, `others` must vary over all the axes that the computed value does.
    """
    mask, others = jnp.asarray(mask, bool), _axes.vary(others, mask)

    def serve() -> Any:
        return _axes.vary(select_computed(mask, compute, others, _SELDOM_LANES), others)

    with jax.named_scope(SELDOM):
        return jax.lax.cond(in_any_lane(mask), serve, lambda: others)


def _widened(value: Any, other: Any) -> Array:
    """`value` in the dtype and shape that `where` would give it. A scatter would keep those of its target."""
    value, kind = jnp.asarray(value), jnp.result_type(value, other)
    value = value if (value.dtype, value.weak_type) == (kind, False) else value.astype(kind)
    shape = jnp.broadcast_shapes(value.shape, getattr(other, "shape", ()))
    return value if value.shape == shape else jnp.broadcast_to(value, shape)


def _in_small_rounds(compute: _InLanes, size: int, mask: Array, inputs: Leaves, others: Leaves) -> Leaves:
    """For a CPU, where a loop is free and each lane has its cost."""

    def serve(carry: tuple[Array, Leaves]) -> tuple[Array, Leaves]:
        waiting, leaves = carry
        is_waiting, lanes = jax.lax.top_k(waiting, size)
        places = jnp.where(is_waiting > 0, lanes, len(mask) + lanes)
        return waiting.at[lanes].set(0), _put(leaves, places, compute(lanes, inputs, leaves))

    start = _axes.vary((mask.astype(jnp.float32), others), inputs)  # top_k is fastest on floats
    return jax.lax.while_loop(lambda carry: in_any_lane(carry[0].max() > 0), serve, start)[1]


def _in_large_rounds(
    compute: _InLanes, size: int, mask: Array, inputs: Leaves, others: Leaves, is_rare: bool
) -> Leaves:
    """For an accelerator, where the host waits for each test of a loop. So a usual round is outside it."""
    count = len(mask)
    rank = jnp.cumsum(mask, dtype=jnp.int32)
    lanes = jnp.arange(count, dtype=jnp.int32)
    # The lanes that wait come first, and places past the end fill up the last round.
    turns = jnp.where(mask, rank - 1, rank[-1] + lanes - rank)
    queue = count + jnp.arange(-(-count // size) * size, dtype=jnp.int32)
    queue = queue.at[turns].set(jnp.where(mask, lanes, count + turns), unique_indices=True)

    def serve(carry: tuple[Array, Leaves]) -> tuple[Array, Leaves]:
        served, leaves = carry
        places = jax.lax.dynamic_slice_in_dim(queue, served, size)
        return served + size, _put(leaves, places, compute(jnp.minimum(places, count - 1), inputs, leaves))

    start = jnp.int32(0), others
    first = _axes.vary(start if is_rare else serve(start), mask, inputs)
    with jax.named_scope(SELDOM):
        return jax.lax.while_loop(lambda carry: in_any_lane(carry[0] < rank[-1]), serve, first)[1]


def _put(leaves: Leaves, places: Array, fresh: Leaves) -> Leaves:
    """Places past the end are dropped. All differ, or a deterministic GPU would write them one at a time."""
    pairs = zip(leaves, fresh, strict=True)
    return [leaf.at[places].set(new, mode="drop", unique_indices=True) for leaf, new in pairs]


def across_lanes(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of one lane, from a `function` of arrays with one leading axis of lanes.

    However many `vmap`s there are around it, `function` sees all their lanes along that axis.
    """

    @jax.custom_batching.custom_vmap
    def of_lanes(*arguments: Any) -> Any:
        # Outside a `jit`, its constants would be arguments, to which a batched `cond` gives an axis of lanes.
        return jax.jit(lambda *arguments: function(*arguments))(*arguments)

    @of_lanes.def_vmap
    @lenient
    def merged(size: int, batched: Any, *arguments: Any) -> Any:
        def merge(leaf: Array, is_batched: bool) -> Array:
            leaf = leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))
            return jax.lax.collapse(leaf, 0, 2)

        results = of_lanes(*jax.tree.map(merge, list(arguments), list(batched)))
        results = jax.tree.map(lambda leaf: leaf.reshape(size, -1, *leaf.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    @functools.wraps(function)
    def of_one(*arguments: Any) -> Any:
        results = of_lanes(*jax.tree.map(lambda leaf: jnp.expand_dims(leaf, 0), arguments))
        return jax.tree.map(lambda leaf: leaf[0], results)

    return of_one

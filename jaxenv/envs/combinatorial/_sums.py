"""Sums over each node's edges, which round alike on every run."""

import jax.numpy as jnp
from jax import Array, lax

_Run = tuple[Array, Array]  # the node that it ends in, and the sum of that node's values so far


def sum_by_node(values: Array, senders: Array, receivers: Array, nodes: int) -> Array:
    """For each node, the sum of the `values` of the edges that have an end there."""
    zeros = jnp.zeros_like(values, shape=nodes)
    return lax.platform_dependent(zeros, values, senders, receivers, cpu=_scattered, default=_sorted)


def _scattered(zeros: Array, values: Array, senders: Array, receivers: Array) -> Array:
    return zeros.at[senders].add(values).at[receivers].add(values)


def _sorted(zeros: Array, values: Array, senders: Array, receivers: Array) -> Array:
    """A GPU would scatter in no fixed order. This brings each node's values together, and sums the runs."""

    def joined(first: _Run, second: _Run) -> _Run:
        return second[0], jnp.where(first[0] == second[0], first[1] + second[1], second[1])

    ends, values = lax.sort_key_val(jnp.concatenate([senders, receivers]), jnp.tile(values, 2))
    _, sums = lax.associative_scan(joined, (ends, values))
    is_last = jnp.pad(ends[:-1] != ends[1:], (0, 1), constant_values=True)
    return zeros.at[jnp.where(is_last, ends, len(zeros))].set(sums, mode="drop")

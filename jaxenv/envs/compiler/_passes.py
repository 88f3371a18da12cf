"""The passes. Lanes that chose different ones share the work: one walk forwards and one backwards."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.envs.compiler import _rules
from jaxenv.envs.compiler._arrays import first_equal, put, take
from jaxenv.envs.compiler._language import (
    ARITHMETIC,
    CELLS,
    COMMUTATIVE,
    INPUT,
    LOAD,
    OUTPUT,
    STORE,
    Instruction,
    Operand,
    Program,
    copy_of,
    is_among,
    without_padding,
)
from jaxenv.ops import across_lanes, compiled_apart, select

_RULES = {
    "fold-constants": _rules.fold_constants,
    "propagate-copies": _rules.propagate_copies,
    "simplify": _rules.simplify,
    "reassociate": _rules.reassociate,
    "factor": _rules.factor,
    "reduce-strength": _rules.reduce_strength,
}
ACTIONS = (*_RULES, "forward-stores", "common-subexpressions", "dead-stores", "dead-code", "stop")
_FORWARD_STORES, _COMMON_SUBEXPRESSIONS, _DEAD_STORES, _DEAD_CODE, STOP = range(len(_RULES), len(ACTIONS))


@jax.jit
def apply(program: Program, action: Array) -> Program:
    """The program after the pass that `ACTIONS` names at `action`."""
    kind = jnp.int32(action >= _COMMON_SUBEXPRESSIONS) + jnp.int32(action >= _DEAD_STORES)
    return lax.switch(kind, (_rewrite, _share_subexpressions, _sweep), program, action)


_Words = tuple[Array, Array, Array]


class _Memory(NamedTuple):
    """What a forward walk knows that each cell holds."""

    known: Array  # int32 (lanes,): a bit for each cell
    variables: Array  # int32 (lanes,): a bit for each cell that holds a variable, not a constant
    numbers: Array  # int32 (CELLS, lanes)


@across_lanes
def _rewrite(program: Program, action: Array) -> Program:
    """Rewrites each instruction in turn, so that one pass follows a whole chain.

    Lanes go on the last axis, along which the rules are vectorised.
    """

    def visit(place: Array, carry: tuple[_Words, _Memory]) -> tuple[_Words, _Memory]:
        table, memory = carry
        words = jax.tree.map(lambda column: column[place], original)
        definitions = (
            jax.tree.map(lambda column, at=at: _in_each_lane(column, at), table) for at in words[1:]
        )
        new, memory = _rewritten(action, place, memory, words, *definitions)
        return jax.tree.map(
            lambda column, row: lax.dynamic_update_index_in_dim(column, row, place, 0), table, new
        ), memory

    original, nothing = jax.tree.map(jnp.transpose, _pack(program.code)), jnp.zeros_like(program.length)
    start = original, _Memory(nothing, nothing, jnp.broadcast_to(nothing, (CELLS, len(nothing))))
    table, _ = lax.fori_loop(np.int32(0), np.int32(len(original[0])), visit, start)
    return Program(_unpack(jax.tree.map(jnp.transpose, table)), program.length)


@compiled_apart
def _rewritten(
    action: Array, place: Array, memory: _Memory, words: _Words, at_left: _Words, at_right: _Words
) -> tuple[_Words, _Memory]:
    here = _unpack(words)
    of_left = select(here.left.is_variable, _unpack(at_left), copy_of(here.left))
    of_right = select(here.right.is_variable, _unpack(at_right), copy_of(here.right))
    forwarded, memory = _forward_stores(here, place, memory)
    new = select(action == _FORWARD_STORES, forwarded, here)
    for number, rule in enumerate(_RULES.values()):
        new = select(action == number, rule(_rules.Site(here, of_left, of_right)), new)
    return _pack(new), memory


def _forward_stores(here: Instruction, place: Array, memory: _Memory) -> tuple[Instruction, _Memory]:
    """A load from a constant address is a copy of what was last stored there, or last loaded from there."""
    cell, loads, stores = here.left.number & (CELLS - 1), here.opcode == LOAD, here.opcode == STORE
    bit = jnp.where(here.left.is_variable, 0, 1 << cell)
    held = Operand(_in_each_lane(memory.numbers, cell), memory.variables & bit != 0)
    forwards = loads & (memory.known & bit != 0)

    learnt = jnp.where(stores | (loads & ~forwards), bit, 0)
    content = select(stores, here.right, Operand(place, np.True_))
    memory = _Memory(
        jnp.where(stores & here.left.is_variable, 0, memory.known | learnt),  # which could hit any cell
        jnp.where(content.is_variable, memory.variables | learnt, memory.variables & ~learnt),
        jnp.where(learnt == 1 << np.arange(CELLS, dtype=np.int32)[:, None], content.number, memory.numbers),
    )
    return select(forwards, copy_of(held), here), memory


def _share_subexpressions(program: Program, action: Array) -> Program:
    """Arithmetic that repeats an earlier instruction, in either order if it commutes, is a copy of that."""
    opcode, left, right = program.code
    by_number = left.number > right.number
    descends = jnp.where(left.is_variable == right.is_variable, by_number, right.is_variable)
    ordered = select(
        is_among(opcode, *COMMUTATIVE) & descends, Instruction(opcode, right, left), program.code
    )
    # Lanes that chose another pass have no candidates, and so add no rounds to the search.
    candidates = is_among(opcode, *ARITHMETIC) & (action == _COMMON_SUBEXPRESSIONS)
    first = first_equal((_head(ordered), ordered.left.number, ordered.right.number), candidates)
    code = select(first < program.places, copy_of(Operand(first, np.True_)), program.code)
    return Program(code, program.length)


def _sweep(program: Program, action: Array) -> Program:
    """Removes dead code or dead stores, from the last instruction to the first."""
    capacity = len(program.places)

    def visit(carry: Any, row: tuple[Array, Instruction]) -> tuple[Any, Array]:
        (used, cells_read, kept), (place, (opcode, left, right)) = carry, row
        cells = jnp.where(left.is_variable, (1 << CELLS) - 1, 1 << (left.number & (CELLS - 1)))
        dead_code = ~used[place] & ~is_among(opcode, INPUT, OUTPUT, STORE)
        dead_store = (opcode == STORE) & (cells_read & cells == 0)
        dead = ((action == _DEAD_CODE) & dead_code) | ((action == _DEAD_STORES) & dead_store)
        keeps = (place < program.length) & ~dead

        overwritten = jnp.where((opcode == STORE) & ~left.is_variable, cells, 0)
        cells_read = jnp.where(opcode == LOAD, cells_read | cells, cells_read & ~overwritten)
        for operand in left, right:
            used = put(used, operand.number, jnp.bool_(True), keeps & operand.is_variable)
        return (used, cells_read, kept + keeps), jnp.where(keeps, kept, -1)

    nothing = jnp.zeros_like(program.length)
    start = jnp.zeros_like(program.code.left.is_variable), nothing, nothing
    (_, _, length), kept_after = lax.scan(visit, start, (program.places, program.code), reverse=True)

    new_places = length - 1 - kept_after
    old_places = put(jnp.zeros(capacity, jnp.int32), new_places, program.places, kept_after >= 0)
    opcode, *operands = _unpack(jax.tree.map(lambda column: take(column, old_places), _pack(program.code)))
    left, right = (
        Operand(jnp.where(is_variable, take(new_places, number), number), is_variable)
        for number, is_variable in operands
    )
    return without_padding(Instruction(opcode, left, right), length)


def _head(code: Instruction) -> Array:
    return code.opcode << 2 | jnp.int32(code.left.is_variable) << 1 | jnp.int32(code.right.is_variable)


def _pack(code: Instruction) -> _Words:
    """Three words in place of five, for fewer look-ups."""
    return _head(code), code.left.number, code.right.number


def _unpack(words: _Words) -> Instruction:
    head, left, right = words
    return Instruction(head >> 2, Operand(left, head & 2 != 0), Operand(right, head & 1 != 0))


def _in_each_lane(table: Array, rows: Array) -> Array:
    lanes = len(rows)
    return take(table.reshape(-1), rows * lanes + jnp.arange(lanes, dtype=jnp.int32))

"""The passes. Lanes that chose different ones share the work: one walk forwards and one backwards."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.envs.compiler import _rules
from jaxenv.envs.compiler._arrays import first_equal, put, running, running_total, take
from jaxenv.envs.compiler._language import (
    ARITHMETIC,
    CELLS,
    COMMUTATIVE,
    COPY,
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
from jaxenv.ops import across_lanes, compiled_apart, computed_once, in_any_lane, select, union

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

# An accelerator waits for the host on each round of a loop of unknown length, so these come before the loop.
# They settle all of 4,096 generated programs in 19 of 20 steps.
_USUAL_ROUNDS = 8
_BLOCK = 32


@jax.jit
def apply(program: Program, action: Array) -> Program:
    """The program after the pass that `ACTIONS` names at `action`."""
    kind = jnp.int32(action >= _COMMON_SUBEXPRESSIONS) + jnp.int32(action >= _DEAD_STORES)
    return lax.switch(kind, (_rewrite, _share_subexpressions, _sweep), program, action)


_Words = tuple[Array, Array, Array]


def _rewrite(program: Program, action: Array) -> Program:
    """Rewrites each instruction from the new forms of earlier ones, so one pass follows a whole chain."""
    table = lax.platform_dependent(_pack(program.code), action, cpu=_one_by_one, default=_together)
    return Program(_unpack(table), program.length)


@across_lanes
def _one_by_one(words: _Words, action: Array) -> _Words:
    """Lanes go on the last axis, along which the rules are vectorised."""

    def visit(place: Array, carry: tuple[_Words, Array]) -> tuple[_Words, Array]:
        table, last_accesses = carry
        here = jax.tree.map(lambda column: column[place], words)
        previous = _in_each_lane(last_accesses, here[1] & (CELLS - 1))
        sources = _sources(here, action, previous)
        at_left, at_right = (tuple(_in_each_lane(column, at) for column in table) for at in sources)
        new = _rewritten(action, here, previous, at_left, at_right)
        table = jax.tree.map(lambda old, row: lax.dynamic_update_index_in_dim(old, row, place, 0), table, new)
        return table, jnp.where(_accesses(here), place, last_accesses)

    words = jax.tree.map(jnp.transpose, words)
    start = words, jnp.broadcast_to(jnp.full_like(words[0][0], -1), (CELLS, len(action)))
    table, _ = lax.fori_loop(np.int32(0), np.int32(len(words[0])), visit, start)
    return jax.tree.map(jnp.transpose, table)


def _together(words: _Words, action: Array) -> _Words:
    """Rewrites all instructions at once, from their sources as the last round left them, until none changes.

    That takes a round for each link of the longest chain of rewrites, and not one for each instruction.
    """
    places = jnp.arange(len(words[0]), dtype=jnp.int32)
    last_accesses = lax.cummax(jnp.where(_accesses(words), places, -1), axis=1)
    previous = jnp.where(places > 0, last_accesses[words[1] & (CELLS - 1), places - 1], -1)
    sources = _sources(words, action, previous)

    def one_round(carry: tuple[_Words, Array]) -> tuple[_Words, Array]:
        at_left, at_right = (tuple(take(column, at) for column in carry[0]) for at in sources)
        table = _rewritten(action, words, previous, at_left, at_right)
        return table, union(map(jnp.not_equal, table, carry[0]))

    start = words, jnp.ones_like(words[0], bool)
    start = lax.fori_loop(0, _USUAL_ROUNDS, lambda _, carry: one_round(carry), start, unroll=2)
    return lax.while_loop(lambda carry: in_any_lane(carry[1].any()), one_round, start)[0]


def _sources(words: _Words, action: Array, previous: Array) -> tuple[Array, Array]:
    """The places of the two instructions that a rewrite looks at."""
    return jnp.where(action == _FORWARD_STORES, previous, words[1]), words[2]


@compiled_apart
def _rewritten(action: Array, words: _Words, previous: Array, at_left: _Words, at_right: _Words) -> _Words:
    """`previous` is the place of the last access to the cell that the left operand names, or -1."""
    here = _unpack(words)
    of_left = select(here.left.is_variable, _unpack(at_left), copy_of(here.left))
    of_right = select(here.right.is_variable, _unpack(at_right), copy_of(here.right))
    new = select(action == _FORWARD_STORES, _forward_stores(here, previous, _unpack(at_left)), here)
    for number, rule in enumerate(_RULES.values()):
        new = select(action == number, rule(_rules.Site(here, of_left, of_right)), new)
    return _pack(new)


def _forward_stores(here: Instruction, place: Array, access: Instruction) -> Instruction:
    """A load from a constant address is a copy of what was last stored there, or last loaded from there.

    `access`, at `place`, is the previous one to its cell. If that was a load, it may be a copy by now.
    """
    stores = access.opcode == STORE
    is_known = (place >= 0) & ~(stores & access.left.is_variable)
    held = select(stores, access.right, select(access.opcode == COPY, access.left, Operand(place, np.True_)))
    return select((here.opcode == LOAD) & ~here.left.is_variable & is_known, copy_of(held), here)


def _accesses(words: _Words) -> Array:
    """With the cells on a new first axis, whether it is a store that could hit each, or a load that must."""
    opcode, address, _ = _unpack(words)
    cells = jnp.where((opcode == STORE) | ((opcode == LOAD) & ~address.is_variable), _cells(address), 0)
    return cells & 1 << jnp.arange(CELLS, dtype=jnp.int32)[:, None] != 0


def _cells(address: Operand) -> Array:
    """A bit for each cell that it may name."""
    return jnp.where(address.is_variable, (1 << CELLS) - 1, 1 << (address.number & (CELLS - 1)))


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
    """Removes dead code or dead stores."""
    dead = ((action == _DEAD_CODE) & ~_is_needed(program)) | (
        (action == _DEAD_STORES) & _is_dead_store(program)
    )
    keeps = program.mask & ~dead
    kept = running_total(keeps)
    new_places, length = kept - 1, kept[-1]
    old_places = put(jnp.zeros_like(kept), new_places, program.places, keeps)
    opcode, *operands = _unpack(jax.tree.map(lambda column: take(column, old_places), _pack(program.code)))
    left, right = (
        Operand(jnp.where(is_variable, take(new_places, number), number), is_variable)
        for number, is_variable in operands
    )
    return without_padding(Instruction(opcode, left, right), length)


def _is_needed(program: Program) -> Array:
    """Whether each instruction is an input, an output or a store, or leads to one.

    It walks backwards a block at a time. Within a block the needed instructions are the bits of one word.
    """
    bits = jnp.uint32(1) << jnp.arange(_BLOCK, dtype=jnp.uint32)

    def visit(needed: Array, block: tuple[Array, tuple[Operand, Operand]]) -> tuple[Array, Array]:
        places, operands = block
        needs = jnp.where(take(needed, places), bits, 0)  # one that later blocks need has its own bit
        for number, is_variable in operands:
            needs |= jnp.where(is_variable & (number >= places[0]), 1 << jnp.uint32(number - places[0]), 0)
        word = lax.scan(spread, jnp.zeros_like(needs[0]), (bits, needs), reverse=True, unroll=True)[0]
        is_needed = computed_once(word) & bits != 0
        for number, is_variable in operands:
            needed = put(needed, number, jnp.bool_(True), is_needed & is_variable)
        return needed, is_needed

    def spread(word: Array, row: tuple[Array, Array]) -> tuple[Array, None]:
        bit, needs = row
        return jnp.where((word | needs) & bit != 0, word | needs, word), None

    def in_blocks(column: Array) -> Array:
        return jnp.pad(column, (0, -len(column) % _BLOCK)).reshape(-1, _BLOCK)

    opcode, *operands = program.code
    blocks = jax.tree.map(in_blocks, (program.places, tuple(operands)))
    _, is_needed = lax.scan(visit, is_among(opcode, INPUT, OUTPUT, STORE), blocks, reverse=True)
    return is_needed.reshape(-1)[: len(opcode)]


def _is_dead_store(program: Program) -> Array:
    """Whether each instruction is a store that no later load can read."""
    opcode, address, _ = program.code
    cells, stores = _cells(address), opcode == STORE

    # A stretch of code has a bit for each cell whose old content it may read, then for each it overwrites.
    def joined(later: Array, earlier: Array) -> Array:
        return earlier | later & ~(earlier >> CELLS)

    effects = jnp.where(opcode == LOAD, cells, jnp.where(stores & ~address.is_variable, cells << CELLS, 0))
    of_the_rest = running(joined, jnp.pad(effects[1:], (0, 1)), reverse=True)
    return stores & (of_the_rest & cells == 0)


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

"""The passes that rewrite one instruction at a time, given the instructions that define its operands."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxenv.envs.compiler._language import (
    ADD,
    AND,
    ARITHMETIC,
    COMMUTATIVE,
    COPY,
    DIV,
    MUL,
    OR,
    SHL,
    SHR,
    SUB,
    UDIV,
    UREM,
    XOR,
    Instruction,
    Operand,
    combine,
    constant,
    copy_of,
    evaluate,
    instruction,
    is_among,
    is_power_of_two,
)
from jaxenv.ops import select


class Site(NamedTuple):
    """An instruction, and the definitions of its operands as this pass left them. A constant's is a copy."""

    here: Instruction
    of_left: Instruction
    of_right: Instruction


def fold_constants(site: Site) -> Instruction:
    """2 + 3 is 5, also where the 2 and the 3 are copies of constants."""
    here, of_left, of_right = site
    folds = is_among(here.opcode, *ARITHMETIC) & _is_known(of_left) & _is_known(of_right)
    result = evaluate(here.opcode, of_left.left.number, of_right.left.number)
    copies_known = (here.opcode == COPY) & _is_known(of_left)
    return select(folds, copy_of(constant(result)), select(copies_known, of_left, here))


def propagate_copies(site: Site) -> Instruction:
    """An operand that is a copy becomes what was copied."""
    here, of_left, of_right = site
    left = select(of_left.opcode == COPY, of_left.left, here.left)
    right = select(of_right.opcode == COPY, of_right.left, here.right)
    return Instruction(here.opcode, left, right)


def simplify(site: Site) -> Instruction:
    """x * 1 is x, x - x is 0, (x + y) - y is x, and so on."""
    opcode, x, y = _constant_last(site.here)
    same = x.equals(y)
    is_x = (
        (y.is_constant(0) & is_among(opcode, ADD, SUB, OR, XOR, UREM))
        | (y.is_constant(1) & is_among(opcode, MUL, DIV, UDIV))
        | (y.is_constant(-1) & (opcode == AND))
        | (~y.is_variable & (y.number & 31 == 0) & is_among(opcode, SHL, SHR))
        | (same & is_among(opcode, AND, OR))
    )
    is_zero = (
        (y.is_constant(0) & is_among(opcode, MUL, AND, DIV, UDIV))
        | (y.is_constant(1) & (opcode == UREM))
        | (x.is_constant(0) & is_among(opcode, DIV, UDIV, UREM, SHL, SHR))
        | (same & is_among(opcode, SUB, XOR, UREM))
    )
    is_y = y.is_constant(-1) & (opcode == OR)
    left_cancels, left_rest = _cancel(opcode, site.of_left, site.here.right)
    right_cancels, right_rest = _cancel(opcode, site.of_right, site.here.left)
    right_cancels &= opcode != SUB

    result = select(left_cancels, left_rest, right_rest)
    result = select(is_x, x, select(is_y, y, select(is_zero, constant(0), result)))
    return select(is_x | is_y | is_zero | left_cancels | right_cancels, copy_of(result), site.here)


def reassociate(site: Site) -> Instruction:
    """(x + 2) + 3 is x + 5, and likewise for mul, and, or and xor."""
    outer = _constant_last(_as_sum(site.here))
    inner = _constant_last(_as_sum(select(site.here.left.is_variable, site.of_left, site.of_right)))
    joins = is_among(outer.opcode, *COMMUTATIVE) & (inner.opcode == outer.opcode)
    joins &= outer.left.is_variable & ~outer.right.is_variable & ~inner.right.is_variable
    joined = constant(combine(outer.opcode, inner.right.number, outer.right.number))
    return select(joins, Instruction(outer.opcode, inner.left, joined), site.here)


def factor(site: Site) -> Instruction:
    """x * 3 + x * 4 is x * 7, and x * 3 - x is x * 2. It costs more if the products are needed elsewhere."""
    here = site.here
    left, right = _constant_last(site.of_left), _constant_last(site.of_right)
    left_scales, right_scales = ((side.opcode == MUL) & ~side.right.is_variable for side in (left, right))
    both = left_scales & right_scales & left.left.equals(right.left)
    from_left = both | (left_scales & left.left.equals(here.right))
    from_right = both | (right_scales & right.left.equals(here.left))
    a, b = jnp.where(from_left, left.right.number, 1), jnp.where(from_right, right.right.number, 1)
    multiple = constant(jnp.where(here.opcode == ADD, a + b, a - b))
    product = instruction(MUL, select(from_left, left.left, right.left), multiple)
    return select(is_among(here.opcode, ADD, SUB) & (from_left | from_right), product, here)


def reduce_strength(site: Site) -> Instruction:
    """x * 8 is x << 3, unsigned x / 8 is x >> 3, its remainder is x & 7, and x * -1 and x / -1 are 0 - x."""
    opcode, x, y = _constant_last(site.here)
    shift = instruction(jnp.where(opcode == MUL, jnp.int32(SHL), SHR), x, constant(31 - lax.clz(y.number)))
    cheaper = select(opcode == UREM, instruction(AND, x, constant(y.number - 1)), shift)
    by_power = is_among(opcode, MUL, UDIV, UREM) & ~y.is_variable & is_power_of_two(y.number)
    negates = is_among(opcode, MUL, DIV) & y.is_constant(-1)
    return select(by_power, cheaper, select(negates, instruction(SUB, constant(0), x), site.here))


def _is_known(definition: Instruction) -> Array:
    return (definition.opcode == COPY) & ~definition.left.is_variable


def _constant_last(given: Instruction) -> Instruction:
    opcode, left, right = given
    swaps = is_among(opcode, *COMMUTATIVE) & ~left.is_variable & right.is_variable
    return Instruction(opcode, select(swaps, right, left), select(swaps, left, right))


def _as_sum(given: Instruction) -> Instruction:
    """x - 2 as x + -2."""
    opcode, left, right = given
    return select(
        (opcode == SUB) & ~right.is_variable, instruction(ADD, left, constant(-right.number)), given
    )


def _cancel(opcode: Array, inner: Instruction, y: Operand) -> tuple[Array, Operand]:
    """Whether applying `opcode` with `y` undoes what `inner` did with `y`, and the operand that remains."""
    undoes_either = ((opcode == SUB) & (inner.opcode == ADD)) | ((opcode == XOR) & (inner.opcode == XOR))
    undoes_right = (undoes_either | ((opcode == ADD) & (inner.opcode == SUB))) & inner.right.equals(y)
    undoes_left = undoes_either & inner.left.equals(y)
    return undoes_left | undoes_right, select(undoes_right, inner.left, inner.right)

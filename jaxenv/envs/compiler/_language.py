"""The language: one basic block in SSA form, on 32-bit words that wrap around."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

MOST_INSTRUCTIONS = 1024
CELLS = 8  # of memory; an address is taken modulo this


class _Definition(NamedTuple):
    operands: int
    has_result: bool
    cost: int


# Input is first, so that padding of zeros costs nothing and reads nothing.
DEFINITIONS = {
    "input": _Definition(0, True, 0),
    "output": _Definition(1, False, 0),
    "copy": _Definition(1, True, 1),
    "add": _Definition(2, True, 1),
    "sub": _Definition(2, True, 1),
    "mul": _Definition(2, True, 3),
    "div": _Definition(2, True, 8),
    "udiv": _Definition(2, True, 8),
    "urem": _Definition(2, True, 8),
    "and": _Definition(2, True, 1),
    "or": _Definition(2, True, 1),
    "xor": _Definition(2, True, 1),
    "shl": _Definition(2, True, 1),
    "shr": _Definition(2, True, 1),
    "load": _Definition(1, True, 4),
    "store": _Definition(2, False, 4),
}
OPCODES = tuple(DEFINITIONS)
INPUT, OUTPUT, COPY, ADD, SUB, MUL, DIV, UDIV, UREM, AND, OR, XOR, SHL, SHR, LOAD, STORE = range(len(OPCODES))
ARITHMETIC = (ADD, SUB, MUL, DIV, UDIV, UREM, AND, OR, XOR, SHL, SHR)
COMMUTATIVE = (ADD, MUL, AND, OR, XOR)  # and associative


class Operand(NamedTuple):
    """A constant or an earlier result. One that its opcode does not take is the constant 0."""

    number: Any  # int32: the constant, or the place of the instruction whose result this is
    is_variable: Any  # bool

    def equals(self, other: "Operand") -> Any:
        return (self.number == other.number) & (self.is_variable == other.is_variable)

    def is_constant(self, number: int) -> Any:
        return (self.number == number) & ~self.is_variable


class Instruction(NamedTuple):
    """One instruction, or with a leading axis many."""

    opcode: Any  # int32
    left: Operand
    right: Operand


class Program(NamedTuple):
    code: Instruction  # (capacity,): zeros from `length` on
    length: Any  # int32 ()

    @property
    def places(self) -> Array:
        return jnp.arange(len(self.code.opcode), dtype=jnp.int32)

    @property
    def mask(self) -> Array:
        return self.places < self.length


def constant(number: Any) -> Operand:
    return Operand(np.int32(number) if isinstance(number, int) else number, np.False_)


def instruction(opcode: Any, left: Operand, right: Operand) -> Instruction:
    return Instruction(np.int32(opcode) if isinstance(opcode, int) else opcode, left, right)


def copy_of(operand: Operand) -> Instruction:
    return instruction(COPY, operand, constant(0))


def without_padding(code: Instruction, length: Array) -> Program:
    """The first `length` instructions, and zeros after them."""
    mask = Program(code, length).mask
    return Program(jax.tree.map(lambda field: jnp.where(mask, field, field.dtype.type(0)), code), length)


def is_among(opcode: Array, *opcodes: int) -> Array:
    return (np.int32(sum(1 << member for member in opcodes)) >> opcode) & 1 == 1


def has_result(opcode: Array) -> Array:
    return is_among(opcode, *(op for op, known in enumerate(DEFINITIONS.values()) if known.has_result))


def has_operand(opcode: Array, position: int) -> Array:
    takers = (op for op, known in enumerate(DEFINITIONS.values()) if known.operands > position)
    return is_among(opcode, *takers)


def cost_of(opcode: Array) -> Array:
    # Four bits for each opcode, since shifting is vectorised and looking up is not.
    digits = sum(known.cost << 4 * op for op, known in enumerate(DEFINITIONS.values()))
    word = jnp.where(opcode < 8, np.uint32(digits & 0xFFFFFFFF), np.uint32(digits >> 32))
    return (word >> (4 * (opcode & 7)).astype(jnp.uint32) & 15).astype(jnp.int32)


@jax.jit
def total_cost(program: Program) -> Array:
    return cost_of(program.code.opcode).sum(dtype=jnp.int32)


def is_power_of_two(number: Array) -> Array:
    """As an unsigned word, so the least int32 is one."""
    return (number != 0) & (number & (number - 1) == 0)


def combine(opcode: Array, a: Array, b: Array) -> Array:
    """The result of a commutative opcode."""
    bitwise = jnp.where(opcode == AND, a & b, jnp.where(opcode == OR, a | b, a ^ b))
    return jnp.where(opcode == ADD, a + b, jnp.where(opcode == MUL, a * b, bitwise))


def evaluate(opcode: Array, a: Array, b: Array) -> Array:
    """The result of an arithmetic opcode."""
    # One unsigned division serves all three that divide.
    signed = opcode == DIV
    dividend, divisor = (jnp.where(signed, jnp.abs(x), x).astype(jnp.uint32) for x in (a, b))
    quotient = jnp.where(b == 0, 0, lax.div(dividend, jnp.maximum(divisor, 1)).astype(jnp.int32))
    results = {
        SUB: a - b,
        DIV: jnp.where(a ^ b < 0, -quotient, quotient),
        UDIV: quotient,
        UREM: a - quotient * b,
        SHL: a << (b & 31),
        SHR: lax.shift_right_logical(a, b & 31),
    }
    result = combine(opcode, a, b)
    for candidate, value in results.items():
        result = jnp.where(opcode == candidate, value, result)
    return result

"""What an agent can see of a program: a graph, counts of opcodes, or the instructions."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv.envs.compiler._arrays import first_equal, put, running_total, take
from jaxenv.envs.compiler._language import OPCODES, Operand, Program, has_operand, has_result, is_power_of_two

_TYPES = ("instruction", "variable", "constant")
_CONSTANTS = ("none", "zero", "one", "power-of-two", "other")
_OPERANDS = (*_CONSTANTS, "variable")


@functools.cache
def graph_space(capacity: int) -> spaces.Graph:
    """An instruction brings at most 4 nodes and 4 edges. The output that every program has brings 2."""
    nodes = spaces.Dict(
        type=spaces.NamedDiscrete(_TYPES),
        opcode=spaces.NamedDiscrete((*OPCODES, "none")),
        constant=spaces.NamedDiscrete(_CONSTANTS),
    )
    edges = spaces.Dict(flow=spaces.NamedDiscrete(("control", "data")), position=spaces.Discrete(2))
    return spaces.Graph(nodes, edges, max_nodes=4 * capacity - 2, max_edges=4 * capacity - 3)


@jax.jit
def graph(program: Program) -> spaces.GraphValue:
    """The nodes are instructions, variables and constants. The edges are control, results and operands."""
    (opcode, left, right), length, places = program.code, program.length, program.places
    space = graph_space(len(places))

    defines = has_result(opcode) & program.mask
    variables = running_total(defines)
    variable_nodes, first_constant = length + variables - 1, length + variables[-1]

    # Each instruction has two slots for operands.
    def in_slots(of_left: Array, of_right: Array) -> Array:
        return jnp.stack([of_left, of_right], axis=-1).reshape(-1)

    slots = jnp.arange(2 * len(places), dtype=jnp.int32)
    number, is_variable = in_slots(left.number, right.number), in_slots(left.is_variable, right.is_variable)
    is_used = in_slots(has_operand(opcode, 0), has_operand(opcode, 1))
    is_constant = is_used & ~is_variable
    first_use = first_equal((number,), is_constant)
    is_new = is_constant & (first_use == slots)
    constant_nodes = first_constant + running_total(is_new) - 1
    sources = jnp.where(is_variable, take(variable_nodes, number), take(constant_nodes, first_use))
    operand_edges = first_constant - 2 + running_total(is_used)
    num_nodes, num_edges = constant_nodes[-1] + 1, operand_edges[-1] + 1

    node = jnp.arange(space.max_nodes, dtype=jnp.int32)
    nodes = {
        "type": jnp.where(node < num_nodes, jnp.int32(node >= length) + (node >= first_constant), 0),
        "opcode": jnp.where(
            (node >= length) & (node < num_nodes), len(OPCODES), jnp.pad(opcode, (0, len(node) - len(opcode)))
        ),
        "constant": put(jnp.zeros_like(node), constant_nodes, _constant_kind(number), is_new),
    }

    # Edge i - 1 leads to node i, for every instruction but the first and for every variable.
    edge = node[: space.max_edges]
    packed = put(jnp.where(edge < length - 1, edge, 0), variable_nodes - 1, places, defines)
    packed = put(packed, operand_edges, slots << 16 | sources, is_used)  # one scatter in place of two
    senders, slot = packed & 0xFFFF, packed >> 16
    receivers = jnp.where(edge < first_constant - 1, edge + 1, slot >> 1)
    edges = {"flow": jnp.int32((edge >= length - 1) & (edge < num_edges)), "position": slot & 1}
    return spaces.GraphValue(nodes, edges, senders, receivers, num_nodes, num_edges)


@functools.cache
def counts_space(capacity: int) -> spaces.Box:
    return spaces.Box(0, capacity, (len(OPCODES),), np.int32)


@jax.jit
def counts(program: Program) -> Array:
    opcodes = np.arange(len(OPCODES), dtype=np.int32)
    return (jnp.where(program.mask, program.code.opcode, -1)[:, None] == opcodes).sum(0, dtype=jnp.int32)


@functools.cache
def sequence_space(capacity: int) -> spaces.Sequence:
    operand = spaces.Dict(kind=spaces.NamedDiscrete(_OPERANDS), bits=spaces.MultiBinary(32))
    element = spaces.Dict(opcode=spaces.NamedDiscrete(OPCODES), left=operand, right=operand)
    return spaces.Sequence(element, capacity, min_length=1)


@jax.jit
def sequence(program: Program) -> spaces.SequenceValue:
    """Numbers are given as bits, lowest first, which are exact and which a network can take as they are."""
    opcode, left, right = program.code

    def described(operand: Operand, position: int) -> dict[str, Array]:
        kind = jnp.where(operand.is_variable, _OPERANDS.index("variable"), _constant_kind(operand.number))
        bits = operand.number[:, None] >> np.arange(32, dtype=np.int32) & 1
        return {"kind": jnp.where(has_operand(opcode, position), kind, 0), "bits": bits.astype(jnp.int8)}

    values = {"opcode": opcode, "left": described(left, 0), "right": described(right, 1)}
    return spaces.SequenceValue(values, program.length)


def _constant_kind(number: Array) -> Array:
    """The place in `_CONSTANTS`."""
    return jnp.where((number == 0) | (number == 1), 1 + number, 4 - jnp.int32(is_power_of_two(number)))

"""Straight-line programs on scalars: listing one, differentiating it, and cutting it into kernels."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import lax

from jaxenv.ops._fastmath import cos, sin
from jaxenv.physics.rigid._scalars import Number, Scalar, is_zero, power, where


class Operation(NamedTuple):
    kinds: str  # of the operands and then of the result: f for a float, b for a flag, u for a word
    compute: Callable[..., Any]
    # From a tangent, the result and the operands: the tangent times the derivative by each operand.
    chain: Callable[..., tuple[Number, ...]] | None = None


OPERATIONS = {
    "add": Operation("fff", lax.add, lambda t, y, a, b: (t, t)),
    "subtract": Operation("fff", lax.sub, lambda t, y, a, b: (t, -t)),
    "multiply": Operation("fff", lax.mul, lambda t, y, a, b: (t * b, t * a)),
    "divide": Operation("fff", lax.div, lambda t, y, a, b: (t / b, -t * (y / b))),
    "negate": Operation("ff", lax.neg, lambda t, y, a: (-t,)),
    "abs": Operation("ff", lax.abs, lambda t, y, a: (where(a < 0, -t, t),)),
    "sqrt": Operation("ff", lax.sqrt, lambda t, y, a: (t * (0.5 / y),)),
    "sin": Operation("ff", sin, lambda t, y, a: (t * Scalar("cos", a),)),
    "cos": Operation("ff", cos, lambda t, y, a: (-t * Scalar("sin", a),)),
    "power": Operation("fff", lax.pow, lambda t, y, a, b: (t * (b * power(a, b - 1)), 0.0)),
    "where": Operation("bfff", lax.select, lambda t, y, c, a, b: (0.0, where(c, t, 0.0), where(c, 0.0, t))),
    "less": Operation("ffb", lax.lt),
    "and": Operation("uuu", lax.bitwise_and),
    "or": Operation("uuu", lax.bitwise_or),
    "xor": Operation("uuu", lax.bitwise_xor),
    "any": Operation("ub", lambda word: lax.ne(word, np.uint32(0))),
    "first": Operation("uu", lambda word: lax.bitwise_and(word, lax.neg(word))),
    "where_word": Operation("buuu", lax.select),
}


class Step(NamedTuple):
    operation: str  # one of OPERATIONS, or "given" or "constant"
    kind: str
    operands: tuple[int, ...] = ()  # earlier steps
    value: Any = None  # of a constant


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Program:
    steps: list[Step]
    inputs: list[int]
    outputs: list[int]

    def __repr__(self) -> str:
        return f"Program({len(self.steps)} steps)"


def ancestry(results: Iterable[Scalar], ends: Iterable[Scalar] = ()) -> list[Scalar]:
    """All that leads to `results`, back as far as `ends`, in the order in which it was written."""
    found: dict[int, Scalar] = {}
    waiting, last = list(results), {end.serial for end in ends}
    while waiting:
        if isinstance(scalar := waiting.pop(), Scalar) and scalar.serial not in found:
            found[scalar.serial] = scalar
            if scalar.serial not in last:
                waiting += scalar.operands
    return [found[serial] for serial in sorted(found)]


def listed(
    results: Sequence[Scalar], signed_results: bool
) -> tuple[list[Step], dict[int, Any], list[tuple[int, bool]]]:
    """The steps to `results`, the given ones' arrays, and each result's step and whether to negate that.

    What is computed twice, or twice but for its sign, is listed once. Without `signed_results`,
    no result is left to negate.
    """
    places: dict[Step, int] = {}
    arrays: dict[int, Any] = {}
    known: dict[int, tuple[int, bool]] = {}

    def place(*step: Any) -> int:
        return places.setdefault(Step(*step), len(places))

    def signed(operand: Number, kind: str) -> tuple[int, bool]:
        if isinstance(operand, Scalar):
            return known[operand.serial]
        return place("constant", kind, (), abs(operand) if kind == "f" else operand), bool(operand < 0)

    def add(scalar: Scalar) -> tuple[int, bool]:
        name = scalar.operation
        if name == "given":
            (array,) = scalar.operands
            arrays[index := place(name, np.dtype(array.dtype).kind, (), id(array))] = array
            return index, False
        kinds = OPERATIONS[name].kinds
        operands = list(map(signed, scalar.operands, kinds))
        if name == "negate":
            return operands[0][0], not operands[0][1]
        if name in ("add", "multiply", "divide"):
            (a, minus_a), (b, minus_b) = operands if name == "divide" else sorted(operands)
            if name == "add":
                return place(name if minus_a == minus_b else "subtract", "f", (a, b)), minus_a
            return place(name, "f", (a, b)), minus_a != minus_b
        plain = tuple(place("negate", "f", (index,)) if minus else index for index, minus in operands)
        return place(name, kinds[-1], plain), False

    for scalar in ancestry(results):
        known[scalar.serial] = add(scalar)
    found = [known[result.serial] for result in results]
    if not signed_results:
        found = [(place("negate", "f", (index,)) if minus else index, False) for index, minus in found]
    return list(places), arrays, found


def _replayed(program: Program, inputs: Sequence[Number]) -> list[Number]:
    values: list[Number] = [step.value for step in program.steps]
    for index, value in zip(program.inputs, inputs, strict=True):
        values[index] = value
    for index, step in enumerate(program.steps):
        if operands := [values[operand] for operand in step.operands]:
            is_difference = step.operation == "subtract"
            values[index] = operands[0] - operands[1] if is_difference else Scalar(step.operation, *operands)
    return values


def _chained(step: Step, index: int, values: list[Number], tangent: Number) -> tuple[Number, ...]:
    chain = OPERATIONS[step.operation].chain
    if chain is None or is_zero(tangent):
        return (0.0,) * len(step.operands)
    return chain(tangent, values[index], *(values[operand] for operand in step.operands))


def pushed_forward(program: Program, inputs: Sequence[Number], tangents: Sequence[Number]) -> list[Number]:
    """The outputs' tangents."""
    values, found = _replayed(program, inputs), dict(zip(program.inputs, tangents, strict=True))
    for index, step in enumerate(program.steps):
        if step.operands:
            found[index] = sum(
                _chained(step, index, values, found.get(operand, 0.0))[position]
                for position, operand in enumerate(step.operands)
            )
    return [found[index] for index in program.outputs]


def pulled_back(program: Program, inputs: Sequence[Number], cotangents: Sequence[Number]) -> list[Number]:
    """The inputs' cotangents."""
    values, found = _replayed(program, inputs), dict(zip(program.outputs, cotangents, strict=True))
    for index, step in reversed(list(enumerate(program.steps))):
        if step.operands:
            parts = _chained(step, index, values, found.get(index, 0.0))
            for operand, part in zip(step.operands, parts, strict=True):
                found[operand] = found.get(operand, 0.0) + part
    return [found.get(index, 0.0) for index in program.inputs]


class Kernel(NamedTuple):
    reads: list[int]
    computes: list[int]
    writes: list[int]


def kernels(program: Program, width: int, length: int) -> list[Kernel]:
    """The program in pieces of up to `length` steps, which each read and write up to `width` values.

    Compiling and running both cost mostly for the values that go through memory, so the order of steps with
    the fewest of those is taken.
    """
    steps = program.steps
    needs = [{o for o in step.operands if steps[o].operation != "constant"} for step in steps]
    users: list[list[int]] = [[] for _ in steps]
    for index, operands in enumerate(needs):
        for operand in operands:
            users[operand].append(index)
    kept = set(program.outputs)

    def cut(order: Iterable[int]) -> Iterator[Kernel]:
        left = [index for index in order if steps[index].operands]
        while left:
            computes = _cheapest_start(left, needs, users, kept, width, length)
            inside = set(computes)
            reads = sorted({operand for index in computes for operand in needs[index]} - inside)
            writes = [index for index in computes if index in kept or not inside.issuperset(users[index])]
            yield Kernel(reads, computes, writes)
            left = left[len(computes) :]

    choices = (list(cut(order)) for order in _orders(program, needs, users))
    return min(choices, key=lambda pieces: sum(max(len(each.reads), len(each.writes)) for each in pieces))


def _orders(program: Program, needs: list[set[int]], users: list[list[int]]) -> Iterator[Iterable[int]]:
    """As written, which is stage by stage; and two orders that go joint by joint through all the stages."""
    written = range(len(needs))
    yield written
    # For each step, when the last of the inputs that lead to it is first read.
    ready: list[int] = []
    for operands, readers in zip(needs, users, strict=True):
        ready.append(max((ready[operand] for operand in operands), default=min(readers, default=0)))
    yield sorted(written, key=ready.__getitem__)
    # And which output, in that order, is the first to need it.
    due = {index: (ready[index], index) for index in program.outputs}
    for index in reversed(written):
        due[index] = min((due[each] for each in (index, *users[index]) if each in due), default=(0, 0))
    yield sorted(written, key=due.__getitem__)


def _cheapest_start(
    order: list[int],
    needs: list[set[int]],
    users: list[list[int]],
    kept: set[int],
    width: int,
    length: int,
) -> list[int]:
    """As many of the steps as give the most arithmetic for each value that goes through memory."""
    taken: list[int] = []
    reads: set[int] = set()
    unserved: dict[int, int] = {}  # for each step taken, its users that are not
    writes, best = 0, (0.0, 0)
    for index in order:
        for operand in needs[index]:
            if operand in unserved:
                unserved[operand] -= 1
                writes -= not unserved[operand]
            else:
                reads.add(operand)
        unserved[index] = len(users[index]) + (index in kept)
        writes += 1
        taken.append(index)
        if len(reads) > width or len(taken) > length:
            break
        if writes <= width:
            best = max(best, (len(taken) / (max(len(reads), writes) + width / 4), len(taken)))
    else:
        if writes <= width:
            return taken
    return taken[: best[1]]

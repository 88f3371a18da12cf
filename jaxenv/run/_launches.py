"""What a compiled GPU program asks of the host, read from its HLO."""

import re
from typing import NamedTuple

from jaxenv.ops._sparse import SELDOM
from jaxenv.wrappers._opponent import REPLIES

_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", re.DOTALL | re.MULTILINE)
_OPCODE = re.compile(r" = .*? ([a-z][a-z-]*)\(")
# These only name or order values.
_WITHOUT_A_KERNEL = frozenset(
    {"add-dependency", "after-all", "bitcast", "constant", "get-tuple-element", "opt-barrier"}
    | {"parameter", "tuple", "async-done", "copy-done"}
)


class Launches(NamedTuple):
    """The counts that bound a small step on a GPU. They come from the compiler, and are not times.

    A wait is a loop of unknown length, a branch or a callback: the host stops until the device has caught up.
    Such a loop is counted as if it went round once, and a call of a library as one kernel.
    """

    kernels: int = 0
    waits: int = 0  # other than these two kinds:
    sparse_waits: int = 0  # for whether a sparse reset has more to draw, whose kernels are left out
    reply_waits: int = 0  # for whether an opponent has more moves to make


class Program:
    """The text of a compiled program."""

    def __init__(self, text: str) -> None:
        found = list(_COMPUTATION.finditer(text))
        self._lines = {match[2]: match[3].splitlines() for match in found}
        self._entry = next(match[2] for match in found if match[1])

    def in_all(self) -> Launches:
        return self._of(self._entry)

    def in_one_pass(self, trips: int) -> Launches:
        """Of the body of the loop with this many `trips`."""
        loops = [line for lines in self._lines.values() for line in lines if _trips(line) == trips]
        return max(self._of(_callee("body", line)) for line in loops)

    def _of(self, computation: str) -> Launches:
        return _total(*map(self._of_instruction, self._lines[computation]))

    def _of_instruction(self, line: str) -> Launches:
        opcode = _first(_OPCODE, line)
        if opcode == "while":
            return self._of_loop(line)
        if opcode == "conditional" and re.search(rf'{SELDOM}\)*/cond"', line):
            return Launches(sparse_waits=1)
        if opcode == "conditional":
            listed = _first(r"((?:true|branch)_computations?=.*?)(?:, metadata|$)", line)
            branches = [self._of(name) for name in re.findall(r"%([^\s,}]+)", listed) if name in self._lines]
            return _total(Launches(*map(max, zip(*branches, strict=True))), Launches(waits=1))
        if opcode == "call":
            return self._of(_callee("to_apply", line))
        if opcode == "custom-call" and "callback" in _first(r'custom_call_target="(.*?)"', line):
            return Launches(waits=1)
        return Launches(kernels=int(opcode not in _WITHOUT_A_KERNEL))

    def _of_loop(self, line: str) -> Launches:
        body, test = self._of(_callee("body", line)), self._of(_callee("condition", line))
        if (trips := _trips(line)) is not None:  # the host counts these itself, and never runs the test
            return Launches(*(trips * count for count in body))
        if re.search(rf'{SELDOM}\)*/while"', line):
            return _total(test, Launches(sparse_waits=1))
        is_reply = re.search(rf'{REPLIES}\)*/while"', line)
        return _total(body, test, Launches(reply_waits=1) if is_reply else Launches(waits=1))


def _total(*parts: Launches) -> Launches:
    return Launches(*map(sum, zip(*parts, strict=True)))


def _trips(line: str) -> int | None:
    match = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
    return int(match[1]) if match else None


def _callee(role: str, line: str) -> str:
    return _first(rf"\b{role}=%([^\s,]+)", line)


def _first(pattern: str | re.Pattern[str], line: str) -> str:
    if match := re.search(pattern, line):
        return match[1]
    raise NotImplementedError(f"cannot read this version of XLA's programs, at: {line.strip()[:200]}")

"""Reading a given position on the host, as sets of cells, to check it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jaxenv.ops import Grid
from jaxenv.validate import require


def cells_of(words: Iterable[Any]) -> set[int]:
    bits = sum(int(word) << 32 * index for index, word in enumerate(words))
    return {cell for cell in range(bits.bit_length()) if bits >> cell & 1}


def pieces_of(state: Any, grid: Grid) -> tuple[set[int], set[int]]:
    """The cells of `state.mover` and of `state.waiter`, which must be distinct and on the board."""
    mover, waiter, count = cells_of(state.mover.words), cells_of(state.waiter.words), grid.rows * grid.columns
    require(max(mover | waiter, default=0) < count, f"the pieces must lie in the cells from 0 to {count - 1}")
    require(not mover & waiter, "no cell can be in both state.mover and state.waiter")
    return mover, waiter


def chains_of(stones: set[int], beside: Callable[[int], set[int]]) -> Iterator[set[int]]:
    """The connected groups among `stones`."""
    left = set(stones)
    while left:
        chain = [left.pop()]
        for stone in chain:
            chain += beside(stone) & left
            left -= beside(stone)
        yield set(chain)


def require_over_if(state: Any, has_ended: Any, reason: str) -> None:
    require(state.over or not has_ended, f"state.over must be true, since {reason}")

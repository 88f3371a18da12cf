"""Steer a snake to the fruit. Each one makes it a cell longer, and the next appears in a random free cell.

It is the worked example of [writing a fast environment](../guide/fast-environments.md).

Observation: Float32 channels for the body, the head, the tail and the fruit, and one that rises along the
    body from `1 / length` at the tail to 1 at the head.
Actions: Up 0, right 1, down 2, left 3. The mask rules out the walls and the body, but not the tail's cell,
    which it is leaving. A snake that is shut in has no legal move.
Reward: 1 for a fruit.
End: An illegal move, or a snake that fills the board.
Picture: The snake in green with a darker head, and the fruit in red.
Reference: jumanji 1.1.2's `Snake-v1`.
Differences: The time limit truncates, where jumanji's terminates, so the observation has no `step_count`.
    Its `grid` is called `observation`. An illegal move leaves the board as it was, and a full board has no
    fruit; jumanji's last observation draws the head where it crashed, and a fruit in the first cell.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, Outcome, faults, ops, random, spaces, static
from jaxenv.render import Canvas
from jaxenv.validate import require, require_within

_IS_PLACE = np.arange(5) == 4  # of the five channels


class SnakeState(NamedTuple):
    """Cells are counted by rows. `body` is uint8 on a board of up to 255 cells, and else uint16."""

    body: Array  # (cells,): 1 at the tail, rising to `length` at the head, and 0 in the free cells
    head: Array  # int32 (): its cell
    length: Array  # int32 (): the cells that the snake covers
    fruit: Array  # int32 (): its cell; on a full board, the number of cells


class Snake(Env):
    """Snake on a walled board."""

    num_rows: int = static(12, at_least=2, at_most=128)  # the board's height
    num_cols: int = static(12, at_least=2, at_most=128)  # the board's width

    action_space = spaces.Discrete(4)
    action_names = ("up", "right", "down", "left")
    reward_space = spaces.Box(0, 1, ())
    max_episode_steps = 4000
    render_fps = 10

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            observation=spaces.Box(0, 1, (self.num_rows, self.num_cols, 5)),
            action_mask=spaces.Box(0, 1, (4,), bool),
        )

    def initial(self, key: Array) -> SnakeState:
        count = len(self._cells)
        # One draw places both: the fruit lies 1 to `count - 1` cells after the head.
        draw = ops.computed_once(random.randint(key, (), 0, count * (count - 1)))
        gap, head = jnp.divmod(draw, count)
        body = self._only(head).astype(self._cells.dtype)
        return SnakeState(body, head, jnp.int32(1), (head + 1 + gap) % count)

    def transition(self, key: Array, state: SnakeState, action: Array) -> tuple[SnakeState, Outcome]:
        head = ops.lookup(self._neighbours.ravel(), 4 * state.head + action)
        is_legal = ops.computed_once(self._is_open(state, head))
        eats = is_legal & (head == state.fruit)
        length = state.length + jnp.int32(eats)

        head = jnp.where(is_legal, head, state.head)
        shrunk = state.body - (is_legal & ~eats & (state.body > 0))
        body = jnp.where(self._only(head), length.astype(shrunk.dtype), shrunk)

        fruit = _next_fruit(key, body, eats, state.fruit)
        is_full = length == len(body)
        state = SnakeState(body, head, length, jnp.where(is_full, len(body), fruit))
        return state, Outcome(eats, ~is_legal | is_full)

    @faults.never_nan
    def observe(self, state: SnakeState) -> dict[str, Array]:
        # These floats are most of a step. Each stage is one loop, and only the last is wider than a byte.
        marks = _marks(state.body, state.length.astype(state.body.dtype), self._only(state.fruit))
        channels = _as_floats(_interleaved(marks, state.body).ravel(), state.length)
        return {
            "observation": channels.reshape(self.num_rows, self.num_cols, 5),
            "action_mask": self._is_open(state, ops.lookup(self._neighbours, state.head)),
        }

    def validate_state(self, state: SnakeState) -> None:
        count = len(self._cells)
        require_within(state, head=(0, count - 1), length=(1, count), fruit=(0, count))
        path = np.argsort(state.body)[np.count_nonzero(state.body == 0) :]
        is_numbered = np.array_equal(state.body[path], np.arange(int(state.length)) + 1)
        require(is_numbered, "state.body must hold each number from 1 to state.length once")
        require(path[-1] == state.head, "state.head must be the cell where state.body is state.length")
        is_joined = (self._neighbours[path[:-1]] == path[1:, None]).any(-1)
        require(is_joined, "each number of state.body must lie beside the next")
        free = np.flatnonzero(state.body == 0).tolist() or [count]
        require(state.fruit in free, f"state.fruit must be a free cell, or {count} on a full board")

    def render(self, state: SnakeState) -> Array:
        side = max(4, 288 // max(self.num_rows, self.num_cols))
        empty = Canvas(side, side, "sand").rectangle((0, 0), (0.94, 0.94), "paper")
        body, head = (
            empty.rectangle((0, 0), (0.94, 0.94), color, radius=0.25) for color in ("green", "teal")
        )
        tiles = jnp.select([self._only(state.fruit), self._only(state.head), state.body > 0], [3, 2, 1])
        fruit = empty.circle((0, 0), 0.36, "red")
        return Canvas.grid(tiles.reshape(self.num_rows, -1), [empty, body, head, fruit]).image()

    @property
    def _cells(self) -> np.ndarray:
        """The cells' numbers, in the narrowest type that holds their count."""
        count = self.num_rows * self.num_cols
        return np.arange(count, dtype=np.min_scalar_type(count))

    @property
    def _neighbours(self) -> np.ndarray:
        """For each cell and action, the cell that it leads to; -1 for a wall."""
        walled = np.pad(np.int32(self._cells).reshape(self.num_rows, -1), 1, constant_values=-1)
        ahead = walled[:-2, 1:-1], walled[1:-1, 2:], walled[2:, 1:-1], walled[1:-1, :-2]
        return np.stack(ahead, -1).reshape(-1, 4)

    def _only(self, cell: Array) -> Array:
        # Inverted, or XLA would see a range, and count it off in 64 bits.
        return ~cell.astype(self._cells.dtype) == ~self._cells

    def _is_open(self, state: SnakeState, cell: Array) -> Array:
        return (cell >= 0) & (ops.lookup(state.body, jnp.maximum(cell, 0)) <= 1)


def _next_fruit(key: Array, body: Array, eats: Array, fruit: Array) -> Array:
    """A guess is mostly free, so few lanes need to search. Either way, all free cells are equally likely."""
    guess = ops.computed_once(random.randint(key, (), 0, len(body)))

    def search() -> Array:
        return random.choice(random.fold_in(key, 1), len(body), mask=body == 0)

    return ops.select_computed(eats & (ops.lookup(body, guess) > 0), search, jnp.where(eats, guess, fruit))


@ops.compiled_apart
def _marks(body: Array, length: Array, is_fruit: Array) -> Array:
    """A byte for each cell, with a bit for each of the first four channels."""
    marks = body > 0, body == length, body == 1, is_fruit
    return ops.union(jnp.uint8(mark) << bit for bit, mark in enumerate(marks))


@ops.compiled_apart
def _interleaved(marks: Array, body: Array) -> Array:
    """Five numbers for each cell: its four `marks`, then its place in the `body`."""
    return jnp.where(_IS_PLACE, body[:, None], ops.unpack_bits(marks, 5))


@ops.compiled_apart  # as one long loop, which vectorises where a loop over five channels does not
def _as_floats(numbers: Array, length: Array) -> Array:
    return jnp.float32(numbers) / jnp.where(np.resize(_IS_PLACE, len(numbers)), jnp.float32(length), 1)

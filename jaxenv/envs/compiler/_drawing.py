"""A program from left to right: a bar for each instruction's cost, and an arc to each use of its result."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._colors import rgb
from jaxenv.envs.compiler._language import DEFINITIONS, OPCODES, Program, cost_of
from jaxenv.render import Canvas

_WIDTH, _MOST_SHOWN = 480, 120  # pixels, and instructions
_BAR_ROWS, _ARC_ROWS = max(known.cost for known in DEFINITIONS.values()), 5
_COLORS = {
    "yellow": "input output",
    "gray": "copy",
    "green": "add sub",
    "orange": "mul",
    "red": "div udiv urem",
    "teal": "and or xor shl shr",
    "blue": "load",
    "purple": "store",
}
_SHADES = np.array([[name in names.split() for names in _COLORS.values()].index(True) for name in OPCODES])


@jax.jit
def picture(program: Program) -> Array:
    shown = min(len(program.places), _MOST_SHOWN)
    program = Program(jax.tree.map(lambda field: field[:shown], program.code), program.length)
    side = min(_WIDTH // shown, 20)
    opacity = _arcs(program, side, _ARC_ROWS * side)[..., None]
    paper, slate = rgb(["paper", "slate"])
    arcs = (paper * (128 - opacity) + slate * opacity + 64) >> 7
    return jnp.concatenate([_bars(program, side), jnp.uint8(arcs)])


def _bars(program: Program, side: int) -> Array:
    """A dot for each instruction, under a block for each unit of its cost."""
    blank = Canvas(side, side)
    blocks = [blank.rectangle((0, 0), (0.86, 0.86), color, radius=0.15) for color in _COLORS]
    dots = [blank.circle((0, 0), 0.4, color) for color in _COLORS]
    opcode, height = program.code.opcode, np.arange(_BAR_ROWS + 1, -1, -1)[:, None]
    shade = jnp.asarray(_SHADES)[opcode]
    cells = jnp.where((height > 0) & (height <= cost_of(opcode)), 1 + shade, 0)
    cells = jnp.where((height == 0) & program.mask, 1 + len(blocks) + shade, cells)
    return Canvas.grid(jnp.pad(cells, ((0, 0), (1, 1))), [blank, *blocks, *dots]).image()


def _arcs(program: Program, side: int, rows: int) -> Array:
    """The opacity of each pixel under the dots, in 128ths."""
    shapes = jnp.asarray(_arc_shapes(len(program.places), side, rows))
    operands = program.code.left, program.code.right
    starts = jnp.concatenate([operand.number for operand in operands])
    spans = jnp.concatenate([jnp.where(x.is_variable, program.places - x.number, 0) for x in operands])

    def add(opacity: Array, arc: tuple[Array, Array]) -> tuple[Array, None]:
        start, span = arc
        return jnp.maximum(opacity, jnp.roll(shapes[span], start * side, axis=1)), None

    opacity, _ = jax.lax.scan(add, jnp.zeros_like(starts, np.uint8, shapes.shape[1:]), (starts, spans))
    return jnp.int32(opacity)


def _arc_shapes(count: int, side: int, rows: int) -> np.ndarray:
    """For each span, half an ellipse from the first dot, in 128ths of opacity. A span of 0 is blank.

    They are drawn in NumPy, so that every compiled picture rounds alike.
    """
    y, x = np.indices((rows, (count + 2) * side)) + 0.5
    span = np.arange(1, count)[:, None, None]
    half, depth = span * side / 2, (rows - 2) * span / (span + 7)
    across, down = (x - 1.5 * side - half) / half, y / depth
    distance = abs(across**2 + down**2 - 1) / (2 * np.hypot(across / half, down / depth))
    return np.pad(np.round(128 * np.clip(1.1 - distance, 0, 1)).astype(np.uint8), ((1, 0), (0, 0), (0, 0)))

"""What makes a step fast: bitboards, packed fields, look-ups, control of fusion, and sparse work.

All are written for one lane, and vectorise under `vmap`. See docs/guide/fast-environments.md.
"""

from jaxenv._util._tracing import jit as jit_method
from jaxenv._util._trees import is_concrete, numpy_for, select
from jaxenv.ops import nibbles, sliced
from jaxenv.ops._bitboard import Bitboard, Grid, bools, planes, unpack_bits
from jaxenv.ops._elementwise import lookup, short_lookup, short_min, short_sum, union
from jaxenv.ops._flags import ones_at, true_cell
from jaxenv.ops._fusion import compiled_apart, computed_once, concatenated, rounded
from jaxenv.ops._lanes_last import lanes_last
from jaxenv.ops._loops import in_one_loop
from jaxenv.ops._packed import Packed
from jaxenv.ops._random import scale_bits
from jaxenv.ops._sparse import across_lanes, in_any_lane, select_computed

__all__ = [
    "Bitboard",
    "Grid",
    "Packed",
    "across_lanes",
    "bools",
    "compiled_apart",
    "computed_once",
    "concatenated",
    "in_any_lane",
    "in_one_loop",
    "is_concrete",
    "jit_method",
    "lanes_last",
    "lookup",
    "nibbles",
    "numpy_for",
    "ones_at",
    "planes",
    "rounded",
    "scale_bits",
    "select",
    "select_computed",
    "short_lookup",
    "short_min",
    "short_sum",
    "sliced",
    "true_cell",
    "union",
    "unpack_bits",
]

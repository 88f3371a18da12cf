"""The `action_mask` of an observation, for your own wrappers and learners.

`MASK` is its key, and `MOVER` that of the seat to move in a game.
"""

from jaxenv.core._masks import MASK, MOVER, join_mask, mask_of, sample_legal, split_mask

__all__ = ["MASK", "MOVER", "join_mask", "mask_of", "sample_legal", "split_mask"]

"""The `action_mask` of an observation, for your own wrappers and learners. `MASK` is its key."""

from jaxenv.core._masks import MASK, join_mask, mask_of, sample_legal, split_mask

__all__ = ["MASK", "join_mask", "mask_of", "sample_legal", "split_mask"]

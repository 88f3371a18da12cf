"""What is fixed for a whole run."""

from typing import Any, ClassVar

import jax
import numpy as np

from jaxenv.envs._finite import FiniteEnv

MAX_SEED = 2**32 - 1  # NumPy's RandomState takes no more


class MappedEnv(FiniteEnv):
    """A finite task with a `mapping_seed`, whose mapping a traced parameter can replace."""

    _mapping_name: ClassVar[str]  # that parameter's

    @property
    def _seeded_mapping(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def _mapping(self) -> Any:
        given = getattr(self, self._mapping_name)
        return self._seeded_mapping if given is None else given

    def __post_init__(self) -> None:
        if (given := getattr(self, self._mapping_name)) is None:
            return
        name, like = f"{type(self).__name__}.{self._mapping_name}", self._seeded_mapping
        if given.shape != like.shape:
            raise ValueError(f"{name} must have shape {like.shape}, got {given.shape}")
        if given.dtype.kind == "f" and like.dtype.kind != "f":
            raise TypeError(f"{name} must be ints, got {given.dtype}")
        with jax.ensure_compile_time_eval():
            object.__setattr__(self, self._mapping_name, given.astype(like.dtype))

    def _decided_by(self, name: str) -> tuple[str, Any] | None:
        return (self._mapping_name, self._seeded_mapping) if name == "mapping_seed" else None

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        if arguments["mapping_seed"] is None:
            raise ValueError(
                f"{type(self).__name__}.mapping_seed must be an int. For None bsuite picks a mapping at "
                "random, but here equal parameters must make equal environments. Draw a seed and pass it."
            )

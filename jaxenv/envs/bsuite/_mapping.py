"""What is fixed for a whole run."""

from typing import Any

from jaxenv.envs._finite import FiniteEnv

MAX_SEED = 2**32 - 1  # NumPy's RandomState takes no more


class MappedEnv(FiniteEnv):
    """A finite task with a `mapping_seed`."""

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        if arguments["mapping_seed"] is None:
            raise ValueError(
                f"{type(self).__name__}.mapping_seed must be an int. For None bsuite picks a mapping at "
                "random, but here equal parameters must make equal environments. Draw a seed and pass it."
            )

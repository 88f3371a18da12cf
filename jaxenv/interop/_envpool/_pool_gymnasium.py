"""The pool's Gymnasium flavour. This imports gymnasium, so import it only after `_extras.require`."""

from typing import Any

import gymnasium
import numpy as np

from jaxenv._util._messages import describe
from jaxenv.core.env import Env
from jaxenv.interop._envpool._pool import Config, Pool
from jaxenv.interop._gymnasium._spaces import to_space
from jaxenv.interop._stepper._lanes import Report


# EnvPool's pools have both bases, so that wrappers of either kind take them.
class GymnasiumPool(Pool, gymnasium.vector.VectorEnv[Any, Any, Any], gymnasium.Env[Any, Any]):
    def __init__(self, env: Env, config: Config) -> None:
        self.observation_space = self.single_observation_space = to_space(env.observation_space, padded=True)
        self.action_space = self.single_action_space = to_space(env.action_space, padded=True)
        self.metadata = {**env.metadata, "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self.num_envs, self.is_vector_env = config.num_envs, True
        super().__init__(env, config)

    def reset(
        self, env_id: Any = None, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Restarts the lanes in `env_id` or `options["reset_mask"]`, by default all, and calls `recv`."""
        if seed is not None:
            gymnasium.logger.warn("as in EnvPool, reset ignores its seed. Give seed= to to_envpool.")
        options = dict(options or {})
        if (mask := options.pop("reset_mask", None)) is not None:
            if env_id is not None:
                raise ValueError("give env_id or options['reset_mask'], not both")
            if np.shape(mask) != (len(self),) or not np.any(mask):
                raise ValueError(f"reset_mask must pick some of {len(self):,} lanes, got {describe(mask)}")
            env_id = np.flatnonzero(mask)
        if options:
            raise ValueError(f"the only option of reset is 'reset_mask', got {list(options)}")
        self._queue_restarts(env_id)
        report = self._receive()
        return report.obs, report.info

    def _present(self, report: Report) -> tuple[Any, ...]:
        return report[:5]

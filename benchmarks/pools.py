"""EnvPool as a contestant, with random legal actions."""

import time

import numpy as np

from benchmarks.contestants import envpools_batch


class Pool:
    """Its episodes go on from one call to the next. Only its steps are timed, not the choice of actions."""

    def __init__(self, id: str, lanes: int, steps: int) -> None:
        self.pool, self.lanes, self.steps, self.seconds = envpools_batch(id, lanes), lanes, steps, []
        (self.obs, self.info), self.rng = self.pool.reset(), np.random.default_rng(0)

    def __call__(self) -> None:
        for _ in range(self.steps):
            action, began = self._action(), time.perf_counter()
            self.obs, *_, self.info = self.pool.step(action)
            self.seconds.append(time.perf_counter() - began)

    def _action(self) -> np.ndarray:
        mask = self.obs.get("action_mask") if isinstance(self.obs, dict) else None
        if (mask := self.info.get("legal_action_mask", mask)) is not None:
            return np.int32((mask * self.rng.random(mask.shape, np.float32)).argmax(1))
        if hasattr(space := self.pool.action_space, "n"):
            return self.rng.integers(space.n, size=self.lanes, dtype=np.int32)
        return np.float32(self.rng.uniform(space.low, space.high, (self.lanes, *space.shape)))

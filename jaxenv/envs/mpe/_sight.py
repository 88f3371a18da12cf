"""What an agent sees of the landmarks and the other agents, where sight is limited."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv import param, static
from jaxenv.envs.mpe._physics import length, of_the_others, offsets, to_the_others
from jaxenv.envs.mpe._scenario import MOST_OF_A_KIND, Scenario


class LimitedSight(Scenario):
    """A task whose agents may see only what is nearest. What they do not see reads as zeros."""

    _: KW_ONLY
    num_agent_neighbors: int | None = static(  # how many of the nearest other agents are seen; None is all
        None, at_least=1, at_most=2 * MOST_OF_A_KIND
    )
    num_landmark_neighbors: int | None = static(  # how many of the nearest landmarks are seen; None is all
        None, at_least=1, at_most=MOST_OF_A_KIND
    )
    radius: float | None = param(None, above=0)  # how far an agent sees; None is any distance
    knn_mode: str = static(  # with limited sight: the nearest come first, or each keeps its place
        "compact", choices=("compact", "masked")
    )

    def _sorts(self, limit: int | None) -> bool:
        return self.knn_mode == "compact" and not (limit is None and self.radius is None)

    def _slots(self, count: int, limit: int | None) -> int:
        return limit if limit is not None and self._sorts(limit) else count

    def _landmark_slots(self, landmarks: int) -> int:
        return self._slots(landmarks, self.num_landmark_neighbors)

    def _agent_slots(self) -> int:
        return self._slots(sum(self._teams.values()) - 1, self.num_agent_neighbors)

    def _landmarks_seen(self, position: Array, landmarks: Array) -> Array:
        """The vector from each agent to the landmark in each of its slots."""
        towards = offsets(position, landmarks)
        return self._seen(towards, length(towards), self.num_landmark_neighbors)

    def _agents_seen(self, position: Array, values: Array | None = None) -> Array:
        """The vector from each agent to the other agent in each of its slots, or else that one's `values`."""
        towards = to_the_others(position)
        shown = towards if values is None else of_the_others(values)
        return self._seen(shown, length(towards), self.num_agent_neighbors)

    def _seen(self, values: Array, distance: Array, limit: int | None) -> Array:
        if self.radius is not None:
            values = jnp.where((distance <= self.radius)[..., None], values, 0)
        if self._sorts(limit):
            nearest = jnp.take_along_axis(values, jnp.argsort(distance)[:, :limit, None], axis=1)
            spare = self._slots(values.shape[1], limit) - nearest.shape[1]
            return jnp.pad(nearest, ((0, 0), (0, spare), (0, 0)))
        if limit is None:
            return values
        rank = jnp.argsort(jnp.argsort(distance))
        return jnp.where((rank < limit)[..., None], values, 0)

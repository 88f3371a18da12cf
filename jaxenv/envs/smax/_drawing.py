"""A picture of the field. A team's shapes are drawn together, so a large army compiles as soon as a small."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._colors import rgb
from jaxenv.envs.smax._battle import distance, victims
from jaxenv.envs.smax._units import SIDE, SMAXState, stats_of
from jaxenv.render import Canvas

_PIXELS, _WIDTH = 320, SIDE + 1
_PITCH = _WIDTH / _PIXELS
_X = (SIDE / 2 + _PITCH * (np.arange(_PIXELS) - (_PIXELS - 1) / 2)).astype(np.float32)


def picture(state: SMAXState, allies: int) -> Array:
    middle, stats, victim = (SIDE / 2, SIDE / 2), stats_of(state.kind), victims(state.action, allies)
    field = (
        Canvas(_PIXELS, _PIXELS, "sand")
        .view(middle, _WIDTH)
        .rectangle(middle, (SIDE, SIDE), "paper", radius=0.5)
    )
    aim, is_alive = state.position[victim] - state.position, state.health > 0
    aim *= (is_alive[victim] & (distance(aim[:, 0], aim[:, 1]) < stats.reach))[:, None]
    cores = stats.radius * jnp.sqrt(state.health / stats.health)
    opacity = jax.vmap(_opacity)(state.position, aim, stats.radius, cores) * is_alive[:, None, None]
    image = jnp.int32(field.image())
    for team, paint in zip(jnp.split(opacity, [allies]), rgb(["blue", "red"]), strict=True):
        image += team.max(0)[..., None] * (paint - image) // 256
    return jnp.uint8(image)


def _opacity(center: Array, aim: Array, radius: Array, core: Array) -> Array:
    """Of one unit in each pixel, from 0 to 256: a pale disc, its core, and a line to its victim."""
    x, y = jnp.subtract(_X, center[0]), jnp.subtract(_X[::-1, None], center[1])
    along = jnp.clip((x * aim[0] + y * aim[1]) / (aim[0] ** 2 + aim[1] ** 2 + 1e-6), 0, 1)

    def within(gap: Array, reach: Array | float) -> Array:
        return jnp.clip(0.5 + (reach - gap) / _PITCH, 0, 1)

    line, gap = 0.6 * within(distance(x - along * aim[0], y - along * aim[1]), 0.05), distance(x, y)
    return 16 * jnp.int32(16 * jnp.maximum(jnp.maximum(line, 0.35 * within(gap, radius)), within(gap, core)))

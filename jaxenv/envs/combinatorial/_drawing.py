"""Pictures of tours and cuts. Shapes are drawn in loops, so that a large instance compiles as fast."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import fastmath
from jaxenv.envs._colors import rgb
from jaxenv.ops import computed_once
from jaxenv.render import Canvas

_PIXELS = 240


def tour(coordinates: Array, num_cities: Array, order: Array, num_visited: Array) -> Array:
    """`order` holds the visited cities first, in the order of their visits."""
    coordinates, order = jnp.asarray(coordinates), jnp.asarray(order)
    canvas = (
        Canvas(_PIXELS, _PIXELS).view((0.5, 0.5), 1.16).rectangle((0.5, 0.5), (1.1, 1.1), "sky", radius=0.03)
    )
    radius, started = _radius(num_cities, 0.1, 0.022), num_visited > 0

    def leg(canvas: Canvas, step: Array) -> Canvas:
        after = jnp.where(step + 1 < num_cities, step + 1, 0)
        return canvas.line(coordinates[order[step]], coordinates[order[after]], radius / 2, "blue")

    def city(canvas: Canvas, place: Array) -> Canvas:
        color = _either(place < num_visited, "blue", "gray")
        return canvas.circle(coordinates[order[place]], radius, color)

    canvas = _each(canvas, jnp.where(num_visited < num_cities, num_visited - 1, num_cities), leg)
    canvas = _each(canvas, num_cities, city)
    canvas = canvas.circle(coordinates[order[0]], 1.7 * radius, "yellow", alpha=started)
    current = order[jnp.maximum(num_visited - 1, 0)]
    return canvas.circle(coordinates[current], 1.2 * radius, "red", alpha=started).image()


def cut(
    sides: Array, num_nodes: Array, senders: Array, receivers: Array, weights: Array, num_edges: Array
) -> Array:
    """`weights` run from -1 to 1."""
    sides, senders, receivers, weights = map(jnp.asarray, (sides, senders, receivers, weights))
    # Dividing the array by the count would round differently under vmap.
    spacing = computed_once(2 * jnp.pi / jnp.float32(num_nodes))
    angles = computed_once(spacing * jnp.arange(len(sides), dtype=jnp.float32))
    places = computed_once(jnp.stack([fastmath.sin(angles), fastmath.cos(angles)], axis=-1))
    radius = _radius(num_nodes, 0.35, 0.085)

    def edge(canvas: Canvas, number: Array) -> Canvas:
        u, v, weight = senders[number], receivers[number], weights[number]
        is_cut = sides[u] != sides[v]
        color = jnp.where(is_cut, _either(weight < 0, "purple", "red"), rgb(["gray"])[0])
        width = radius * jnp.where(is_cut, 0.25, 0.125) * (0.5 + jnp.abs(weight) / 2)
        return canvas.line(places[u], places[v], width, color)

    def node(canvas: Canvas, number: Array) -> Canvas:
        return canvas.circle(places[number], radius, _either(sides[number], "yellow", "blue"))

    canvas = _each(Canvas(_PIXELS, _PIXELS).view((0, 0), 2.3), num_edges, edge)
    return _each(canvas, num_nodes, node).image()


def _each(canvas: Canvas, count: Array, draw: Callable[[Canvas, Array], Canvas]) -> Canvas:
    def one(number: Array, pixels: Array) -> Any:
        return draw(canvas._with(_pixels=pixels), number)._pixels

    return canvas._with(_pixels=jax.lax.fori_loop(jnp.int32(0), count, one, jnp.asarray(canvas._pixels)))


def _radius(count: Array, share: float, largest: float) -> Array:
    return computed_once(jnp.minimum(share / jnp.sqrt(jnp.float32(count)), largest))


def _either(condition: Array, chosen: str, other: str) -> Array:
    return jnp.where(condition, rgb([chosen])[0], rgb([other])[0])

"""The pictures of blocks, creatures and things. Each function draws on a square of side 1, with y upwards."""

import functools
from collections.abc import Callable
from typing import Any

from jaxenv.envs._lettering import write
from jaxenv.render import Canvas

from ._names import Block

Sprite = Callable[[Canvas], Canvas]

_GRASS, _PATH, _STONE, _ASH, _SNOW = "#8cc884", "#c9bba5", "#8793a3", "#8a5a50", "#e4f2f8"
_IRON, _DIAMOND, _SKIN = "#d9a884", "#9ff0ee", "#f3c9a0"
MATERIALS = "brown", "gray", _IRON, _DIAMOND  # of tools, by level


def nothing(canvas: Canvas) -> Canvas:
    return canvas


def _sprite(draw: Callable[..., Canvas]) -> Callable[..., Sprite]:
    """`draw(canvas, *options)` becomes a function from the options to a sprite."""
    return functools.wraps(draw)(lambda *options: lambda canvas: draw(canvas, *options))


@_sprite
def on(canvas: Canvas, ground: str, *sprites: Sprite) -> Canvas:
    canvas = canvas.rectangle((0, 0), (2, 2), ground).rectangle(
        (0, 0), (1, 1), "ink", outline=0.05, alpha=0.08
    )
    return together(*sprites)(canvas)


@_sprite
def together(canvas: Canvas, *sprites: Sprite) -> Canvas:
    return functools.reduce(lambda drawn, sprite: sprite(drawn), sprites, canvas)


@_sprite
def dots(canvas: Canvas, color: str, radius: float = 0.11) -> Canvas:
    for center in ((-0.2, 0.18), (0.22, 0.08), (-0.05, -0.22)):
        canvas = canvas.circle(center, radius, color)
    return canvas


@_sprite
def ball(canvas: Canvas, color: str, radius: float = 0.3, center: Any = (0, 0)) -> Canvas:
    return canvas.circle(center, radius, color)


@_sprite
def box(canvas: Canvas, color: str, size: Any = (0.76, 0.7), center: Any = (0, 0)) -> Canvas:
    return canvas.rectangle(center, size, color, radius=0.08)


@_sprite
def frame(canvas: Canvas, color: str) -> Canvas:
    return canvas.rectangle((0, 0), (0.92, 0.92), color, radius=0.15, outline=0.08)


@_sprite
def stroke(canvas: Canvas, color: str, start: Any, end: Any, width: float = 0.1) -> Canvas:
    return canvas.line(start, end, width, color)


@_sprite
def shape(canvas: Canvas, color: str, *corners: Any) -> Canvas:
    return canvas.polygon(corners, color)


@_sprite
def number(canvas: Canvas, count: int) -> Canvas:
    return write(canvas, str(count), 0.44, "white")


def gem(color: str) -> Sprite:
    return shape(color, (-0.32, 0.1), (-0.16, 0.28), (0.16, 0.28), (0.32, 0.1), (0, -0.32))


def tree(color: str) -> Sprite:
    return together(stroke("brown", (0, -0.38), (0, 0), 0.16), ball(color, 0.31, (0, 0.12)))


def waves(color: str) -> Sprite:
    return together(
        stroke(color, (-0.3, 0.16), (0, 0.16), 0.06), stroke(color, (0, -0.16), (0.3, -0.16), 0.06)
    )


def figure(body: str, head: str = _SKIN) -> Sprite:
    return together(
        box(body, (0.56, 0.46), (0, -0.2)), ball("ink", 0.25, (0, 0.18)), ball(head, 0.21, (0, 0.18))
    )


def monster(body: str, head: str, *gear: Sprite) -> Sprite:
    return together(
        figure(body, head), ball("red", 0.05, (-0.09, 0.2)), ball("red", 0.05, (0.09, 0.2)), *gear
    )


def pickaxe(color: str) -> Sprite:
    return together(
        stroke("brown", (-0.28, -0.3), (0.16, 0.16)), stroke(color, (-0.12, 0.34), (0.34, -0.1), 0.15)
    )


def sword(color: str) -> Sprite:
    return together(stroke(color, (-0.28, -0.28), (0.3, 0.3), 0.14), stroke("brown", (-0.28, 0), (0, -0.28)))


def armour(color: str) -> Sprite:
    return shape(color, (-0.3, 0.32), (0.3, 0.32), (0.3, -0.08), (0, -0.36), (-0.3, -0.08))


def potion(color: str) -> Sprite:
    return together(box("paper", (0.18, 0.3), (0, 0.22)), ball(color, 0.27, (0, -0.1)))


def ladder(color: str) -> Sprite:
    rails = [stroke("brown", (x, -0.36), (x, 0.36), 0.08) for x in (-0.2, 0.2)]
    rungs = [stroke("brown", (-0.2, y), (0.2, y), 0.08) for y in (-0.22, 0, 0.22)]
    return together(box(color, (0.9, 0.9)), *rails, *rungs)


SAPLING = together(
    stroke("teal", (0, -0.3), (0, 0.1), 0.07), *(ball("teal", 0.13, (x, 0.14)) for x in (-0.15, 0.15))
)
TORCH = together(
    stroke("brown", (0, -0.32), (0, 0.1)), ball("orange", 0.17, (0, 0.2)), ball("yellow", 0.09, (0, 0.18))
)
BOW = together(
    *(stroke("brown", (0.2, y), (0.42, 0), 0.08) for y in (-0.34, 0.34)),
    stroke("paper", (0.2, -0.34), (0.2, 0.34), 0.04),
)
ARROW = together(
    stroke("paper", (-0.26, -0.26), (0.2, 0.2), 0.07), shape("red", (0.34, 0.34), (0.04, 0.26), (0.26, 0.04))
)
BOOK = together(box("purple", (0.56, 0.68)), stroke("yellow", (-0.1, 0.12), (0.14, 0.12), 0.07))
LOG = stroke("brown", (-0.22, -0.16), (0.22, 0.16), 0.3)
HEART = together(
    *(ball("red", 0.19, (x, 0.12)) for x in (-0.16, 0.16)),
    shape("red", (-0.33, 0.02), (0.33, 0.02), (0, -0.34)),
)
FOOD = together(stroke("paper", (-0.28, -0.28), (0, 0)), ball("orange", 0.25, (0.1, 0.1)))
DROP = together(ball("blue", 0.25, (0, -0.1)), shape("blue", (-0.21, 0.04), (0.21, 0.04), (0, 0.38)))
BOLT = shape("yellow", (0.14, 0.4), (-0.26, -0.06), (-0.02, -0.06), (-0.14, -0.4), (0.26, 0.08), (0.02, 0.08))
ASLEEP = together(figure("slate"), stroke("ink", (-0.12, 0.18), (0.12, 0.18), 0.05))
_GRAVE = together(
    box("gray", (0.52, 0.72)),
    stroke("ink", (0, -0.14), (0, 0.2), 0.06),
    stroke("ink", (-0.12, 0.08), (0.12, 0.08), 0.06),
)

BLOCKS = dict.fromkeys(Block, on("ink")) | {
    Block.GRASS: on(_GRASS),
    Block.WATER: on("#5b9bdc", waves("sky")),
    Block.STONE: on(_STONE),
    Block.TREE: on(_GRASS, tree("#2f7d4b")),
    Block.WOOD: on(_GRASS, LOG),
    Block.PATH: on(_PATH),
    Block.COAL: on(_STONE, dots("ink")),
    Block.IRON: on(_STONE, dots(_IRON)),
    Block.DIAMOND: on(_STONE, gem(_DIAMOND)),
    Block.TABLE: on(_PATH, box("brown"), box("sand", (0.6, 0.16), (0, 0.18))),
    Block.FURNACE: on(_PATH, box("slate"), ball("orange", 0.17, (0, -0.08))),
    Block.SAND: on("#f0dfa8"),
    Block.LAVA: on("#e8642c", waves("yellow")),
    Block.PLANT: on(_GRASS, SAPLING),
    Block.RIPE_PLANT: on(_GRASS, SAPLING, dots("red", 0.09)),
    Block.WALL: on("slate"),
    Block.WALL_MOSS: on("slate", dots("green", 0.07)),
    Block.STALAGMITE: on(_PATH, shape("slate", (-0.28, -0.38), (0.28, -0.38), (0, 0.4))),
    Block.SAPPHIRE: on(_STONE, gem("blue")),
    Block.RUBY: on(_STONE, gem("red")),
    Block.CHEST: on(_PATH, box("brown", (0.76, 0.56)), stroke("yellow", (-0.3, 0.04), (0.3, 0.04), 0.08)),
    Block.FOUNTAIN: on(_PATH, ball("slate", 0.42), ball("#5b9bdc", 0.3)),
    Block.FIRE_GRASS: on(_ASH),
    Block.ICE_GRASS: on(_SNOW),
    Block.GRAVEL: on(_PATH, dots("gray", 0.06)),
    Block.FIRE_TREE: on(_ASH, tree("orange")),
    Block.ICE_SHRUB: on(_SNOW, tree("#86bfdc")),
    Block.FIRE_TABLE: on(_PATH, box("purple"), gem("red")),
    Block.ICE_TABLE: on(_PATH, box("purple"), gem("ice")),
    Block.NECROMANCER: on(_PATH, ball("purple", 0.48), monster("ink", "paper")),
    Block.NECROMANCER_VULNERABLE: on(_PATH, monster("ink", "paper")),
    **dict.fromkeys((Block.GRAVE, Block.GRAVE2, Block.GRAVE3), on(_PATH, _GRAVE)),
}
ITEMS = (
    nothing,
    TORCH,
    ladder("ink"),
    ladder("sky"),
    together(ladder("ink"), stroke("red", (-0.34, 0), (0.34, 0), 0.16)),
)

_MONSTER_COLORS = "green", "orange", "teal", "yellow", "gray", "purple", "red", "ice"  # by kind
MELEE = [monster("brown", color) for color in _MONSTER_COLORS]
RANGED = [monster("paper", color, BOW) for color in ("white", *_MONSTER_COLORS[1:])]
PASSIVE = (
    together(
        box("white", (0.66, 0.46), (-0.06, -0.06)),
        ball("ink", 0.11, (-0.14, 0)),
        ball("brown", 0.18, (0.26, 0.16)),
    ),
    shape("ink", (-0.44, 0.2), (0, 0.04), (0.44, 0.2), (0.2, -0.16), (0, -0.24), (-0.2, -0.16)),
    together(stroke("yellow", (-0.3, -0.22), (0.34, -0.22), 0.16), ball("orange", 0.26, (-0.06, 0.02))),
)
PROJECTILES = (
    ARROW,
    sword("paper"),
    ball("orange", 0.2),
    ball("ice", 0.2),
    ARROW,
    ball("green", 0.2),
    ball("red", 0.24),
    ball("sky", 0.24),
)

"""The picture: what the player sees, in layers of sprites, above rows of things and their counts."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.render import Canvas

from . import _sprites as art
from ._cells import NOWHERE, heading
from ._combat import can_hurt_boss
from ._names import KILLS_TO_CLEAR, Block, Item
from ._sight import KINDS, sight_of
from ._state import ClassicState, CraftaxState
from ._turn import opened

_SIDE = 24  # pixels of a cell
_NIGHT = 0.55  # the share of the light that midnight takes

_PLAYERS = art.figure("blue"), art.ASLEEP
_FIGURES = [
    *art.MELEE,
    *art.PASSIVE,
    *[art.nothing] * (KINDS - 3),
    *art.RANGED,
    *art.PROJECTILES * 2,
    *_PLAYERS,
]
_POTIONS = "red", "green", "blue", "#f59ac4", "#6fe0e0", "yellow"
_ICONS = {
    "health": art.HEART,
    "food": art.FOOD,
    "drink": art.DROP,
    "energy": art.BOLT,
    "mana": art.ball("purple"),
    "wood": art.LOG,
    "stone": art.box("gray"),
    "coal": art.dots("#000000", 0.17),
    "sapling": art.SAPLING,
    "iron": art.dots(art.MATERIALS[2], 0.17),
    "diamond": art.gem(art.MATERIALS[3]),
    "ruby": art.gem("red"),
    "sapphire": art.gem("blue"),
    "torches": art.TORCH,
    "arrows": art.ARROW,
    "books": art.BOOK,
    "bow": art.BOW,
    "floor": art.ladder("sky"),
    "xp": art.ball("green"),
    "dexterity": art.figure("yellow"),
    "strength": art.figure("red"),
    "intelligence": art.figure("purple"),
    "fireball": art.ball("orange", 0.2),
    "iceball": art.ball("ice", 0.2),
    "armour": art.armour("gray"),
    "pickaxe": art.pickaxe("gray"),
    "sword": art.sword("gray"),
    **{
        f"{material}_{tool.__name__}": tool(color)
        for tool in (art.pickaxe, art.sword)
        for material, color in zip(("wood", "stone", "iron"), art.MATERIALS, strict=False)
    },
    **{f"potion {index}": art.potion(color) for index, color in enumerate(_POTIONS)},
}


def picture(state: ClassicState | CraftaxState, daylight: Array) -> Array:
    sight = sight_of(state)
    blocks, (height, width) = sight.blocks, sight.blocks.shape
    codes = KINDS * sight.codes if sight.items is None else sight.codes
    cells = jnp.where(sight.cells == NOWHERE, blocks.size, sight.cells)
    figures = jnp.full(blocks.size, -1).at[cells].max(codes, mode="drop").reshape(height, width)
    figures = figures.at[height // 2, width // 2].set(len(_FIGURES) - len(_PLAYERS) + state.is_sleeping)
    down, right = heading(state.direction)
    frame = jnp.full((height, width), -1).at[height // 2 + down, width // 2 + right].set(0)

    if isinstance(state, ClassicState):
        view = _layered(0, blocks, "blocks")
    else:
        is_exposed = (blocks == int(Block.NECROMANCER)) & can_hurt_boss(opened(state))
        view = _layered(0, jnp.where(is_exposed, int(Block.NECROMANCER_VULNERABLE), blocks), "blocks")
        is_shut = (sight.items == int(Item.LADDER_DOWN)) & (state.monsters_killed < KILLS_TO_CLEAR)
        view = _layered(view, jnp.where(is_shut, int(Item.LADDER_DOWN_BLOCKED), sight.items), "items")
        daylight = jnp.where(state.floor == 0, daylight, 1)
    view = (
        _layered(_layered(view, frame, "frame"), figures, "figures")
        * jnp.round(256 - 256 * _NIGHT * (1 - daylight)).astype(jnp.int32)
        >> 8
    )
    cells = jnp.concatenate([view, _panel(_counts(state), width)]).astype(jnp.uint8)
    return cells.swapaxes(1, 2).reshape(-1, width * _SIDE, 3)


def _counts(state: Any) -> dict[str, Array]:
    """By the names of their icons."""
    counts = {
        "health": jnp.ceil(state.health),
        "food": state.food,
        "drink": state.drink,
        "energy": state.energy,
    }
    if isinstance(state, ClassicState):
        return counts | state.inventory._asdict()
    own = state.inventory._asdict() | {"armour": state.inventory.armour.sum()}
    own |= {f"potion {index}": count for index, count in enumerate(own.pop("potions"))}
    others = {name: getattr(state, name) for name in ("floor", "xp", "dexterity", "strength", "intelligence")}
    return (
        counts
        | {"mana": state.mana}
        | own
        | dict(zip(("fireball", "iceball"), state.spells, strict=True))
        | others
    )


def _panel(counts: dict[str, Array], width: int) -> Array:
    """Each count beside its icon. What the player has none of is dimmed."""
    pairs = width // 2
    rows = -(-len(counts) // pairs)

    def laid_out(values: Any, side: int) -> Array:
        values = jnp.pad(values, (0, rows * pairs - len(counts)), constant_values=-1).reshape(rows, pairs)
        return jnp.full((rows, width), -1).at[:, side : 2 * pairs : 2].set(values)

    numbers = jnp.stack([jnp.int32(count) for count in counts.values()])
    icons = laid_out(jnp.array([list(_ICONS).index(name) for name in counts]), 0)
    ground = np.array([58, 70, 96], np.int32)
    panel = _layered(_layered(ground, icons, "icons"), laid_out(numbers, 1), "numbers")
    is_none = (laid_out(numbers, 0) == 0) | (laid_out(numbers, 1) == 0)
    return jnp.where(is_none[..., None, None, None], (panel + 3 * ground) // 4, panel)


def _layered(under: Any, sprites: Array, atlas: str) -> Array:
    """`under`, of shape (rows, columns, side, side, 3), with a sprite over each cell; -1 is none."""
    colors, clarity = (jnp.asarray(each)[sprites].astype(jnp.int32) for each in _atlas(atlas))
    return colors + under * clarity // 255


@functools.cache
def _atlas(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Each sprite on black, and how much of what is behind it shows. The last is none."""
    sprites: Sequence[art.Sprite] = {
        "blocks": list(art.BLOCKS.values()),
        "items": art.ITEMS,
        "frame": [art.frame("yellow")],  # round the cell ahead
        "figures": _FIGURES,
        "icons": list(_ICONS.values()),
        "numbers": [art.number(count) for count in range(100)],
    }[name]
    with jax.ensure_compile_time_eval():
        black, white = (
            np.stack([sprite(Canvas(_SIDE, _SIDE, color)).image() for sprite in (*sprites, art.nothing)])
            for color in ("#000000", "#ffffff")
        )
    return black, white - black

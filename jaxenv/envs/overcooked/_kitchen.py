"""A kitchen's fixtures, read from a map, and the codes of what can be carried."""

import functools
import itertools
import re
import reprlib
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxenv.envs._text_map import read_map
from jaxenv.envs.overcooked._layouts import LAYOUTS, Layout, Recipes
from jaxenv.validate import suggestion

# Fixtures, in the order of the observation's planes. The piles of ingredients follow.
FLOOR, COUNTER, WINDOW, POT, INDICATOR, BUTTON, PLATES, PILE = range(-1, 7)
_LETTERS = "WXPRLB0123456789"
# An item is these two flags, and then a count in two bits for each ingredient.
PLATE, COOKED, INGREDIENT = 1, 2, 4
POT_SIZE, COOKING_STEPS, BUTTON_STEPS = 3, 20, 10
UP, DOWN, RIGHT, LEFT = range(4)
MOST_COOKS, LONGEST_SIDE = 16, 64


class OvercookedState(NamedTuple):
    """An item is 1 for a plate, plus 2 if it is cooked, plus `4 << 2 * i` for each of ingredient `i`."""

    x: Array  # int32 (cooks,): the column
    y: Array  # int32 (cooks,): the row, from the top
    direction: Array  # int32 (cooks,): up 0, down 1, right 2, left 3
    held: Array  # int32 (cooks,): an item, or 0
    items: Array  # int32 (height, width): what lies on each counter and in each pot
    timers: Array  # int32 (height, width): the steps that a pot still cooks, or a button shows the recipe
    recipe: Array  # int32 (): the ingredients that are ordered, as an item
    delivered: Array  # bool (): the last step served that recipe
    permutations: Array  # int32 (cooks, ingredients): which ingredient a cook sees in each one's planes


class Kitchen(NamedTuple):
    fixtures: Any  # int32 (height, width)
    starts: Any  # int32 (cooks,): cells, counted by rows
    ingredients: int  # one more than the highest pile's number
    recipes: Recipes

    @property
    def orders(self) -> Any:
        """The recipes as items."""
        return (INGREDIENT << 2 * np.array(self.recipes)).sum(1).astype(np.int32)


def room_of(fixtures: Any, cell: int) -> tuple[int, ...]:
    """The cells that one can walk to from there."""
    width, reached, queue = fixtures.shape[1], {cell}, [cell]
    for near in (here + by for here in queue for by in (-width, -1, 1, width)):
        if fixtures.flat[near] == FLOOR and near not in reached:
            reached.add(near)
            queue.append(near)
    return tuple(sorted(reached))


def as_layout(given: Any) -> str | tuple[str, ...]:
    """A layout's name, or the rows of a map."""
    if isinstance(given, str) and re.fullmatch(r"[\w-]+", name := given.strip().lower()):
        if name in LAYOUTS:
            return name
        raise ValueError(
            f"Overcooked.layout is {given!r}, which is no map of several rows and no layout's name."
            f"{suggestion(name, LAYOUTS)} The names are: {', '.join(LAYOUTS)}."
        )
    return read_map("Overcooked.layout", given, f"{_LETTERS}OA. ")


@functools.lru_cache(maxsize=64)
def kitchen_of(layout: str | tuple[str, ...], recipes: Recipes | None) -> Kitchen:
    text, usual, is_backwards = LAYOUTS[layout] if isinstance(layout, str) else Layout("/".join(layout))
    letters = np.array([list(row) for row in text.replace("O", "0").split("/")])
    fixtures = np.vectorize(_LETTERS.find)(letters).astype(np.int32)
    starts = np.flatnonzero(letters == "A").astype(np.int32)
    _check(fixtures, starts.tolist())
    piles = np.unique(fixtures[fixtures >= PILE] - PILE).tolist()
    if (
        recipes is None
        and usual is None
        and len(piles) > 1
        and not np.isin(fixtures, (INDICATOR, BUTTON)).any()
    ):
        raise ValueError(
            "Overcooked.layout has several ingredients, but no R or L to show which recipe is ordered. Add "
            "one, or give recipes."
        )
    recipes = (
        _checked(recipes, piles) or usual or tuple(itertools.combinations_with_replacement(piles, POT_SIZE))
    )
    return Kitchen(fixtures, starts[::-1] if is_backwards else starts, piles[-1] + 1, recipes)


def _check(fixtures: Any, starts: list[int]) -> None:
    if max(fixtures.shape) > LONGEST_SIDE:
        size = " by ".join(map(str, fixtures.shape))
        raise ValueError(f"Overcooked.layout is {size}; the limit is {LONGEST_SIDE} a side")
    is_open = fixtures == FLOOR
    is_open[1:-1, 1:-1] = False
    for row, column in np.argwhere(is_open) + 1:
        raise ValueError(
            f"Overcooked.layout has floor on its edge, in row {row}, column {column}. Put W there."
        )
    if not 1 <= len(starts) <= MOST_COOKS:
        raise ValueError(f"Overcooked.layout has {len(starts)} cooks (A); a kitchen has 1 to {MOST_COOKS}")
    needed = {POT: "pot (P)", PLATES: "plates (B)", WINDOW: "window (X)", PILE: "ingredient (0 to 9)"}
    width, kinds = fixtures.shape[1], np.minimum(fixtures, PILE)
    faced = np.add.outer(
        [cell for start in starts for cell in room_of(fixtures, start)], (-width, -1, 1, width)
    )
    for fixture, name in needed.items():
        if fixture not in kinds:
            raise ValueError(f"Overcooked.layout has no {name}, so no soup can be served")
        if fixture not in kinds.flat[faced]:
            row, column = np.argwhere(kinds == fixture)[0] + 1
            raise ValueError(f"Overcooked.layout: no cook can reach the {name} in row {row}, column {column}")


def _checked(recipes: Any, piles: list[int]) -> Recipes | None:
    def is_recipe(recipe: Any) -> bool:
        return isinstance(recipe, tuple) and len(recipe) == POT_SIZE and all(type(x) is int for x in recipe)

    if recipes is not None and not (isinstance(recipes, tuple) and recipes and all(map(is_recipe, recipes))):
        raise ValueError(
            "Overcooked.recipes must be one or more lists of three ingredients, such as [[0, 0, 1]], got "
            f"{reprlib.repr(recipes)}"
        )
    if missing := sorted(set(itertools.chain(*recipes or ())) - set(piles)):
        raise ValueError(
            f"Overcooked.recipes has the ingredient {missing[0]}, but the layout has no pile of it"
        )
    return recipes

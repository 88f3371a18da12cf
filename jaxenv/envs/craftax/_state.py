"""The states of both games. Rows count from the top, and numbers are int32 where nothing else is said."""

from typing import Any, NamedTuple

from jax import Array


class Creatures(NamedTuple):
    """The slots of one class of creature, along each field's one axis. A dead creature still wanders."""

    row: Array
    col: Array
    health: Array  # float32
    is_alive: Array  # bool
    cooldown: Any  # the steps until it can attack; None for the passive
    kind: Any  # its place in its class's list of species; None in Classic
    is_in_the_way: Any  # bool: whether it blocks its cell; None in the full game, where the living do


class Projectiles(NamedTuple):
    """The slots of one side's projectiles. A spent one still flies."""

    row: Array
    col: Array
    down: Array  # the rows that it moves in a step
    right: Array  # the columns
    is_alive: Array  # bool
    kind: Any  # its place in the list of projectiles; None in Classic


class Plants(NamedTuple):
    """The slots of the plants that can ripen, in the order of their planting."""

    cell: Array  # counted by rows on the top floor; -1 in a free slot
    age: Array  # steps since it was planted or eaten


class ClassicInventory(NamedTuple):
    wood: Array
    stone: Array
    coal: Array
    iron: Array
    diamond: Array
    sapling: Array
    wood_pickaxe: Array
    stone_pickaxe: Array
    iron_pickaxe: Array
    wood_sword: Array
    stone_sword: Array
    iron_sword: Array


class Inventory(NamedTuple):
    wood: Array
    stone: Array
    coal: Array
    iron: Array
    diamond: Array
    sapphire: Array
    ruby: Array
    sapling: Array
    torches: Array
    arrows: Array
    books: Array
    pickaxe: Array  # none 0, wood 1, stone 2, iron 3, diamond 4
    sword: Array  # the same
    bow: Array
    potions: Array  # (6,), by colour
    armour: Array  # (4,): none 0, iron 1, diamond 2


class Floor(NamedTuple):
    """What a floor keeps while the player is on another. The fields are those of `CraftaxState`."""

    cells: Array  # uint16 (size, size): `map`, then `items` from bit 6, and `is_lit` in bit 8
    ladders: Array
    monsters_killed: Array
    has_opened_chest: Array
    melee: Creatures
    passive: Creatures
    ranged: Creatures
    mob_projectiles: Projectiles
    player_projectiles: Projectiles


class ClassicState(NamedTuple):
    """Numbers are int32 where nothing else is said. Rows count from the top."""

    map: Array  # uint8 (size, size): the blocks
    row: Array  # (): the player's
    col: Array  # (): the player's
    direction: Array  # (): left 1, right 2, up 3, down 4
    health: Array  # float32 (): 0 to 9
    food: Array  # (): 0 to 9
    drink: Array  # (): 0 to 9
    energy: Array  # (): 0 to 9
    is_sleeping: Array  # bool ()
    recovery: Array  # float32 (): health rises above 25, and falls below -15
    hunger: Array  # float32 (): food falls above 25
    thirst: Array  # float32 (): drink falls above 20
    fatigue: Array  # float32 (): energy falls above 30, and rises below -10
    inventory: ClassicInventory  # the count of each of 12 things, from `wood` to `iron_sword`
    melee: Creatures  # the zombies: `row`, `col`, `health`, `is_alive`, `cooldown` and `is_in_the_way`
    passive: Creatures  # the cows
    ranged: Creatures  # the skeletons
    mob_projectiles: Projectiles  # the arrows: `row`, `col`, `down`, `right` and `is_alive`
    plants: Plants  # the `cell` and `age` of each that can ripen
    achievements: Array  # uint32 (1,): a bit for each
    time: Array  # (): steps so far


class CraftaxState(NamedTuple):
    """Numbers are int32 where nothing else is said. The fields up to `player_projectiles` are of the floor
    that the player is on.
    """

    map: Array  # uint8 (size, size): the blocks
    items: Array  # uint8 (size, size): none 0, torch 1, ladder down 2, ladder up 3
    is_lit: Array  # bool (size, size)
    ladders: Array  # (2,): the cells, counted by rows, of the ladder down and the ladder up
    monsters_killed: Array  # (): 8 open the ladder down
    has_opened_chest: Array  # bool ()
    melee: Creatures  # for each slot, `row`, `col`, `health`, `is_alive`, `cooldown` and `kind`
    passive: Creatures  # the same, without `cooldown`
    ranged: Creatures  # as `melee`
    mob_projectiles: Projectiles  # for each slot, `row`, `col`, `down`, `right`, `is_alive` and `kind`
    player_projectiles: Projectiles  # the same
    floor: Array  # (): from the overworld, 0, to the graveyard, 8
    deepest_floor: Array  # (): those below it are not yet generated
    floors: Floor  # along a first axis of 9, each floor as the player last left it
    seed: Array  # uint32 (2,): the words of the key that generates the lower floors
    row: Array  # (): the player's, from the top
    col: Array  # (): the player's
    direction: Array  # (): left 1, right 2, up 3, down 4
    health: Array  # float32 (): at most 8 + `strength`
    food: Array  # (): at most 7 + 2 * `dexterity`
    drink: Array  # (): the same
    energy: Array  # (): the same
    mana: Array  # (): at most 6 + 3 * `intelligence`
    is_sleeping: Array  # bool ()
    is_resting: Array  # bool ()
    recovery: Array  # float32 (): health rises above 25, and falls below -15
    hunger: Array  # float32 (): food falls above 25
    thirst: Array  # float32 (): drink falls above 20
    fatigue: Array  # float32 (): energy falls above 30, and rises below -10
    mana_recovery: Array  # float32 (): mana rises above 30
    xp: Array  # (): points to spend on the next three
    dexterity: Array  # (): from 1
    strength: Array  # (): from 1
    intelligence: Array  # (): from 1
    inventory: Inventory  # counts from `wood` to `books`; `pickaxe`, `sword`, `bow`, `potions` and `armour`
    sword_enchantment: Array  # (): none 0, fire 1, ice 2
    bow_enchantment: Array  # (): the same
    armour_enchantments: Array  # (4,): the same
    spells: Array  # bool (2,): whether fireball and iceball are learned
    potion_effects: Array  # (6,): for each colour, health up 0 or down 1, then mana, then energy
    boss_progress: Array  # (): the blows that the necromancer has taken, of 8
    boss_wave: Array  # (): the steps for which his monsters still come
    plants: Plants  # the `cell` and `age` of each that can ripen
    achievements: Array  # uint32 (3,): a bit for each
    time: Array  # (): steps so far

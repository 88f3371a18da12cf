"""Potions, books and enchantments."""

import jax.numpy as jnp

from ._cells import is_among
from ._luck import below
from ._names import Achievement, Action, Block, Element
from ._turn import Turn, achieve, any_of, pick

_EFFECTS = ("health", 8), ("health", -3), ("mana", 8), ("mana", -3), ("energy", 8), ("energy", -3)
_ENCHANTING_MANA = 9


def drink_potion(turn: Turn) -> None:
    own, colour = turn.inventory, turn.action - int(Action.DRINK_POTION_RED)
    drunk = [(colour == index) & (count > 0) for index, count in enumerate(own.potions)]
    own.potions = [count - is_drunk for count, is_drunk in zip(own.potions, drunk, strict=True)]
    drinks, effect = any_of(drunk), pick(turn.potion_effects, colour)
    for index, (name, amount) in enumerate(_EFFECTS):
        turn.add_if(drinks & (effect == index), **{name: amount})
    achieve(turn, Achievement.DRINK_POTION, drinks)


def read_book(turn: Turn) -> None:
    """It teaches a spell that the player lacks, and is used up even if there is none."""
    reads = is_among(turn.action, [Action.READ_BOOK]) & (turn.inventory.books > 0)
    knows_fire, knows_ice = turn.spells
    is_ice = ~knows_ice & (knows_fire | (below(turn.luck.action, 2) == 1))
    turn.spells = [knows_fire | reads & ~is_ice, knows_ice | reads & is_ice]
    turn.inventory.add_if(reads, books=-1)
    achieve(turn, Achievement.LEARN_FIREBALL, reads & ~is_ice)
    achieve(turn, Achievement.LEARN_ICEBALL, reads & is_ice)


def enchant(turn: Turn) -> None:
    """At a table of fire for a ruby, or one of ice for a sapphire."""
    own = turn.inventory
    with_fire = is_among(turn.ahead.block, [Block.FIRE_TABLE]) & (own.ruby > 0)
    with_ice = is_among(turn.ahead.block, [Block.ICE_TABLE]) & (own.sapphire > 0)
    can_enchant = (with_fire | with_ice) & (turn.mana >= _ENCHANTING_MANA)
    element = jnp.where(with_fire, int(Element.FIRE), int(Element.ICE))
    sword = can_enchant & is_among(turn.action, [Action.ENCHANT_SWORD]) & (own.sword > 0)
    bow = can_enchant & is_among(turn.action, [Action.ENCHANT_BOW]) & (own.bow > 0)
    armour = can_enchant & is_among(turn.action, [Action.ENCHANT_ARMOUR]) & (sum(own.armour) > 0)

    turn.set_if(sword, sword_enchantment=element)
    turn.set_if(bow, bow_enchantment=element)
    # A random piece with no enchantment, worn or not, or else one with the other element.
    pieces = turn.armour_enchantments
    has_plain = any_of([piece == int(Element.NONE) for piece in pieces])
    eligible = [jnp.where(has_plain, piece == int(Element.NONE), piece != element) for piece in pieces]
    rank = below(turn.luck.action, sum(map(jnp.int32, eligible)))
    for index, is_eligible in enumerate(eligible):
        pieces[index] = jnp.where(armour & is_eligible & (rank == 0), element, pieces[index])
        rank -= is_eligible

    enchants = sword | bow | armour
    own.add_if(enchants & with_fire, ruby=-1)
    own.add_if(enchants & with_ice, sapphire=-1)
    turn.add_if(enchants, mana=-_ENCHANTING_MANA)
    achieve(turn, Achievement.ENCHANT_SWORD, sword)
    achieve(turn, Achievement.ENCHANT_ARMOUR, armour)

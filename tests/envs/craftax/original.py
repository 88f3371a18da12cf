"""The installed craftax, its states as ours, and the decisions that it draws from a key."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv.envs.craftax import _floors, _state
from jaxenv.envs.craftax._luck import Luck

CLASSIC, FULL = "Craftax-Classic-Symbolic-v1", "Craftax-Symbolic-v1"
SLOTS = {
    CLASSIC: {"melee": "zombies", "passive": "cows", "ranged": "skeletons"},
    FULL: {"melee": "melee_mobs", "passive": "passive_mobs", "ranged": "ranged_mobs"},
}
WORLDS_AT_ONCE = 64


def make(id, params=None, **static):
    """Its environment and parameters."""
    from craftax.craftax_env import make_craftax_env_from_name

    env = make_craftax_env_from_name(id, auto_reset=False)
    return type(env)(env.static_env_params.replace(**static)), env.default_params.replace(**params or {})


@functools.cache
def _generator(id, static):
    env, _ = make(id, **dict(static))
    return jax.jit(jax.vmap(lambda key, params: env.reset_env(key, params)[1], (0, None)))


@functools.cache
def stepper(id, params, static, jit):
    """Its step for a batch, compiled once for all tests."""
    env, params = make(id, dict(params), **dict(static))
    return jit(jax.vmap(lambda *arguments: env.step_env(*arguments, params)))


def worlds(id, seed, count, params=None, **static):
    """First states, in NumPy."""
    generate, params = _generator(id, tuple(static.items())), make(id, params)[1]
    keys = jax.random.split(jax.random.PRNGKey(seed), (count // WORLDS_AT_ONCE, WORLDS_AT_ONCE))
    return jax.tree.map(lambda *parts: np.concatenate(parts), *(generate(some, params) for some in keys))


def as_ours(id, theirs):
    """One lane's state."""
    size = theirs.map.shape[-1]
    words = np.arange(len(theirs.achievements)) // 32 == np.arange(1 if id == CLASSIC else 3)[:, None]
    bits = jnp.uint32(theirs.achievements) << np.arange(len(theirs.achievements), dtype=np.uint32) % 32
    plants = jnp.where(theirs.growing_plants_mask, theirs.growing_plants_positions @ np.int32([size, 1]), -1)
    renamed = {"recovery": "recover", "mana_recovery": "recover_mana"}
    kind = _state.ClassicState if id == CLASSIC else _state.CraftaxState
    fields = {
        name: getattr(theirs, f"player_{renamed.get(name, name)}", getattr(theirs, name, None))
        for name in kind._fields
    }
    inventory = _state.ClassicInventory if id == CLASSIC else _state.Inventory
    fields |= {
        "row": theirs.player_position[0],
        "col": theirs.player_position[1],
        "health": jnp.float32(theirs.player_health),
        "inventory": inventory(*(getattr(theirs.inventory, name) for name in inventory._fields)),
        "plants": _state.Plants(plants, theirs.growing_plants_age),
        "achievements": (bits * words).sum(1, jnp.uint32),
        "time": theirs.timestep,
    }
    floors = {"map": jnp.uint8(theirs.map)}
    for name, their_name in SLOTS[id].items():
        mobs = getattr(theirs, their_name)
        floors[name] = _state.Creatures(
            *jnp.unstack(mobs.position, axis=-1),
            jnp.float32(mobs.health),
            mobs.mask,
            None if name == "passive" else mobs.attack_cooldown,
            getattr(mobs, "type_id", None),
            mobs.mask & theirs.mob_map[*mobs.position.T] if id == CLASSIC else None,
        )
    if id == CLASSIC:
        return kind(**fields | floors | {"mob_projectiles": _projectiles(theirs, "arrow")})
    floors |= {
        "items": jnp.uint8(theirs.item_map),
        "is_lit": theirs.light_map > 0.05,
        "ladders": jnp.stack([theirs.down_ladders, theirs.up_ladders], 1) @ np.int32([size, 1]),
        "monsters_killed": theirs.monsters_killed,
        "has_opened_chest": theirs.chests_opened,
        "mob_projectiles": _projectiles(theirs, "mob_projectile"),
        "player_projectiles": _projectiles(theirs, "player_projectile"),
    }
    fields |= jax.tree.map(lambda each: each[theirs.player_level], floors) | {
        "floor": theirs.player_level,
        "deepest_floor": jnp.int32(8),
        "floors": _floors.stored(floors),
        "seed": jnp.zeros(2, jnp.uint32),
        "spells": theirs.learned_spells,
        "potion_effects": theirs.potion_mapping,
        "boss_wave": theirs.boss_timesteps_to_spawn_this_round,
    }
    return kind(**fields)


def _projectiles(theirs, name):
    mobs, directions = getattr(theirs, f"{name}s"), getattr(theirs, f"{name}_directions")
    places = *jnp.unstack(mobs.position, axis=-1), *jnp.unstack(directions, axis=-1)
    return _state.Projectiles(*places, mobs.mask, getattr(mobs, "type_id", None))


class _Keys:
    """Follows the original's chain of splits, and makes the same calls with each key."""

    def __init__(self, key):
        self.key = key

    def next(self):
        self.key, drawn = jax.random.split(self.key)
        return drawn

    def branch(self):
        return _Keys(self.next())

    def uniform(self):
        """As the top bits of a word."""
        return jnp.uint32(jax.random.uniform(self.next()) * 2**23) << 9

    def quantile(self):
        """A choice with weights takes one less its uniform number along their running sum."""
        return ~self.uniform()

    def coins(self, count, key=None):
        return jnp.uint32(jax.random.randint(self.next() if key is None else key, (), 0, 2**count))

    def below(self, count, key=None):
        drawn = jax.random.randint(self.next() if key is None else key, (), 0, count)
        return jnp.uint32((drawn + 0.5) / count * 2**23) << 9

    def monster(self):
        direction = self.coins(2)
        is_vertical = jax.random.choice(self.next(), 2, p=jnp.array([0.5, 0.5])) == 0
        return direction | jnp.uint32(is_vertical) << 2 | self.uniform()


def luck_of(id, key, action, state):
    """What the original's step decides with `key`. `state` is ours, for its numbers of slots."""
    step = _Keys(key)
    doing = step.branch()
    own, loot = doing.uniform(), []
    if id == FULL:
        loot, spell, armour = _loot(doing.branch()), step.branch().quantile(), step.branch().quantile()
        own = jnp.select([action == 35, action == 37], [spell, armour], own)
    mobs, spawns, melee = step.branch(), step.branch(), []
    mobs.next()
    for _ in state.melee.row:
        melee.append(mobs.monster())
        mobs = mobs.branch()
    mobs.next()
    passive = [mobs.coins(3) for _ in state.passive.row]
    mobs.next()
    ranged = [mobs.monster() for _ in state.ranged.row]
    chances, places = zip(*[(spawns.uniform(), spawns.quantile()) for _ in range(3)], strict=True)
    return Luck(own, melee, passive, ranged, list(chances), list(places), loot)


def _loot(keys):
    torches, ore, ore_kind = keys.uniform() | keys.coins(2), keys.uniform(), keys.quantile()
    amount = keys.next()
    ore_amount = keys.below(3, amount) | keys.coins(1, amount)
    potion, colour = keys.uniform(), keys.below(6)
    potion, arrows, tool = (
        potion | keys.coins(1),
        keys.uniform() | keys.coins(2),
        keys.uniform() | keys.coins(1),
    )
    level = jnp.where(tool & 1 == 0, keys.quantile(), keys.quantile())
    return [torches, ore, ore_kind, ore_amount, potion, colour, arrows, tool, level]

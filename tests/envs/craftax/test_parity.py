"""Step by step beside craftax, with the same random decisions."""

import collections
import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from tests.envs.craftax import original, starts
from tests.envs.craftax.original import CLASSIC, FULL, SLOTS
from tests.envs.samples import disagreements
from tests.support import deep, key, quick_jit

LANES = 256
# The original finds a spawn's cell in a running sum of floats, which can round across a cell's border.
NUDGES = 0, 2**14, -(2**14)
LAST_BITS = 1e-6  # of a float near 1 that the two sides round in other places


class Pair:
    """A batch of each game, and what the original has done in it."""

    def __init__(self, id, params, **static):
        self.id, self.rng = id, np.random.default_rng(0)
        env = jaxenv.make(id, **params, **static).unwrapped
        # Optimised, fused multiply-adds change the last bit of some wounds. Classic's are whole numbers.
        jit = jax.jit if id == CLASSIC else quick_jit
        self.their_step = original.stepper(id, tuple(params.items()), tuple(static.items()), jit)
        self.as_ours = jax.jit(jax.vmap(functools.partial(original.as_ours, id)))
        self.luck_of = jax.jit(jax.vmap(functools.partial(original.luck_of, id)))

        @jax.jit
        @functools.partial(jax.vmap, in_axes=(0, 0, 0, None))
        def own_step(state, action, luck, nudge):
            luck = luck._replace(spawn_places=[word + nudge for word in luck.spawn_places])
            state, outcome = env._play(state, action, luck)
            return state, env.observe(state), outcome.reward, outcome.terminated, env.info(state)

        self.own_step, self.names = own_step, env.metadata["achievement_names"]
        self.steps = self.nudged = self.ends = 0
        self.achieved, self.floors, self.effective = set(), set(), set()

    def play(self, theirs, num_steps):
        """Each side goes on from its own state."""
        ours, is_on = self.as_ours(theirs), np.ones(LANES, bool)
        for _ in range(num_steps):
            keys, action = (
                self.rng.integers(2**32, size=(LANES, 2), dtype=np.uint32),
                starts.scripted(self.id, theirs, self.rng),
            )
            obs, after, reward, done, info = self.their_step(keys, theirs, action)
            self._note(keys, theirs, action, obs, after, is_on)
            expected = self.as_ours(after), obs, reward, done, {"achievements": after.achievements}
            ours, own_info = self._matching(ours, action, self.luck_of(keys, action, ours), expected, is_on)
            ended = is_on & np.asarray(done)
            by_name = np.stack([info[f"Achievements/{name}"] for name in self.names], 1)
            np.testing.assert_array_equal(100 * np.asarray(own_info["achievements"])[ended], by_name[ended])
            if self.id == CLASSIC:
                np.testing.assert_allclose(
                    np.asarray(own_info["score"])[ended], np.asarray(info["score"])[ended], 1e-5, 1e-5
                )
            self.ends += ended.sum()
            theirs, is_on = after, is_on & ~ended

    def _matching(self, state, action, luck, expected, is_on):
        kept, is_off, reports = None, is_on, []
        for nudge in NUDGES:
            found = self.own_step(state, action, luck, np.int32(nudge).view(np.uint32))
            faults = differences(found, expected)
            reports.append(
                {name: np.flatnonzero(off & is_on) for name, off in faults.items() if (off & is_on).any()}
            )
            kept = jaxenv.ops.select(jnp.asarray(is_off), found, kept) if kept else found
            is_off = is_off & np.any(list(faults.values()), 0)
            if not is_off.any():
                return kept[0], kept[-1]
            self.nudged += is_off.sum() * (nudge == 0)
        raise AssertionError(f"these fields differ, in these lanes: {reports[0]}")

    def _note(self, keys, before, action, obs, after, is_on):
        self.steps += is_on.sum()
        self.achieved |= set(
            np.flatnonzero((np.asarray(after.achievements) & ~np.asarray(before.achievements))[is_on].any(0))
        )
        self.floors |= set(np.asarray(getattr(after, "player_level", 0 * action))[is_on])
        if set(action) - self.effective - {0} and before.timestep[0] < 3:
            idle = self.their_step(keys, before, 0 * action)[0]
            self.effective |= set(action[is_on & (np.asarray(obs) != np.asarray(idle)).any(1)])


def differences(found, expected):
    """By name, the lanes that differ. The other floors show when the player comes to them."""

    def comparable(state, obs, reward, done, info):
        fields = {name: value for name, value in state._asdict().items() if name != "floors"}
        fields |= {name: fields[name]._replace(is_in_the_way=None) for name in ("melee", "passive", "ranged")}
        return fields | {"obs": obs, "reward": reward, "done": done, "info": info["achievements"]}

    def differ(path, a, b):
        a, b = np.asarray(a).reshape(LANES, -1), np.asarray(b).reshape(LANES, -1)
        is_off = (a != b).any(1)
        if a.dtype.kind == "f" and "health" not in jax.tree_util.keystr(path):  # whose last bit can kill
            is_off[is_off] = ~np.isclose(a[is_off], b[is_off], LAST_BITS, 10 * LAST_BITS).all(1)
        return is_off

    flags = jax.tree.map_with_path(differ, comparable(*found), comparable(*expected))
    return {jax.tree_util.keystr(path): off for path, off in jax.tree.leaves_with_path(flags)}


@pytest.mark.parametrize(
    ("id", "least"),
    [pytest.param(CLASSIC, 100_000, marks=pytest.mark.slow), deep(CLASSIC, 1_000_000), deep(FULL, 1_000_000)],
)
def test_every_step_is_the_originals(id, least):
    pair, worlds = Pair(id, {}), original.worlds(id, 0, LANES)
    pair.play(worlds, least // 1000)
    achievements, floors, actions = (22, 1, 17) if id == CLASSIC else (67, 9, 43)
    all_there_is = set(range(achievements)), set(range(floors)), set(range(1, actions))
    while pair.steps < least * (1 if (pair.achieved, pair.floors, pair.effective) == all_there_is else 2):
        pair.play(starts.made_up(id, worlds, pair.rng), 30)
    assert (pair.achieved, pair.floors, pair.effective) == all_there_is
    assert pair.ends > 100
    assert pair.nudged < pair.steps / 10_000


_OTHER_PARAMETERS = [
    (
        CLASSIC,
        {
            "day_length": 17,
            "mob_despawn_distance": 11,
            "zombie_health": 2,
            "cow_health": 7,
            "skeleton_health": 4,
        }
        | {"spawn_cow_chance": 0.5, "spawn_zombie_base_chance": 0.3, "spawn_zombie_night_chance": 0.6}
        | {"spawn_skeleton_chance": 0.9},
        {
            "map_size": (16, 16),
            "max_zombies": 5,
            "max_cows": 1,
            "max_skeletons": 3,
            "max_arrows": 1,
            "max_growing_plants": 2,
        },
    ),
    (
        FULL,
        {"day_length": 17, "mob_despawn_distance": 20, "max_attribute": 7, "god_mode": True},
        {"map_size": (64, 64), "max_melee_mobs": 1, "max_passive_mobs": 2, "max_ranged_mobs": 4}
        | {"max_mob_projectiles": 2, "max_player_projectiles": 1, "max_growing_plants": 3},
    ),
]


@pytest.mark.parametrize(("id", "params", "static"), list(itertools.starmap(deep, _OTHER_PARAMETERS)))
def test_every_step_is_the_originals_with_other_parameters(id, params, static):
    pair, worlds = Pair(id, params, **static), original.worlds(id, 0, LANES, params, **static)
    pair.play(worlds, 100)
    for _ in range(10):
        pair.play(starts.made_up(id, worlds, pair.rng), 30)
    assert pair.steps > 40_000


def random_episodes(id, step, state, parts, seed):
    """Numbers for each lane's first episode. `parts(state)` has the player's cell, and each class's slots."""
    rng, is_on, found = np.random.default_rng(seed), np.ones(LANES, bool), collections.defaultdict(float)
    while is_on.any():
        before = parts(state)[1]
        action = rng.integers(17 if id == CLASSIC else 43, size=LANES, dtype=np.int32)
        state, reward, done = step(rng.integers(2**32, size=(LANES, 2), dtype=np.uint32), state, action)
        player, after = parts(state)
        found["return"] += is_on * np.asarray(reward)
        found["length"] += is_on
        for name, (cells, is_alive) in after.items():
            # In Classic, DO brings back far more creatures than ever spawn.
            is_new = (is_on & (action != starts.DO))[:, None] & is_alive & ~before[name][1]
            found[f"{name} early spawns"] += is_new.sum(1) * (found["length"] <= 15)  # before the slots fill
            offsets = (cells - player[:, None]) * is_new[..., None]
            found[f"{name} spawns"] += is_new.sum(1)
            found[f"{name} distance"] += np.abs(offsets).sum((1, 2))
            found[f"{name} rows"] += offsets[..., 0].sum(1)
            found[f"{name} columns"] += offsets[..., 1].sum(1)
        is_on = is_on & ~np.asarray(done)
    for name in after:
        found[f"{name} distance"] /= np.maximum(found[f"{name} spawns"], 1)
        found[f"{name} spawns"] /= found["length"]
    return found


def their_random_episodes(id, seed):
    def step(*arguments):
        return original.stepper(id, (), (), jax.jit)(*arguments)[1:4]

    def parts(state):
        floor = () if id == CLASSIC else (np.arange(LANES), np.asarray(state.player_level))
        classes = {name: getattr(state, theirs) for name, theirs in SLOTS[id].items()}
        slots = {
            name: (np.asarray(each.position)[floor], np.asarray(each.mask)[floor])
            for name, each in classes.items()
        }
        return np.asarray(state.player_position), slots

    return random_episodes(id, step, original.worlds(id, seed, LANES), parts, seed)


@jax.jit
def _own_step(env, keys, state, action):
    state, outcome = jax.vmap(env.transition)(keys, state, action)
    return state, outcome.reward, outcome.terminated


def our_random_episodes(id, seed, **params):
    env = jaxenv.make(id, **params).unwrapped

    def parts(state):
        classes = {name: getattr(state, name) for name in SLOTS[id]}
        slots = {name: (np.stack(each[:2], -1), np.asarray(each.is_alive)) for name, each in classes.items()}
        return np.stack([state.row, state.col], -1), slots

    step = functools.partial(_own_step, env)
    return random_episodes(id, step, jax.vmap(env.initial)(jax.random.split(key(seed), LANES)), parts, seed)


@pytest.mark.parametrize(
    ("id", "batches"), [pytest.param(CLASSIC, 1, marks=pytest.mark.slow), deep(CLASSIC, 8), deep(FULL, 4)]
)
def test_random_episodes_have_the_originals_returns_lengths_and_spawns_and_a_bias_would_show(id, batches):
    def sampled(episodes, **params):
        samples = [episodes(id, seed, **params) for seed in range(batches)]
        return {name: np.concatenate([each[name] for each in samples]) for name in samples[0]}

    ours, theirs = sampled(our_random_episodes), sampled(their_random_episodes)
    assert disagreements(ours, theirs) == []
    stretched = ours | {"length": 1.5 * ours["length"], "return": ours["return"] + 0.7}
    assert disagreements(stretched, theirs) == ["length", "return"]
    assert "melee spawns" in disagreements(sampled(our_random_episodes, day_length=100), theirs)
    if id == CLASSIC:
        assert "passive early spawns" in disagreements(
            sampled(our_random_episodes, spawn_cow_chance=0.05), theirs
        )

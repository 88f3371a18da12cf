"""Each step is taken from the original's state, with its draws, and compared with the original's next."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs.smax import PRESETS
from jaxenv.envs.smax._units import STATS, SMAXState
from tests.envs.samples import by_value, disagreements
from tests.support import deep, key

pytestmark = [pytest.mark.slow, pytest.mark.earlier_generator]

MAPS = [preset["scenario"] for preset in PRESETS.values()]
CLOSE = {"atol": 1e-4, "rtol": 0}
ODD_RULES = {"see_enemy_actions": False, "walls_cause_death": False, "won_battle_bonus": 3.0}


def original(name, self_play=False, **options):
    from jaxmarl.environments import smax

    kind = smax.SMAX if self_play else smax.HeuristicEnemySMAX
    return kind(scenario=smax.map_name_to_scenario(name), **options)


def as_ours(theirs, state):
    units, enemies = getattr(state, "state", state), theirs.num_enemies
    dx, dy = jnp.round(units.prev_movement_actions).T
    move = jnp.select([dy > 0, dx > 0, dy < 0, dx < 0], range(4), 4)
    destination, target = 32 - units.unit_positions[-enemies:], jnp.full(enemies, -1)
    if plans := getattr(state, "enemy_policy_state", None):
        destination, target = (
            jnp.where(units.step, plans.default_target, destination),
            plans.last_attacked_enemy,
        )
    action = jnp.where(units.prev_attack_actions, units.prev_attack_actions, move)
    fields = units.unit_positions, units.unit_health, jnp.int32(units.unit_types), units.unit_weapon_cooldowns
    return SMAXState(*fields, action, destination, target)


def draws_of(theirs, key, after):
    """The original's chain of splits. Of a unit's eight delays, the one that its new cooldown has in it."""
    key, enemy_key = jax.random.split(key)
    shares = jax.vmap(lambda key: jax.vmap(jax.random.uniform)(jax.random.split(key)[::-1]), out_axes=1)(
        jax.random.split(enemy_key, theirs.num_enemies)
    )

    def tick(key, _):
        key, own = jax.random.split(key)
        keys = jax.random.split(own, len(after.kind))
        return key, jax.vmap(lambda key: jax.random.uniform(key, minval=-1 / 16, maxval=2 / 16))(keys)

    delays = jax.lax.scan(tick, key, length=8)[1]
    left = jnp.asarray(STATS.cooldown)[after.kind] + delays - np.arange(7, -1, -1)[:, None] / 16
    fired = abs(left - after.cooldown).argmin(0, keepdims=True)
    return jnp.take_along_axis(delays, fired, 0)[0], jnp.uint32((1 - shares) * 2.0**32)


def tactics(key, mask, skill, towards):
    """Skilled lanes advance and focus their fire. The others act at random, legally or not, or flee."""
    keys, count = jax.random.split(key), mask.shape[-1]
    focused = jnp.where(mask[:, 5:].any(1), 5 + mask[:, 5:].argmax(1), towards)
    wild = jnp.where(skill < 0.1, (towards + 2) % 4, jax.random.randint(keys[0], focused.shape, 0, count))
    return jnp.where(
        jax.random.uniform(keys[1], focused.shape) < jnp.where(skill < 0.1, 0, 2 * skill), focused, wild
    )


def compare(name, lanes, steps, **options):
    env, theirs = jaxenv.make(f"smax/{name}-v0", **options).unwrapped, original(name, **options)
    agents = env.agents

    def by_team(values):
        return agents.join([jnp.stack([values[name] for name in team.names]) for team in agents.teams])

    def their_step(state, key, skill):
        step_key, reset_key, action_key = jax.random.split(key, 3)
        masks, keys = by_team(theirs.get_avail_actions(state)), jax.random.split(action_key)
        each = [tactics(keys[i], team.of(masks), skill, 1 + 2 * i) for i, team in enumerate(agents.teams)]
        actions = dict(zip(agents.names, jnp.concatenate(each), strict=True))
        obs, after, reward, done, _ = theirs.step_env(step_key, state, actions)
        shown = {"observation": by_team(obs), "action_mask": by_team(theirs.get_avail_actions(after))}
        alive = jax.tree.map(jnp.logical_not, by_team(done))
        expected = as_ours(theirs, after), shown, by_team(reward), done["__all__"], alive, obs["world_state"]
        given = as_ours(theirs, state), agents.join(each), *draws_of(theirs, step_key, expected[0])
        length = getattr(after, "state", after).step
        return jaxenv.ops.select(done["__all__"], theirs.reset(reset_key)[1], after), (
            given,
            expected,
            length,
        )

    def our_step(given, their_state):
        state, reward, is_over = env._play(*given)
        obs, info = env.observe(their_state), env.info(state)
        shown = {
            name: agents.join([t.of(obs)[name] for t in agents.teams])
            for name in ("observation", "action_mask")
        }
        return (state, shown, reward, is_over, info["alive"], env.observe_globally(their_state)), info

    their_step, our_step = (jax.jit(jax.vmap(step)) for step in (their_step, our_step))
    state = jax.jit(jax.vmap(theirs.reset))(jax.random.split(key(), lanes))[1]
    state, met = jax.tree.map(lambda x: x.astype(x.dtype), state), collections.Counter()
    for step in range(steps):
        state, (given, expected, length) = their_step(
            state, jax.random.split(key(step + 1), lanes), np.linspace(0, 1, lanes)
        )
        (found, info), expected = jax.device_get((our_step(given, expected[0]), expected))
        is_late = np.asarray(length) >= env.max_episode_steps
        assert_array_equal(found[3] | is_late, expected[3])
        for field in ("health", "kind"):
            assert_array_equal(getattr(found[0], field), getattr(expected[0], field))
        acted = np.asarray(given[0].health > 0)
        assert_array_equal(found[0].action[acted], expected[0].action[acted])
        assert_array_equal(found[0].target, expected[0].target)
        floats = [(each[0].position, each[0].cooldown, *each[1:3], *each[4:]) for each in (found, expected)]
        jax.tree.map(lambda a, b: assert_allclose(np.float32(a), np.float32(b), **CLOSE), *floats)
        allies = agents.teams[0].of(expected[2])[:, 0]
        assert_array_equal(info["battle_won"], allies >= env.won_battle_bonus)
        at_wall = (np.abs(expected[0].position - 16) >= 16).any(-1) & acted
        met.update(
            won=info["battle_won"].sum(),
            lost=info["battle_lost"].sum(),
            late=is_late.sum(),
            wall=at_wall.sum(),
        )
    return +met


def test_steps_against_the_heuristic_enemy_equal_the_originals():
    assert compare("2s3z", 64, 150).keys() >= {"won", "lost", "wall"}


def test_steps_of_self_play_with_unequal_teams_and_other_rules_equal_the_originals():
    met = compare("3s_vs_5z", 64, 110, self_play=True, use_self_play_reward=True, **ODD_RULES)
    assert met.keys() >= {"lost", "late", "wall"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(deep(name, {}) for name in MAPS[1:]),
        deep("smacv2_5_units", {"attack_mode": "random", **ODD_RULES}),
        deep("3m", {"enemy_shoots": False}),
        deep("smacv2_20_units", {"self_play": True}),
    ],
)
def test_steps_on_every_map_equal_the_originals(name, options):
    assert compare(name, 16, 105, **options).keys() & {"won", "lost"}


@pytest.mark.parametrize("name", MAPS)
def test_the_maps_have_the_originals_armies_and_spaces(name):
    env, theirs = jaxenv.make(f"smax/{name}-v0", self_play=True), original(name, self_play=True)
    assert list(env.agents.names) == theirs.agents
    assert env.agents.global_state_space.shape == (theirs.state_size,)
    for team in env.agents.teams:
        assert team.observation_space["observation"].shape == theirs.observation_space(team.names[0]).shape
        assert team.action_space.n == theirs.action_space(team.names[0]).n
    kinds = jaxenv.envs.smax._units.armies_of(name).kinds
    assert kinds == (None if theirs.smacv2_unit_type_generation else tuple(np.asarray(theirs.scenario)))


@pytest.mark.parametrize("name", [deep("2s3z"), "smacv2_5_units"])
def test_starts_agree_in_distribution(name):
    def summary(states):
        x, y = np.moveaxis(np.asarray(states.position), -1, 0)
        gaps = {f"gap {i}": np.hypot(x[:, 0] - x[:, i], y[:, 0] - y[:, i]) for i in (1, 5, 6)}
        return by_value(
            x=x // 4, y=y // 4, kind=states.kind, **{name: gap // 1 for name, gap in gaps.items()},
            mirrored=abs(y[:, :5] - y[:, 5:]) < 0.01, same=states.kind[:, :5] == states.kind[:, 5:],
            rest=np.concatenate([states.health, states.cooldown, states.action, states.target], 1),
        )  # fmt: skip

    theirs, keys = original(name), jax.random.split(key(), 8192)
    ours = jax.jit(jax.vmap(jaxenv.make(f"smax/{name}-v0").unwrapped.initial))(keys)
    expected = jax.jit(jax.vmap(lambda key: as_ours(theirs, theirs.reset(key)[1])))(keys)
    assert disagreements(*map(summary, jax.device_get((ours, expected)))) == []
    assert_allclose(ours.destination, 32 - ours.position[:, 5:])

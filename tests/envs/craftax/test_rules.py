"""What craftax has no counterpart of: floors made on the way, the compact view, sizes and refusals."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv._util._trees import size_in_bytes
from jaxenv.cli._keys import Keys
from jaxenv.envs.craftax import _floors
from tests.envs.craftax.original import CLASSIC, FULL
from tests.support import deep, key

LANES, STEPS, LIMIT = 24, 200, 120
DESCEND, ASCEND = 18, 19


@functools.cache
def played(id):
    """In the full game, gods who often change floor."""
    params = {"god_mode": True} if id == FULL else {}
    env = jaxenv.make_vec(id, LANES, max_episode_steps=LIMIT, view=["flat", "compact"], **params)
    chances = np.ones(env.single_action_space.n)
    chances[DESCEND : ASCEND + 1] = [6, 3][: len(chances[DESCEND:])]

    def policy(key, obs):
        return jaxenv.random.choice(key, len(chances), (LANES,), p=chances)

    def step(state, keys):
        after, timestep = env.step(keys[0], state, policy(keys[1], None))
        own = jaxenv.innermost_state(after)
        return after, (own._replace(floors=None) if id == FULL else own, timestep._replace(final_obs=None))

    play = jax.jit(lambda keys: jax.lax.scan(step, env.reset(key())[0], keys)[1])
    return jax.device_get(play(jax.random.split(key(1), (STEPS, 2))))


@pytest.mark.slow
@pytest.mark.parametrize("id", [CLASSIC, deep(FULL)])
def test_the_time_limit_truncates_and_every_episode_has_a_world_of_its_own(id):
    states, steps = played(id)
    assert (steps.truncated & ~steps.terminated)[LIMIT - 1].sum() > LANES / 3
    worlds = states.map[steps.done]
    assert len(np.unique(worlds, axis=0)) == len(worlds) >= LANES
    assert not states.achievements[steps.done].any()
    assert steps.info["achievements"][steps.done].any()


@pytest.mark.slow
@pytest.mark.parametrize("id", [CLASSIC, FULL])
def test_the_compact_view_holds_the_flat_one_in_a_tenth_of_the_memory(id):
    obs = played(id)[1].obs
    codes, stats = obs["compact"]["map"], obs["compact"]["stats"]
    cells = obs["flat"][..., : -stats.shape[-1]].reshape(*codes.shape[:-1], -1)
    assert size_in_bytes(obs["compact"]) <= size_in_bytes(obs["flat"]) / 10
    assert_array_equal(obs["flat"][..., -stats.shape[-1] :], stats)
    assert (codes.max((0, 1, 2, 3)) > 0).all()
    if id == CLASSIC:
        assert_array_equal(cells[..., :17], codes[..., :1] == np.arange(17))
        assert_array_equal(cells[..., 17:], codes[..., 1:] >> np.arange(4) & 1)
        return
    is_lit = codes[..., :1] > 0
    assert_array_equal(cells[..., :37], is_lit & (codes[..., :1] == np.arange(37)))
    assert_array_equal(cells[..., 37:42], is_lit & (codes[..., 1:2] == np.arange(5)))
    assert_array_equal(cells[..., 42:66], codes[..., 2:3] == np.arange(1, 25))
    for channel, start in ((3, 66), (4, 74)):  # of two projectiles in a cell, the higher kind
        assert_array_equal((cells[..., start : start + 8] * np.arange(1, 9)).max(-1), codes[..., channel])
    assert_array_equal(cells[..., 82:], is_lit)


@pytest.mark.slow
def test_a_floor_is_that_of_the_episodes_seed_whenever_the_player_comes_and_stays_as_it_was_left():
    states, steps = played(FULL)
    generate, returns = jax.jit(lambda seed, floor: _floors.lower_floor(seed, floor, 48, [None] * 4)), 0
    assert set(states.floor.ravel()) == set(range(9))
    for lane in range(LANES):
        left = {}
        for time in range(1 if states.floor[0, lane] == 0 else LIMIT, STEPS):
            before, now = states.floor[time - 1 : time + 1, lane]
            left = {} if steps.done[time, lane] else left | {before: time - 1}
            if now == before or steps.done[time, lane]:
                continue
            if now in left:
                expected, returns = (
                    {name: getattr(states, name)[left[now], lane] for name in ("items", "is_lit", "ladders")},
                    returns + 1,
                )
                assert (
                    states.map[time, lane] != states.map[left[now], lane]
                ).sum() <= 1  # a projectile may wreck
            else:
                expected = generate(states.seed[time, lane], now)
            for name, value in expected.items():
                assert_array_equal(getattr(states, name)[time, lane], value)
            assert (
                states.row[time, lane] * 48 + states.col[time, lane]
                == states.ladders[time, lane, int(now > before)]
            )
    assert returns > 100


@pytest.mark.slow
def test_the_full_games_score_is_its_points_as_a_share_of_226():
    from craftax.craftax.constants import ACHIEVEMENT_REWARD_MAP, Achievement, Action

    info, metadata = played(FULL)[1].info, jaxenv.make(FULL).metadata
    np.testing.assert_allclose(
        info["score"], info["achievements"] @ np.asarray(ACHIEVEMENT_REWARD_MAP) / 2.26, 1e-6
    )
    assert metadata["achievement_names"] == tuple(Achievement(index).name.lower() for index in range(67))
    assert metadata["action_names"] == tuple(action.name.lower() for action in Action)


@pytest.mark.parametrize(("id", "most"), [(CLASSIC, 8000), (FULL, 60_000)])
def test_a_lane_is_small_and_each_action_has_a_key_of_its_own(id, most):
    env = jaxenv.make(id).unwrapped
    assert size_in_bytes(jax.eval_shape(env.initial, key())) <= most
    assert len(Keys(env.action_space, env.metadata).legend()) == env.action_space.n


def test_angles_may_be_lists():
    angles = np.full((5, 5), 0.5)
    from_lists, from_arrays = (
        jaxenv.make(CLASSIC, fractal_noise_angles=[each, None, None, None])
        for each in (angles.tolist(), angles)
    )
    assert from_lists == from_arrays != jaxenv.make(CLASSIC)


@pytest.mark.parametrize(
    ("id", "name", "value"),
    [
        *((CLASSIC, "map_size", size) for size in [(0, 0), (40, 40), (32, 64), 64, (512, 512), (64.0, 64.0)]),
        (FULL, "map_size", (32, 32)),
        (CLASSIC, "spawn_cow_chance", 1.5),
        (CLASSIC, "spawn_zombie_night_chance", -0.1),
        (CLASSIC, "spawn_skeleton_chance", float("nan")),
        (CLASSIC, "zombie_health", 0),
        (CLASSIC, "max_cows", 0),
        (CLASSIC, "fractal_noise_angles", (np.zeros((4, 4)), None, None, None)),
        (CLASSIC, "fractal_noise_angles", 0.5),
        (CLASSIC, "fractal_noise_angles", (np.full((5, 5), 3.0), None, None, None)),
        (FULL, "max_melee_mobs", 17),
        (FULL, "max_attribute", 0),
        (FULL, "day_length", 0),
        (FULL, "mob_despawn_distance", 0),
        (FULL, "max_growing_plants", -1),
    ],
)
def test_an_impossible_parameter_is_refused_by_name(id, name, value):
    with pytest.raises(ValueError, match=f"Craftax.*{name} must be"):
        jaxenv.make(id, **{name: value})


@pytest.mark.slow
@pytest.mark.parametrize("id", [CLASSIC, FULL])
def test_a_played_state_is_a_possible_start(id):
    env = jaxenv.make(id, **{"god_mode": True} if id == FULL else {}).unwrapped
    for time, lane in zip(range(0, STEPS, 10), range(LANES), strict=False):
        state = jax.tree.map(lambda leaf, at=(time, lane): leaf[at], played(id)[0])
        floors = _floors.Floor(np.ones((9, 48, 48)), *[None] * 8)
        assert env.validate_state(state._replace(floors=floors) if id == FULL else state) is None


@pytest.mark.slow
@pytest.mark.unoptimised
@pytest.mark.parametrize(
    ("id", "change", "words"),
    [
        (CLASSIC, lambda state: {"row": 64}, "state.row"),
        (CLASSIC, lambda state: {"map": state.map.at[0, 0].set(17)}, "state.map"),
        (CLASSIC, lambda state: {"inventory": state.inventory._replace(wood=10)}, "state.inventory.wood"),
        (
            CLASSIC,
            lambda state: {"ranged": state.ranged._replace(is_alive=np.ones(2, bool))},
            "state.ranged.health",
        ),
        (FULL, lambda state: {"floor": 3}, "state.floor"),
        (FULL, lambda state: {"floor": 3, "deepest_floor": 3}, "go down with god_mode"),
        (CLASSIC, lambda state: {"map": state.map.at[32, 32].set(4)}, "solid where the player is"),
        (FULL, lambda state: {"mana": 10}, "state.mana"),
        (FULL, lambda state: {"health": jnp.nan}, "state.health"),
        (FULL, lambda state: {"potion_effects": np.zeros(6, int)}, "state.potion_effects"),
        (FULL, lambda state: {"melee": state.melee._replace(is_alive=np.ones(3, bool))}, "share a cell"),
    ],
)
def test_an_impossible_start_is_refused(id, change, words):
    env = jaxenv.make(id)
    state = env.unwrapped.initial(key())
    with pytest.raises(ValueError, match=words):
        env.reset_to(key(), state._replace(**change(state)))

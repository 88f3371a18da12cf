"""The original starts from one of our states. Nothing is drawn after that."""

import collections

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from docs.pictures.scenes_crowds import forager, together
from tests.envs.samples import by_value, disagreements
from tests.support import deep, key

pytestmark = pytest.mark.slow

COOP, CROWDED = "Foraging-8x8-2p-2f-coop-v3", "Foraging-2s-7x7-5p-4f-pen-v3"
RAW = {"observe_agent_levels": False, "normalize_reward": False, "max_player_level": 4, "max_food_level": 6}


def original(task):
    from lbforaging.foraging import ForagingEnv

    sight = max(task.field_size) if task.sight is None else task.sight
    return ForagingEnv(**vars(task) | {"sight": sight, "penalty": float(task.penalty)}, max_episode_steps=50)


def put(theirs, state):
    theirs.reset(seed=0)
    for player, row, column, level in zip(
        theirs.players, *(field.tolist() for field in state[:3]), strict=True
    ):
        player.position, player.level = (row, column), level
    theirs.field[:] = 0
    np.add.at(theirs.field, (state.food_row, state.food_column), state.food_level)
    theirs._food_spawned = theirs.field.sum()
    theirs._gen_valid_moves()


@pytest.mark.parametrize(
    ("id", "params"),
    [
        (COOP, {}),
        (CROWDED, {}),
        deep(CROWDED, RAW),
        deep("Foraging-15x15-4p-5f-v3", {}),
        deep("Foraging-2s-19x19-9p-4f-ind-v3", {}),
    ],
)
def test_episodes_equal_the_originals(id, params):
    env, rng, met = jaxenv.make(id, **params), np.random.default_rng(0), collections.Counter()
    task, theirs, reset, step = env.unwrapped, original(env.unwrapped), jax.jit(env.reset), jax.jit(env.step)
    for episode in range(60):
        state, timestep = jax.device_get(reset(key(episode)))
        put(theirs, state.inner)
        obs, done = theirs._make_gym_obs(), False
        while True:
            assert_array_equal(timestep.obs["observation"], obs)
            legal = [[action.value for action in theirs._valid_actions[player]] for player in theirs.players]
            assert [np.flatnonzero(row).tolist() for row in timestep.obs["action_mask"]] == legal
            task.validate_state(state.inner)
            if done:
                break
            action = together(forager, task, state.inner, rng, (0.1, 0.5, 1)[episode % 3])
            state, timestep = jax.device_get(step(key(), state, action))
            obs, reward, done, *_ = theirs.step(action.tolist())
            assert_array_equal(timestep.reward, np.float32(reward))
            assert (timestep.done, timestep.terminated) == (done, not theirs.field.any())
            met.update(cleared=timestep.terminated, late=timestep.truncated, failed=min(reward) < 0)
        assert env.observation_space.contains(timestep.obs)
    assert (+met).keys() >= {"cleared", "late"} | ({"failed"} if task.penalty else set())


@pytest.mark.parametrize("id", [deep(COOP), CROWDED])
def test_starts_agree_in_distribution(id):
    task, count = jaxenv.make(id).unwrapped, 4000

    def summary(starts):
        players, fields = map(np.array, zip(*starts, strict=True))
        return by_value(
            players=players, cells=fields > 0, foods=(fields > 0).sum((1, 2)), levels=fields.sum((1, 2))
        )

    def shown(theirs):
        return [(*player.position, player.level) for player in theirs.players], theirs.field.copy()

    theirs, found, expected = original(task), [], []
    ours = jax.device_get(jax.jit(jax.vmap(task.initial))(jax.random.split(key(), count)))
    for seed, state in enumerate(map(type(ours)._make, zip(*ours, strict=True))):
        for player in theirs.players:  # as before a first episode
            player.position = None
        theirs.reset(seed=seed)
        expected.append(shown(theirs))
        field = np.zeros(task.field_size, int)
        np.add.at(field, (state.food_row, state.food_column), state.food_level)
        found.append((np.transpose(state[:3]), field))
    assert disagreements(summary(found), summary(expected)) == []


def test_the_originals_ids_have_its_parameters():
    import gymnasium
    import lbforaging  # noqa: F401

    specs = [spec for id, spec in gymnasium.registry.items() if id.startswith("Foraging-")]
    assert len(specs) == 1920
    for spec in specs[::7]:
        task = jaxenv.make(spec.id).unwrapped
        found = vars(task) | {
            "sight": task.sight or task.field_size[0],
            "max_episode_steps": 50,
            "grid_observation": False,
        }
        assert {name: found[name] for name in spec.kwargs} == spec.kwargs

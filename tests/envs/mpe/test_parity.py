"""The tasks beside the installed mpe2."""

import functools
import importlib
import re
from typing import NamedTuple

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from tests.support import key

pytestmark = pytest.mark.earlier_generator

SPREAD, TAG, ADVERSARY = "mpe/SimpleSpread-v4", "mpe/SimpleTag-v4", "mpe/SimpleAdversary-v3"
REFERENCE, SPEAKER = "mpe/SimpleReference-v3", "mpe/SimpleSpeakerListener-v4"
IDS = SPREAD, TAG, ADVERSARY, REFERENCE, SPEAKER
ONE_STEP = {"rtol": 1e-5, "atol": 1e-5}  # float32 beside float64, from the same state
EPISODES = 9

CONTINUOUS = {"continuous_actions": True}
NEAREST = {"num_agent_neighbors": 2, "num_landmark_neighbors": 1}
OTHER_SETTINGS = [
    (SPREAD, {"N": 5, "local_ratio": 0.2, "max_cycles": 12, "radius": 1.2, **NEAREST}),
    (SPREAD, {"N": 4, "knn_mode": "masked", "curriculum": True, **NEAREST}),
    (SPREAD, {"N": 1, "num_agent_neighbors": 2, "terminate_on_success": True}),
    (SPREAD, {"N": 2, "curriculum": True, "curriculum_stage": 1, "terminate_on_success": True}),
    (SPREAD, {"N": 10, "max_cycles": 5}),
    (TAG, {"num_good": 2, "num_adversaries": 2, "num_obstacles": 0, "curriculum": True}),
    (TAG, {"num_good": 3, "num_obstacles": 4, "curriculum": True, "curriculum_stage": 1, **NEAREST}),
    (TAG, {"num_good": 2, "radius": 1.0, "knn_mode": "masked", **NEAREST}),
    (TAG, {"num_good": 2, "num_adversaries": 9, "num_obstacles": 9, "terminate_on_success": True}),
    (TAG, {"num_adversaries": 1, "num_landmark_neighbors": 3, "terminate_on_success": True}),
    (TAG, {"num_good": 2, "radius": 0.8, "curriculum": True, "curriculum_stage": 2}),
    (ADVERSARY, {"N": 9, "radius": 1.0, **NEAREST}),
    (ADVERSARY, {"N": 1, "radius": 1.0, "knn_mode": "masked"}),
    (REFERENCE, {"local_ratio": 0.9}),
]


def original(id, curriculum_stage=None, **params):
    module = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", id.removeprefix("mpe/")).lower()
    env = importlib.import_module(f"mpe2.{module}").parallel_env(**params)
    if curriculum_stage is not None:
        # Its set_curriculum_stage is lost in a base class's empty setter, so the stage is moved to the front.
        scenario = env.unwrapped.scenario
        scenario.CURRICULUM_STAGES = scenario.CURRICULUM_STAGES[curriculum_stage:]
    return env


def fields_of(id, world):
    """The original's world, as the fields of our state."""
    movers = [agent.state for agent in world.agents if agent.movable]
    places = [landmark.state.p_pos for landmark in world.landmarks]
    fields = [[at.p_pos for at in movers], [at.p_vel for at in movers], np.reshape(places, (-1, 2))]
    if id == ADVERSARY:
        fields.append(world.landmarks.index(world.agents[0].goal_a))
    elif id in (REFERENCE, SPEAKER):
        speakers = [agent for agent in world.agents if not agent.silent]
        goals = [world.landmarks.index(agent.goal_b) for agent in speakers]
        fields += goals if id == REFERENCE else goals[0], [agent.state.c for agent in speakers]
    return tuple(np.array(field) for field in fields)


def choose(env, name, style, rng):
    """Random actions, ones that run out of bounds, or ones that head for a landmark or the last agent."""
    space, world = env.action_space(name), env.unwrapped.world
    index = env.possible_agents.index(name)
    agent, is_discrete = world.agents[index], space.shape == ()
    action = rng.integers(space.n) if is_discrete else rng.random(space.shape, np.float32)
    if style == "random" or not agent.movable:
        return action
    chases = name.startswith("adversary") or not world.landmarks
    prey = world.agents[-1 - index % 2 * (len(world.agents) > 8)]
    target = prey if chases else world.landmarks[index % len(world.landmarks)]
    way = target.state.p_pos - agent.state.p_pos - 0.3 * agent.state.p_vel
    way = agent.state.p_pos if style == "away" else way
    strengths = np.array([0.03, -way[0], way[0], -way[1], way[1]])
    if is_discrete:
        return action - action % 5 + strengths.argmax()
    return np.concatenate([np.clip(3 * strengths, 0, 1), action[5:]], dtype=np.float32)


class Step(NamedTuple):
    time: int
    before: tuple
    action: dict
    after: tuple
    obs: dict
    reward: dict
    terminated: bool
    truncated: bool
    global_state: np.ndarray


def recording(id, **params):
    """Every step of some episodes of the original, stacked."""
    env, rng, steps = original(id, **params), np.random.default_rng(0), []
    for seed in range(EPISODES):
        env.reset(seed=seed)
        while env.agents:
            time, before = env.unwrapped.steps, fields_of(id, env.unwrapped.world)
            style = ("random", "away", "towards")[seed % 3]
            action = {name: choose(env, name, style, rng) for name in env.agents}
            obs, reward, terminated, truncated, _ = env.step(action)
            flags = all(terminated.values()), all(truncated.values())
            after = fields_of(id, env.unwrapped.world)
            steps.append(Step(time, before, action, after, obs, dict(reward), *flags, env.state()))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *steps)


def grouped(by_agent, names):
    teams = {}
    for name in names:
        teams.setdefault(name.rpartition("_")[0], []).append(by_agent[name])
    stacked = {team: np.stack(values, 1) for team, values in teams.items()}
    return stacked if len(stacked) > 1 else stacked["agent"]


def assert_close(actual, expected, **tolerance):
    assert jax.tree.map(np.shape, actual) == jax.tree.map(np.shape, expected)
    jax.tree.map(functools.partial(assert_allclose, **tolerance), actual, expected)


def assert_parity(id, params):
    """Checks each step from the original's state, then whole episodes from its starts alone."""
    env, steps = jaxenv.make(id, **params), recording(id, **params)
    names, theirs = env.metadata["agent_names"], original(id, **params)
    assert list(names) == theirs.possible_agents
    assert env.unwrapped.global_state_space.shape == theirs.state_space.shape
    template = jax.eval_shape(env.initial, key())
    before = jax.tree.map(
        lambda field, like: field.astype(like.dtype), type(template.inner)(*steps.before), template.inner
    )
    state, action = type(template)(before, np.int32(steps.time)), grouped(steps.action, names)
    step = jax.jit(jax.vmap(env.step, (None, 0, 0)))
    after, timestep = jax.device_get(step(key(), state, action))

    assert_close(tuple(after.inner), steps.after, **ONE_STEP)
    assert_close(timestep.obs, grouped(steps.obs, names), **ONE_STEP)
    assert_close(timestep.reward, grouped(steps.reward, names), **ONE_STEP)
    assert_close(env.unwrapped.global_state(timestep.obs), steps.global_state, **ONE_STEP)
    assert_array_equal(timestep.terminated, steps.terminated)
    assert_array_equal(timestep.truncated & ~timestep.terminated, steps.truncated)
    assert env.observation_space.shape == jax.tree.map(lambda leaf: leaf.shape[1:], timestep.obs)

    def carried_on(start, successor):
        is_first = (steps.time == 0).reshape(-1, *[1] * (start.ndim - 1))
        return np.where(is_first, start, np.roll(successor, 1, axis=0))

    for _ in range(env.max_episode_steps):  # each pass lets our own states reach one step further
        after, timestep = jax.device_get(step(key(), jax.tree.map(carried_on, state, after), action))
    assert_close(tuple(after.inner), steps.after, rtol=0, atol=2e-3)  # contacts amplify roundings
    return steps


@pytest.mark.parametrize("params", [{}, CONTINUOUS], ids=["discrete", "continuous"])
@pytest.mark.parametrize("id", IDS)
def test_every_step_is_the_originals(id, params):
    steps = assert_parity(id, params)
    assert np.abs(steps.after[0]).max() > 2
    if id == SPREAD:  # the rewards differ only by collisions
        assert (steps.reward["agent_0"] != steps.reward["agent_1"]).any()
    if id == TAG:
        position, velocity, obstacles = steps.after
        assert (steps.reward["adversary_0"] > 0).any()
        assert (np.linalg.norm(position[:, :, None] - obstacles[:, None], axis=-1) < 0.25).any()
        assert_allclose(np.linalg.norm(velocity, axis=-1).max(0), [1, 1, 1, 1.3])
        assert np.histogram(np.abs(position[:, 3]), [0, 0.9, 1, 2.15, np.inf])[0].all()


@pytest.mark.slow
@pytest.mark.parametrize(("id", "params"), OTHER_SETTINGS, ids=str)
def test_every_step_is_the_originals_with_other_parameters(id, params):
    steps = assert_parity(id, params)
    assert steps.terminated.any() == ("terminate_on_success" in params)


@pytest.mark.parametrize("params", [{}, CONTINUOUS], ids=["discrete", "continuous"])
@pytest.mark.parametrize("id", IDS)
def test_the_action_spaces_are_the_originals(id, params):
    space, theirs = jaxenv.make(id, **params).action_space, original(id, **params)
    for name in theirs.possible_agents:
        ours = space[name.rpartition("_")[0]] if isinstance(space, jaxenv.spaces.Dict) else space
        wanted = theirs.action_space(name)
        if params:
            assert (ours.shape[1:], ours.low.min(), ours.high.max()) == (wanted.shape, 0, 1)
        else:
            assert ours.n == wanted.n


@pytest.mark.parametrize("id", IDS)
def test_starts_have_the_originals_distribution(id):
    def columns(fields):
        return np.concatenate([np.reshape(field, (len(field), -1)) for field in fields], axis=1).T

    theirs = original(id).unwrapped
    theirs.reset(seed=0)
    worlds = [theirs.reset() or fields_of(id, theirs.world) for _ in range(1500)]
    wanted = columns(map(np.stack, zip(*worlds, strict=True)))
    drawn = columns(
        jax.device_get(jaxenv.innermost_state(jax.jit(jaxenv.make_vec(id, 4000).reset)(key())[0]))
    )
    assert stats.ks_2samp(drawn, wanted, axis=1, method="asymp").pvalue.min() > 1e-4
    assert_allclose([drawn.min(1), drawn.max(1)], [wanted.min(1), wanted.max(1)], atol=0.02)
    correlations = np.corrcoef(drawn[drawn.std(1) > 0])
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.07

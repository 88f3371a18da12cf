"""The control tasks against the installed Gymnasium."""

from typing import NamedTuple

import gymnasium
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from tests.support import key

SAMPLES = 3000


class Task(NamedTuple):
    low: list  # states are drawn between these bounds, and often on them
    high: list
    changed: dict  # other values for the constants that Gymnasium has as attributes
    tolerance: float = 2e-6  # about 16 roundings of float32, relative to the size of each field


VALLEY = {"min_position": -1.1, "max_position": 0.55, "max_speed": 0.05, "goal_position": 0.3}
TASKS = {
    "CartPole-v1": Task(
        [-2.45, -3, -0.22, -3.5],
        [2.45, 3, 0.22, 3.5],
        {
            **{"gravity": 3.7, "masscart": 1.5, "masspole": 0.3, "length": 0.8, "force_mag": 7, "tau": 0.03},
            **{"x_threshold": 2, "theta_threshold_radians": 0.15, "kinematics_integrator": "semi-implicit"},
            "sutton_barto_reward": True,
        },
    ),
    "Pendulum-v1": Task(
        [-10, -8], [10, 8], {"g": 3.7, "m": 1.5, "l": 0.7, "dt": 0.03, "max_speed": 6, "max_torque": 1}
    ),
    # One step is four evaluations of stiff dynamics, which magnify each rounding.
    "Acrobot-v1": Task(
        [-np.pi, -np.pi, -6, -12],
        [np.pi, np.pi, 6, 12],
        {
            **{"link_length_1": 1.2, "link_mass_1": 0.8, "link_mass_2": 1.3, "link_moi": 1.4, "dt": 0.1},
            **{"link_com_pos_1": 0.4, "link_com_pos_2": 0.7, "max_vel_1": 5, "max_vel_2": 9},
            **{"book_or_nips": "nips", "torque_mag": 2},
        },
        tolerance=2e-5,
    ),
    "MountainCar-v0": Task(
        [-1.2, -0.07], [0.6, 0.07], VALLEY | {"goal_velocity": 0.02, "force": 0.002, "gravity": 0.004}
    ),
    "MountainCarContinuous-v0": Task(
        [-1.2, -0.07],
        [0.6, 0.07],
        VALLEY | {"goal_velocity": 0.02, "power": 0.003, "min_action": -0.5, "max_action": 2},
    ),
}
every_task = pytest.mark.parametrize("id", TASKS)


def reference_with(id, params):
    env = gymnasium.make(id).unwrapped
    for name, value in params.items():
        if name == "torque_mag":
            name, value = "AVAIL_TORQUE", [-value, 0, value]
        (attribute,) = [each for each in (name, name.upper(), f"_{name}") if hasattr(env, each)][:1]
        setattr(env, attribute, value)
    if id == "CartPole-v1":
        env.total_mass, env.polemass_length = env.masscart + env.masspole, env.masspole * env.length
    return env


def draw_states_and_actions(id):
    task, rng, space = TASKS[id], np.random.default_rng(0), jaxenv.make(id).action_space
    states = np.interp(rng.random((SAMPLES, len(task.low))), [0.05, 0.95], [0, 1])
    states = np.float32(task.low + states * np.subtract(task.high, task.low))
    if isinstance(space, jaxenv.spaces.Discrete):
        return states, rng.integers(space.n, size=SAMPLES)
    return states, np.float32(rng.uniform(2 * space.low, 2 * space.high, (SAMPLES, 1)))  # half out of range


def state_type_of(env):
    return type(jax.eval_shape(env.unwrapped.initial, key()))


@jax.jit
def step_from(env, states, actions):
    timestep = env.step(key(1), env.reset_to(key(), state_type_of(env)(*states.T))[0], actions)[1]
    return timestep.final_obs, timestep.reward, timestep.terminated


def our_steps(id, params, states, actions):
    repeated = np.arange(SAMPLES) % len(states)  # so that fewer states need no program of their own
    results = step_from(jaxenv.make_vec(id, SAMPLES, **params), states[repeated], actions[repeated])
    return tuple(np.asarray(result)[: len(states)] for result in results)


def their_steps(id, params, states, actions):
    env, results = reference_with(id, params), []
    for state, action in zip(states, actions, strict=True):
        env.state, env.steps_beyond_terminated = np.float64(state), None
        results.append(env.step(action)[:3])
    return tuple(map(np.array, zip(*results, strict=True)))


def assert_steps_match(id, params, states, actions, tolerance=None):
    obs, reward, ended = their_steps(id, params, states, actions)
    ours = our_steps(id, params, states, actions)
    tolerance, size = tolerance or TASKS[id].tolerance, np.abs(obs).max(0)
    assert_allclose(ours[0] / size, obs / size, rtol=0, atol=tolerance)
    assert_allclose(ours[1], reward, rtol=tolerance, atol=tolerance)
    assert_array_equal(ours[2], ended)
    return obs, ended


@every_task
def test_spaces_and_time_limits_are_gymnasiums(id):
    ours, theirs = jaxenv.make(id), gymnasium.make(id)
    assert ours.max_episode_steps == theirs.spec.max_episode_steps
    for name in ("observation_space", "action_space"):
        space = getattr(theirs, name)
        is_box = isinstance(space, gymnasium.spaces.Box)
        expected = jaxenv.spaces.Box(space.low, space.high) if is_box else jaxenv.spaces.Discrete(space.n)
        assert getattr(ours, name) == expected


@every_task
@pytest.mark.parametrize("constants", ["default", "changed"])
def test_steps_match_all_over_the_state_space(id, constants):
    params = TASKS[id].changed if constants == "changed" else {}
    obs, ended = assert_steps_match(id, params, *draw_states_and_actions(id))
    assert 50 < ended.sum() < SAMPLES - 50 or id == "Pendulum-v1"
    space = jaxenv.make(id, **params).observation_space
    if id != "CartPole-v1" and (params or id != "Acrobot-v1"):  # speeds were clipped at both ends
        assert (obs[:, -1].min(), obs[:, -1].max()) == (space.low[-1], space.high[-1])


def test_acrobot_matches_at_its_speed_limits():
    rng, limits = np.random.default_rng(0), np.array([4 * np.pi, 9 * np.pi])
    speeds = limits * rng.choice([-1, 1], (500, 2))
    states = np.float32(np.hstack([rng.uniform(-np.pi, np.pi, (500, 2)), speeds]))
    # At full speed the integrator's inner angles reach hundreds of radians, where float32 is coarse.
    obs, _ = assert_steps_match("Acrobot-v1", {}, states, rng.integers(3, size=500), tolerance=2e-3)
    assert ((np.abs(obs[:, 4:]) == np.float32(limits)).sum(0) > 20).all()


@pytest.mark.parametrize("id", ["MountainCar-v0", "MountainCarContinuous-v0"])
def test_the_left_wall_stops_the_car_and_the_right_one_does_not(id):
    states, actions = np.float32([[-1.19, -0.06], [0.59, 0.06]]), draw_states_and_actions(id)[1][:2]
    obs, _ = assert_steps_match(id, {}, states, actions)
    assert obs[0].tolist() == [np.float32(-1.2), 0]
    assert obs[1, 0] == np.float32(0.6)
    assert obs[1, 1] > 0.05


@every_task
def test_whole_episodes_match_step_by_step(id):
    """Each step starts from Gymnasium's state, since chaos would part two free runs in any precision."""
    env, states, actions = gymnasium.make(id), [], []
    env.action_space.seed(0)
    obs, _ = env.reset(seed=0)
    for _ in range(SAMPLES):
        states.append(env.unwrapped.state)
        action = env.action_space.sample()
        if env.np_random.random() < 0.7 and id != "CartPole-v1":  # pushing with the motion reaches the goal
            push = np.sign(obs[-1])
            action = np.float32([push]) if action.shape else int(push) + 1
        actions.append(action)
        obs, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            obs, _ = env.reset()
    states = np.array(states, float)
    if id == "Pendulum-v1":  # Gymnasium's angle grows without bound
        states[:, 0] = np.angle(np.exp(1j * states[:, 0]))
    _, ended = assert_steps_match(id, {}, np.float32(states), np.array(actions))
    assert ended.sum() >= 3 or id == "Pendulum-v1"


@every_task
def test_a_free_run_stays_with_gymnasiums(id):
    theirs, ours = gymnasium.make(id), jaxenv.make(id)
    theirs.reset(seed=0)
    theirs.action_space.seed(0)
    state_type = state_type_of(ours)
    state, _ = ours.reset_to(key(), state_type(*np.float32(theirs.unwrapped.state)))
    step = jax.jit(ours.step)
    for _ in range(50):
        action = theirs.action_space.sample()
        obs, reward, terminated, *_ = theirs.step(action)
        state, timestep = step(key(), state, action)
        assert_allclose([*timestep.obs, timestep.reward], [*obs, reward], atol=1e-4)
        assert timestep.terminated == terminated
        if terminated:
            break


@pytest.mark.slow
@every_task
def test_start_states_match_in_distribution(id):
    theirs, expected = gymnasium.make(id), []
    for seed in range(SAMPLES):
        theirs.reset(seed=seed)
        expected.append(theirs.unwrapped.state)
    env = jaxenv.make_vec(id, SAMPLES, max_episode_steps=1)
    first, _ = jax.jit(env.reset)(key())
    second, _ = jax.jit(env.step)(key(1), first, env.action_space.zeros())
    for state in (first, second):
        fields = np.array(jaxenv.innermost_state(state))
        for field, reference in zip(fields, np.transpose(expected), strict=True):
            assert stats.ks_2samp(field, reference, method="asymp").pvalue > 1e-3
        varying = fields[fields.std(1) > 0]
        assert np.abs(np.corrcoef(varying) - np.eye(len(varying))).max() < 4 / np.sqrt(SAMPLES)


def test_acrobots_torque_noise_matches_in_distribution():
    arguments = "Acrobot-v1", {"torque_noise_max": 0.5}, np.zeros((SAMPLES, 4), np.float32), [2] * SAMPLES
    theirs = reference_with(*arguments[:2])
    theirs.reset(seed=0)
    expected = []
    for _ in range(SAMPLES):
        theirs.state = np.zeros(4)
        expected.append(theirs.step(2)[0][-1])
    ours = our_steps(*arguments[:3], np.array(arguments[3]))[0][:, -1]
    assert stats.ks_2samp(ours, expected, method="asymp").pvalue > 1e-3


@pytest.mark.slow
@every_task
def test_every_parameter_changes_something(id):
    env = jaxenv.make_vec(id, SAMPLES)
    states, actions = draw_states_and_actions(id)
    state_type = state_type_of(env)

    @jax.jit
    def behaviour(env):
        return env.reset(key()), env.step(key(1), env.reset_to(key(), state_type(*states.T))[0], actions)

    usual = jax.tree.leaves(behaviour(env))
    for name, value in vars(env.unwrapped).items():
        other = TASKS[id].changed.get(name) or 0.9 * value + 0.01
        changed = jax.tree.leaves(behaviour(env.with_params(**{name: other})))
        assert any((a != b).any() for a, b in zip(usual, changed, strict=True)), name


@pytest.mark.slow
@every_task
def test_gradients_match_gymnasiums_finite_differences(id):
    env, action = jaxenv.make(id).unwrapped, draw_states_and_actions(id)[1][0] * 0 + 1
    state_type = state_type_of(env)
    constant = {"CartPole-v1": "masspole", "Pendulum-v1": "l", "Acrobot-v1": "link_mass_2"}.get(id)
    constant = constant or ("power" if action.shape else "gravity")
    state = 0.4 * np.array(TASKS[id].high) * 0.7
    point = np.array([*state, getattr(env, constant), *([0.3] if action.shape else [])])

    def parts(point):
        return point[: len(state)], {constant: point[len(state)]}, point[-1:] if action.shape else action

    def ours(point):
        fields, params, action = parts(point)
        timestep = env.with_params(**params).step(key(), state_type(*fields), action)[1]
        return jax.numpy.append(timestep.obs, timestep.reward)

    def theirs(point):
        fields, params, action = parts(point)
        return np.append(*(each[0] for each in their_steps(id, params, [fields], [action])[:2]))

    steps = 0.01 * np.diag(np.maximum(np.abs(point), 0.1))
    expected = [(theirs(point + step) - theirs(point - step)) / (2 * step.sum()) for step in steps]
    assert_allclose(jax.jit(jax.jacrev(ours))(np.float32(point)).T, expected, rtol=5e-3, atol=5e-4)

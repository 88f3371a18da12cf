"""The ten tasks beside Gymnasium's. Each has one program that steps it, since compiling one takes long."""

import copy
import dataclasses
import functools
import inspect

import gymnasium
import jax
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from jaxenv.agents import PPO
from jaxenv.envs.mujoco import IDS
from tests.envs.trained import trained_policy
from tests.support import deep, key, tiered

LANES = 32
TOLERANCE = {"rtol": 1e-3, "atol": 1e-3}
FORCE_TOLERANCE = {"rtol": 1e-3, "atol": 1e-2}  # a contact turns each m/s of error into about 50 N
MOST_ON_AN_EDGE = 8  # of 1,024 steps. A figure that lies still grazes the floor in a few
HUMANOIDS = ("Humanoid-v5", "HumanoidStandup-v5")
ON_THE_GROUND = ("Hopper-v5", "Walker2d-v5", "HalfCheetah-v5", "Ant-v5", *HUMANOIDS)
ENDLESS = ("Reacher-v5", "Swimmer-v5", "HalfCheetah-v5", "HumanoidStandup-v5")
IN_CI = [id for id in IDS if id not in HUMANOIDS]  # which take a minute to compile
MORE_INFO = {"HumanoidStandup-v5": ["reward_survive"]}

_RUNNER = {"forward_reward_weight": 2.0, "ctrl_cost_weight": 0.3}
_SURVIVOR = _RUNNER | {"healthy_reward": 3.0}
OTHER_VALUES = {
    "InvertedDoublePendulum-v5": {"healthy_reward": 3.0},
    "Reacher-v5": {"reward_dist_weight": 2.0, "reward_control_weight": 0.3},
    "Swimmer-v5": _RUNNER,
    "HalfCheetah-v5": _RUNNER,
    "Hopper-v5": _SURVIVOR | {"healthy_state_range": (-3.0, 2.0), "healthy_z_range": (1.2, 2.0)},
    "Walker2d-v5": _SURVIVOR | {"healthy_angle_range": (-0.3, 0.1), "terminate_when_unhealthy": False},
    "Ant-v5": _SURVIVOR
    | {"healthy_z_range": (0.5, 0.7), "contact_cost_weight": 0.01, "contact_force_range": (-0.5, 2.0)},
    "Humanoid-v5": _SURVIVOR
    | {"healthy_z_range": (1.2, 1.35), "contact_cost_weight": 1e-5, "contact_cost_range": (0.1, 0.5)},
    "HumanoidStandup-v5": {
        "ctrl_cost_weight": 0.3,
        "impact_cost_weight": 1e-5,
        "impact_cost_range": (0.1, 0.5),
    },
}


def each_of(ids, quick=("InvertedPendulum-v5",), slow=IN_CI):
    return pytest.mark.parametrize("id", tiered(ids, quick, slow))


def gymnasiums(id, **params):
    """With Newton's solver. The humanoids' files name PGS, which stops short of the optimum."""
    original = gymnasium.make(id, **params)
    original.unwrapped.model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
    return original


def first_tolerance(id):
    """A humanoid's first observation is no mere copy of its state: it has inertias, summed in float32."""
    return {"atol": 1e-6, "rtol": 1e-6 if id in HUMANOIDS else 1e-7}


def pair(id, **params):
    return jaxenv.make(id, **params).unwrapped, gymnasiums(id, **params).unwrapped


@jax.jit
def placed(env, qpos, qvel):
    return jax.vmap(lambda *state: env.reset_to(key(), env.state_at(*state)))(qpos, qvel)


@jax.jit
def stepped(env, states, actions):
    return jax.vmap(env.step, (None, 0, 0))(key(), states, actions)


@functools.cache
def starts(id):
    """Positions and velocities, side by side."""
    initial = jaxenv.make(id).unwrapped.initial
    draw = jax.jit(lambda key: jax.vmap(initial)(jax.random.split(key, 1000))[:2])
    return np.concatenate(draw(key()), axis=1)


def random_actions(space, *shape):
    return np.random.default_rng(0).uniform(space.low, space.high, shape + space.shape).astype(np.float32)


def place(original, state):
    original.reset(seed=0)
    original.set_state(*np.split(np.float64(state), [original.model.nq]))


@functools.cache
def visited(id, batches=4, policy=None):
    """States of Gymnasium's episodes, the actions taken there, and whether anything touched."""
    original, rows = gymnasiums(id, max_episode_steps=None if policy else 100), []
    obs, _ = original.reset(seed=0)
    for at_random in random_actions(original.action_space, 10 * batches * LANES):
        state, action = original.unwrapped.state_vector(), np.float32(policy(obs)) if policy else at_random
        obs, _, terminated, truncated, _ = original.step(action)
        rows.append((np.float32(state), action, original.unwrapped.data.ncon > 0, terminated))
        if terminated or truncated:
            obs, _ = original.reset()
    states, actions, touches, ends = map(np.array, zip(*rows, strict=True))
    chosen = np.random.default_rng(0).permutation(len(rows))[: batches * LANES]
    chosen[: ends.sum().clip(max=8)] = np.flatnonzero(ends)[:8]
    return states[chosen], actions[chosen], touches[chosen]


def without_forces(env):
    """The part of an observation before the contact forces."""
    return slice(-6 * (env.model.nbody - 1) if "cfrc_ext" in env.derived else None)


def compare_steps(env, original, states, *actions):
    """Takes a step for each batch of actions, compares the last, and gives Gymnasium's `terminated`."""
    batch, _ = placed(env, *np.split(states, [env.model.nq], axis=1))
    for action in actions:
        batch, ours = stepped(env, batch, action)
    ours, theirs = jax.device_get(ours), []
    for lane, state in enumerate(states):
        place(original, state)
        # Gymnasium's info holds views of MuJoCo's data.
        theirs.append(copy.deepcopy([original.step(action[lane]) for action in actions][-1]))
    obs, reward, terminated, truncated, infos = zip(*theirs, strict=True)
    motion = without_forces(env)
    assert_allclose(ours.obs[:, motion], np.array(obs)[:, motion], **TOLERANCE)
    assert_allclose(ours.obs, obs, **FORCE_TOLERANCE)
    assert_allclose(ours.reward, reward, **TOLERANCE)
    assert_array_equal(ours.terminated, terminated)
    assert_array_equal(ours.truncated, truncated)
    assert ours.info.keys() == infos[0].keys() | set(MORE_INFO.get(original.spec.id, ())) | {"diverged"}
    for name in infos[0]:
        assert_allclose(ours.info[name], [info[name] for info in infos], err_msg=name, **TOLERANCE)
    return np.array(terminated)


def misses(env, obs, original, state, action):
    """Whether `obs` is outside the tolerance of Gymnasium's next observation."""
    place(original, state)
    expected, motion = original.step(action)[0], without_forces(env)
    agrees = np.allclose(obs, expected, **FORCE_TOLERANCE)
    return not (agrees and np.allclose(obs[motion], expected[motion], **TOLERANCE))


def is_on_an_edge(env, original, state, action):
    """Whether Gymnasium's own step jumps if it starts a micron away, as where a contact just begins."""
    place(original, state)
    obs, shifts = original.step(action)[0], np.random.default_rng(0).uniform(-1e-6, 1e-6, (32, len(state)))
    return any(misses(env, obs, original, state + shift, action) for shift in shifts)


def compare_1024_steps(id, policy=None):
    """Gives where anything touched, and Gymnasium's `terminated`. No float32 can match a step on an edge."""
    (env, original), (states, actions, touches) = pair(id), visited(id, 32, policy)
    ends, missed = [], []
    for lanes in np.arange(1024).reshape(-1, LANES):
        batch, _ = placed(env, *np.split(states[lanes], [env.model.nq], axis=1))
        rows = zip(lanes, np.asarray(stepped(env, batch, actions[lanes])[1].obs), strict=True)
        missed += [lane for lane, obs in rows if misses(env, obs, original, states[lane], actions[lane])]
        others = np.resize(np.setdiff1d(lanes, missed), LANES)
        ends.append(compare_steps(env, original, states[others], actions[others]))
    assert len(missed) <= MOST_ON_AN_EDGE
    assert [lane for lane in missed if not is_on_an_edge(env, original, states[lane], actions[lane])] == []
    return touches, np.concatenate(ends)


@pytest.mark.deep
@pytest.mark.parametrize("id", IDS)
def test_a_trained_policys_step_is_gymnasiums(id):
    touches, _ = compare_1024_steps(id, trained_policy(id))
    assert (touches.sum() > 20) == (id in ON_THE_GROUND)


@each_of(IDS)
def test_a_step_is_gymnasiums(id):
    touches, ends = compare_1024_steps(id)
    assert (touches.sum() > 20) == (id in ON_THE_GROUND)
    assert ends.any() == (id not in ENDLESS)


@each_of(IDS)
def test_a_second_step_is_gymnasiums(id):
    # It starts from what the first has left: a warm solver, and in Ant the torso's place at RK4's last stage.
    states, actions, _ = visited(id)
    compare_steps(*pair(id), states[-LANES:], actions[-LANES:], actions[:LANES])


@each_of(OTHER_VALUES)
def test_other_weights_and_ranges_act_as_in_gymnasium(id):
    states, actions, _ = visited(id)
    compare_steps(*pair(id, **OTHER_VALUES[id]), states[:LANES], actions[:LANES])


@pytest.mark.deep
def test_standups_weight_for_height_acts_although_gymnasium_ignores_it():
    env, original = pair("HumanoidStandup-v5", uph_cost_weight=2.0)
    states, actions, _ = (part[:LANES] for part in visited("HumanoidStandup-v5"))
    batch, _ = placed(env, *np.split(states, [env.model.nq], axis=1))
    place(original, states[0])
    expected = 2 * original.step(actions[0])[4]["reward_linup"]
    assert_allclose(stepped(env, batch, actions)[1].info["reward_linup"][0], expected, **TOLERANCE)


@each_of(IDS)
def test_the_first_observation_and_info_are_gymnasiums(id):
    (env, original), rows = pair(id), []
    for seed in range(LANES):
        rows.append((*copy.deepcopy(original.reset(seed=seed)), np.float32(original.state_vector())))
    obs, infos, states = zip(*rows, strict=True)
    _, first = placed(env, *np.split(np.array(states), [env.model.nq], axis=1))
    assert_allclose(first.obs, obs, **first_tolerance(id))
    for name in infos[0]:
        assert_allclose(first.info[name], [info[name] for info in infos], atol=1e-6, err_msg=name)


def returns_and_lengths(env, states, actions):
    batch, _ = placed(env, *np.split(states, [env.model.nq], axis=1))
    totals, going = np.zeros((2, LANES)), np.ones(LANES, bool)
    for action in actions:
        batch, timestep = stepped(env, batch, action)
        totals += going * np.stack([timestep.reward, np.ones(LANES)])
        if not (going := going & ~np.asarray(timestep.done)).any():
            break
    return totals


@each_of(IDS, slow=["Hopper-v5"])
def test_random_returns_are_distributed_as_gymnasiums(id):
    # Both get the same starts and actions. That takes most of the sampling error out of the comparison,
    # except where episodes are long and chaotic.
    (env, original), horizon = pair(id), 50 if id in ("Reacher-v5", "Ant-v5") else 100
    batches = 4 if id in ("HalfCheetah-v5", *HUMANOIDS) else 1
    states, actions = (
        starts(id)[: batches * LANES],
        random_actions(env.action_space, horizon, batches * LANES),
    )
    parts = zip(np.split(states, batches), np.split(actions, batches, axis=1), strict=True)
    ours = np.concatenate([returns_and_lengths(env, *part) for part in parts], axis=1)
    theirs = np.zeros_like(ours)
    for lane, state in enumerate(states):
        place(original, state)
        for action in actions[:, lane]:
            _, reward, terminated, *_ = original.step(action)
            theirs[:, lane] += reward, 1
            if terminated:
                break

    for own, expected in zip(ours, theirs, strict=True):  # returns, then lengths
        assert abs(np.mean(own - expected)) <= 4 * stats.sem(own - expected) + 1e-3
        assert stats.wasserstein_distance(own, expected) <= 0.25 * expected.std()


@each_of(IDS, quick=("InvertedPendulum-v5", "Reacher-v5"))
def test_the_reset_noise_is_gymnasiums(id):
    original, ours, theirs = gymnasium.make(id).unwrapped, starts(id), []
    for seed in range(len(ours)):
        original.reset(seed=seed)
        theirs.append(original.state_vector())
    for own, expected in zip(ours.T, np.float32(theirs).T, strict=True):
        assert stats.ks_2samp(own, expected, method="asymp").pvalue > 1e-4
        assert own.std() == pytest.approx(expected.std(), rel=0.12)
    varied = ours[:, ours.std(0) > 0]
    assert np.abs(np.corrcoef(varied.T) - np.eye(varied.shape[1])).max() < 0.15


@pytest.mark.parametrize("id", IDS)
def test_spaces_limits_and_keywords_are_gymnasiums(id):
    env, original = pair(id)
    for name in ("observation_space", "action_space"):
        own, expected = getattr(env, name), getattr(original, name)
        assert own == jaxenv.spaces.Box(np.float32(expected.low), np.float32(expected.high))
    assert jaxenv.make(id).max_episode_steps == gymnasium.spec(id).max_episode_steps
    assert (env.dt, env.render_fps) == (original.dt, original.metadata["render_fps"])
    keywords = dict(inspect.signature(type(original)).parameters)
    del keywords["default_camera_config"], keywords["kwargs"]
    assert keywords.keys() <= {field.name for field in dataclasses.fields(env)}
    assert env == type(env)(**{name: keyword.default for name, keyword in keywords.items()})


@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("Hopper-v5", {"exclude_current_positions_from_observation": False}),
        ("Swimmer-v5", {"exclude_current_positions_from_observation": False}),
        ("Ant-v5", {"include_cfrc_ext_in_observation": False}),
        deep(
            "Humanoid-v5", {"include_cinert_in_observation": False, "include_cfrc_ext_in_observation": False}
        ),
        deep("Humanoid-v5", {"exclude_current_positions_from_observation": False}),
        deep("HumanoidStandup-v5", {"include_cvel_in_observation": False}),
        deep("HumanoidStandup-v5", {"include_qfrc_actuator_in_observation": False}),
    ],
)
def test_the_observations_options_are_gymnasiums(id, params):
    env, original = pair(id, **params)
    obs, _ = original.reset(seed=0)
    observe = jax.jit(lambda qpos, qvel: env.observe(env.state_at(qpos, qvel)))
    assert_allclose(observe(original.data.qpos, original.data.qvel), obs, **first_tolerance(id))
    assert env.observation_space.shape == obs.shape


@each_of(IDS, quick=("InvertedPendulum-v5", "Reacher-v5"))
def test_a_reset_runs_no_dynamics(id):
    assert dynamics_in(jaxenv.make_vec(id, 2).reset, key()) == 0


def test_auto_reset_adds_no_dynamics_to_a_step():
    def in_a_step(env, action):
        return dynamics_in(env.step, key(), jax.eval_shape(env.reset, key())[0], action)

    alone = in_a_step(jaxenv.make("InvertedPendulum-v5"), np.zeros(1, np.float32))
    assert 0 < alone == in_a_step(jaxenv.make_vec("InvertedPendulum-v5", 2), np.zeros((2, 1), np.float32))


def dynamics_in(function, *arguments):
    """The solver is the only loop of unknown length."""

    def count(jaxpr):
        parts = [part for equation in jaxpr.eqns for part in jax.tree.leaves(equation.params)]
        inner = sum(count(part) for part in parts if hasattr(part, "eqns"))
        return inner + sum(equation.primitive.name == "while" for equation in jaxpr.eqns)

    return count(jax.make_jaxpr(function)(*arguments))


@pytest.mark.deep
def test_ppo_solves_the_inverted_pendulum():
    agent = PPO.tuned("InvertedPendulum-v5")
    returns = agent.evaluate(agent.train(key())[0], key(1), 16).returns
    assert returns.mean() >= gymnasium.spec("InvertedPendulum-v5").reward_threshold

"""dm_control's own tasks, and ways to play them."""

import functools
from typing import NamedTuple

import jax
import mujoco.rollout
import numpy as np

from benchmarks.locomotion import dm_controls
from tests.envs.trained import trained_policy

EPISODES, STEPS = 8, 128


def names(id):
    """Its domain and task."""
    return id.removeprefix("dm_control/").removesuffix("-v0").split("-")


def target_of(original):
    """In a tuple, or in a task without a drawn target none."""
    physics = original.physics
    if hasattr(physics, "finger_to_target"):
        return (physics.named.model.geom_pos["target", :2].copy(),)
    return (physics.target_position(),) if type(original.task).__name__ == "Turn" else ()


def state_of(original):
    """The arguments of `state_at`."""
    return original.physics.position(), original.physics.velocity(), *target_of(original)


def place(original, qpos, qvel, target=None):
    physics = original.physics
    physics.data.qpos, physics.data.qvel = qpos, qvel
    if target is not None and hasattr(physics, "finger_to_target"):
        physics.named.model.geom_pos["target", :2] = target
    elif target is not None:
        physics.named.model.site_pos["target", ["x", "z"]] = physics.named.data.xpos["spinner", ::2] + target
    physics.after_reset()


def stacked(rows):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *rows)


# A player is called at the start of each episode, and may move the original to another start. It gives a
# policy, from an observation to an action.


def at_random(id, original, rng, episode):
    return lambda obs: rng.uniform(-1, 1, original.action_spec().shape)


def by_search(id, original, rng, episode):
    """Follows the best of a few plans, each tried in C MuJoCo. Every other episode has a head start."""
    (domain, task), physics = names(id), original.physics
    model, data = physics.model.ptr, mujoco.MjData(physics.model.ptr)
    if episode % 2:
        head_start(domain, task, original, rng)
    frames, target = round(original.control_timestep() / model.opt.timestep), target_of(original)
    held, knots, tries = 4, 3, 12

    def actions():
        plan = np.zeros((knots, model.nu))
        while True:
            spread = np.linspace(0, 1, tries)[:, None, None] ** 2
            plans = np.clip(plan + spread * rng.normal(size=(tries, *plan.shape)), -1, 1)
            start = np.r_[0, physics.data.qpos, physics.data.qvel]
            states, _ = mujoco.rollout.rollout(model, data, start, plans.repeat(held * frames, 1))
            qpos, qvel = np.split(states.T[1:], [model.nq])
            best = plans[merit(domain, task, qpos, qvel, *target).sum(0).argmax()]
            yield from [best[0]] * held
            plan = np.r_[best[1:], best[-1:]]

    chosen = actions()
    return lambda obs: next(chosen)


def merit(domain, task, q, v, target=None):
    """A smooth stand-in for the reward."""
    pace = {"stand": 0, "walk": 0.5}.get(task, 1)
    match domain:
        case "acrobot":
            return np.cos(q[0]) + np.cos(q[0] + q[1])
        case "ball_in_cup":
            return -np.hypot(q[2] - q[0], q[3] - q[1] - 0.35)
        case "cartpole":
            return np.cos(q[1] + 0.2 * v[1]) - 0.02 * (q[0] + v[0]) ** 2
        case "cheetah":
            return v[0] + 3 * np.cos(q[2])
        case "finger" if task == "spin":
            return -v[2] - np.abs(q[0] + q[1] / 2)
        case "finger":
            return target[1] * np.cos(q[2]) - target[0] * np.sin(q[2]) - 0.01 * np.abs(q[0] + q[1] / 2)
        case "hopper":
            return 4 * q[1] + np.cos(q[2]) + pace * v[0]
        case "humanoid":
            return 4 * q[2] + pace * v[0]
        case "pendulum":
            return -((v[0] ** 2 / 8 + 4.9 * (np.cos(q[0]) - 1)) ** 2) + 5 * np.cos(q[0])
        case "point_mass":
            return -np.hypot(*(q + 0.3 * v))
        case "reacher":
            tip = 0.12 * (np.exp(1j * q[0]) + np.exp(1j * (q[0] + q[1])))
            return -np.abs(tip - complex(*target))
        case "walker":
            return 4 * q[0] + np.cos(q[2]) + pace * v[1]


def head_start(domain, task, original, rng):
    """Near a goal that so short a search would miss: upright, or far down the track and at full speed."""
    model, (qpos, qvel, *target) = original.physics.model, state_of(original)
    if domain == "finger":
        qpos[2] = np.arctan2(-target[0][0], target[0][1]) if target else -300
        qvel[2] = 0 if target else -25
    elif domain != "reacher":
        qpos, qvel = model.qpos0 + rng.uniform(-0.02, 0.02, model.nq), np.zeros(model.nv)
    if domain == "ball_in_cup":
        qpos[3] += 0.45
    if speed := {"walk": 1.5, "hop": 3, "run": 12}.get(task):
        forwards = int(domain == "walker")
        qpos[forwards], qvel[forwards] = rng.uniform(0, 10 * speed), speed
    if domain == "humanoid":
        qpos[3:7] /= np.linalg.norm(qpos[3:7])
    place(original, qpos, qvel)


def as_trained(id, original, rng, episode):
    """The episodes are taken up at times all through the task's own."""
    policy = trained_policy(id)
    for _ in range(100 * episode):
        original.step(policy(original.task.get_observation(original.physics)))
    return policy


PLAYERS = {"random": at_random, "search": by_search, "trained": as_trained}
UNTRAINED = ("random", "search")


class Steps(NamedTuple):
    before: tuple
    action: np.ndarray
    obs: dict
    reward: np.ndarray
    done: np.ndarray


@functools.cache
def played(id, player):
    """1,024 steps of the original, each from a state and an action that float32 holds exactly."""
    original, rng, rows = dm_controls(id), np.random.default_rng(0), []
    for episode in range(EPISODES):
        original.reset()
        policy = PLAYERS[player](id, original, rng, episode)
        for _ in range(STEPS):
            place(original, *(before := tuple(part.astype(np.float32) for part in state_of(original))))
            action = np.float32(policy(original.task.get_observation(original.physics)))
            step = original.step(action)
            rows.append(Steps(before, action, dict(step.observation), step.reward, step.last()))
    return stacked(rows)

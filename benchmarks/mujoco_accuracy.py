"""How far one step of a MuJoCo task is from Gymnasium's: `python -m benchmarks.mujoco_accuracy`.

Both start from the states of random episodes in Gymnasium. A step's error is the largest over its observation
and reward, divided by one more than the size of Gymnasium's value.

Gymnasium runs with Newton's solver. The humanoids' files name PGS, which stops short of the optimum, so they
have a second row with that solver. Their errors are mostly in the contact forces, so the last column leaves
those out.
"""

import argparse
from collections.abc import Iterator

import gymnasium
import jax
import mujoco
import numpy as np

import jaxenv
from benchmarks.timing import machine
from jaxenv.envs.mujoco import IDS

SOLVERS = {mujoco.mjtSolver.mjSOL_NEWTON.value: "Newton", mujoco.mjtSolver.mjSOL_PGS.value: "PGS"}


def visited_states(task: str, lanes: int) -> tuple[np.ndarray, ...]:
    """Positions and velocities at every seventh step of random episodes."""
    env, rows = gymnasium.make(task, max_episode_steps=100), []
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(7 * lanes):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        rows.append([np.float32(values) for values in (env.unwrapped.data.qpos, env.unwrapped.data.qvel)])
    return tuple(map(np.array, zip(*rows[::7], strict=True)))


def gymnasiums_steps(task: str, solver: int, *starts: np.ndarray) -> np.ndarray:
    original, rows = gymnasium.make(task).unwrapped, []
    original.model.opt.solver = solver
    for positions, velocities, action in zip(*starts, strict=True):
        original.reset(seed=0)
        original.set_state(positions, velocities)
        obs, reward, terminated, *_ = original.step(action)
        rows.append([*obs, reward, terminated])
    return np.array(rows)


def compare(task: str, backend: str, lanes: int) -> Iterator[str]:
    env, (qpos, qvel) = jaxenv.make(task, backend=backend).unwrapped, visited_states(task, lanes)
    space = env.action_space
    actions = np.float32(np.random.default_rng(2).uniform(space.low, space.high, (lanes, *space.shape)))

    @jax.jit
    @jax.vmap
    def step(qpos, qvel, action):
        return env.step(jax.random.key(0), env.state_at(qpos, qvel), action)[1]

    timestep = step(qpos, qvel, actions)
    own = np.column_stack([timestep.obs, timestep.reward])
    forces = range(own.shape[1] - 1)[6 - 6 * env.model.nbody :] if "cfrc_ext" in env.derived else []
    for solver in dict.fromkeys([mujoco.mjtSolver.mjSOL_NEWTON.value, env.model.opt.solver]):
        theirs = gymnasiums_steps(task, solver, qpos, qvel, actions)
        each = np.abs(own - theirs[:, :-1]) / (1 + np.abs(theirs[:, :-1]))
        errors, in_motion = each.max(1), np.delete(each, forces, 1).max(1)
        yield (
            f"| {task} | {backend}, {SOLVERS[solver]} | {spread(errors, ' | ')} | {(errors > 1e-3).sum()} "
            f"| {(timestep.terminated != theirs[:, -1]).sum()} | {spread(in_motion, ', ')} |"
        )


def spread(errors: np.ndarray, between: str) -> str:
    return between.join(f"{error:.0e}" for error in np.percentile(errors, [50, 99, 100]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=IDS, default=list(IDS), metavar="ID")
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--backends", nargs="+", choices=("rigid", "mjx"), default=["rigid"])
    arguments = parser.parse_args()
    mujoco.set_mju_user_warning(lambda text: None)  # HalfCheetah's model has a deprecated attribute
    print(f"{machine()}, MuJoCo {mujoco.__version__}, {arguments.lanes:,} steps\n")
    errors = "Median error | 99th percentile | Largest | Over 1e-3"
    others = "Other end | Without forces: median, 99th, largest"
    print(f"| Task | Back end, Gymnasium's solver | {errors} | {others} |")
    print("|---|---|" + "--:|" * 6)
    for task in arguments.tasks:
        for backend in arguments.backends:
            print(*compare(task, backend, arguments.lanes), sep="\n", flush=True)


if __name__ == "__main__":
    main()

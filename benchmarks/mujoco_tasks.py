"""The MuJoCo tasks beside bare MJX and C MuJoCo: `python -m benchmarks.mujoco_tasks`.

jaxenv is `make_vec` with its defaults. Bare MJX is `frame_skip` calls of `mjx.step`, and for Ant one of
`rne_postconstraint`, with our limit on the line search. It has no observation, reward or reset, and carries
only what the next step needs. Both take the same actions from the same states, those of random episodes in
Gymnasium. EnvPool runs the whole task on C MuJoCo, in float64 with the model's own solver settings.
"""

import argparse
import copy
import importlib.metadata
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

import jaxenv
from benchmarks.contestants import envpools_batch, ours
from benchmarks.timing import Contestant, compile_scan, in_turns, machine

# The steps of each lane in one timed run.
TASKS = {
    "InvertedPendulum-v5": 32,
    "InvertedDoublePendulum-v5": 16,
    "Reacher-v5": 32,
    "Swimmer-v5": 8,
    "Hopper-v5": 3,
    "Walker2d-v5": 2,
    "HalfCheetah-v5": 4,
    "Ant-v5": 1,
}
POOL_REPEATS = 8  # C MuJoCo is quicker, so it repeats the actions to run as long


def visited_states(task: str, lanes: int) -> tuple[np.ndarray, ...]:
    """Positions, velocities and the solver's warm start at every seventh step of random episodes."""
    env, rows = gymnasium.make(task, max_episode_steps=100), []
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(7 * lanes):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        data = env.unwrapped.data
        rows.append([np.float32(values) for values in (data.qpos, data.qvel, data.qacc_warmstart)])
    return tuple(map(np.array, zip(*rows[::7], strict=True)))


def from_jaxenv(task: str, qpos: np.ndarray, qvel: np.ndarray, warmstart: np.ndarray) -> Contestant:
    env = jaxenv.make_vec(task, len(qpos))

    def reset(key):
        states = jax.vmap(env.unwrapped.state_at)(qpos, qvel)._replace(qacc_warmstart=jnp.asarray(warmstart))
        state, timestep = env.reset_to(key, states)
        return state, timestep.obs

    return Contestant(reset, ours(task, len(qpos)).step)


def from_mjx(task: str, *start: np.ndarray) -> Contestant:
    env = jaxenv.make(task).unwrapped
    compiled = copy.copy(env.model)
    compiled.opt.ls_iterations = env.ls_iterations
    model, blank = mjx.put_model(compiled, impl="jax"), mjx.make_data(compiled, impl="jax")
    has_forces = "cfrc_ext" in env.derived
    no_forces = np.zeros((compiled.nbody if has_forces else 0, 6), np.float32)

    def step(state, action):
        def frame(carry, is_last):
            (qpos, qvel, warmstart), forces = carry
            data = mjx.step(model, blank.replace(qpos=qpos, qvel=qvel, qacc_warmstart=warmstart, ctrl=action))
            if has_forces:
                read = lambda: mjx.rne_postconstraint(model, data)._impl.cfrc_ext  # noqa: E731
                forces = jax.lax.cond(is_last, read, lambda: carry[1])
            return ((data.qpos, data.qvel, data.qacc_warmstart), forces), None

        frames = np.arange(env.frame_skip)
        return *jax.lax.scan(frame, (state, no_forces), frames == frames[-1])[0], 0.0

    return Contestant(
        lambda key: (start, np.stack([no_forces] * len(start[0]))),
        lambda key, state, action: jax.vmap(step)(state, action),
    )


def envpools_loop(task: str, actions: np.ndarray) -> Callable[[], Any]:
    pool = envpools_batch(task, actions.shape[1])
    pool.reset()
    return lambda: sum(pool.step(action)[1] for action in actions)


def compare(task: str, lanes: int, steps: int) -> str:
    space, start = jaxenv.make(task).action_space, visited_states(task, lanes)
    actions = np.random.default_rng(2).uniform(
        space.low, space.high, (POOL_REPEATS * steps, lanes, *space.shape)
    )
    first = jnp.float32(actions[:steps])
    own_scan, own_compile = compile_scan(from_jaxenv(task, *start), first)
    bare_scan, bare_compile = compile_scan(from_mjx(task, *start), first)
    seconds = in_turns({"jaxenv": own_scan, "MJX": bare_scan, "EnvPool": envpools_loop(task, actions)})
    own, bare, pool = (steps * lanes / 1e3 / each for each in seconds.values())
    pool *= POOL_REPEATS
    return (
        f"| {task} | {own:.3g} | {bare:.3g} | {own / bare:.2f} | {pool:.3g} | {pool / own:.1f} "
        f"| {own_compile:.0f} | {bare_compile:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS), metavar="ID")
    parser.add_argument("--lanes", type=int, default=256)
    parser.add_argument("--steps", type=int, help="steps of each lane in one timed run")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    mujoco.set_mju_user_warning(lambda text: None)  # HalfCheetah's model has a deprecated attribute
    versions = f"MuJoCo {mujoco.__version__}, EnvPool {importlib.metadata.version('envpool')}"
    print(f"{machine()}, {versions}, {arguments.lanes:,} lanes\n")
    print(
        "| Task | jaxenv, k steps/s | Bare MJX, k steps/s | jaxenv / bare | EnvPool, k steps/s "
        "| EnvPool / jaxenv | Compile, s | Bare MJX's compile, s |"
    )
    print("|---|" + "--:|" * 7)
    for task in arguments.tasks:
        print(compare(task, arguments.lanes, arguments.steps or TASKS[task]), flush=True)


if __name__ == "__main__":
    main()

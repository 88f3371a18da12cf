"""The MuJoCo tasks beside EnvPool's C MuJoCo, and beside MJX: `python -m benchmarks.mujoco_tasks`.

jaxenv is `make_vec` with its defaults, and MJX the same with `backend="mjx"`. Both take the same actions from
the same states, those of random episodes in Gymnasium. EnvPool runs the whole task in float64, with the
model's own solver settings. For one core's figures, run it under `taskset -c 0`.

The humanoids' tasks do not run on MJX. MJX only steps their model, with Newton's solver in place of PGS.
"""

import argparse
import importlib.metadata
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import mujoco
import numpy as np

import jaxenv
from benchmarks.contestants import envpools_batch, ours
from benchmarks.timing import Contestant, compile_scan, in_turns, machine
from jaxenv.envs.mujoco import MujocoEnv

# The steps of each lane in one timed run.
TASKS = {
    "InvertedPendulum-v5": 64,
    "InvertedDoublePendulum-v5": 32,
    "Reacher-v5": 64,
    "Swimmer-v5": 32,
    "Hopper-v5": 16,
    "Walker2d-v5": 16,
    "HalfCheetah-v5": 16,
    "Ant-v5": 4,
    "Humanoid-v5": 2,
    "HumanoidStandup-v5": 2,
}
MJX_SHARE = 8  # MJX is so much slower that it takes only one in this many steps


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


class BareHumanoid(MujocoEnv):
    frame_skip = 5
    ls_iterations = 8
    derived = ("qfrc_actuator", "cfrc_ext")

    def reward(self, before, action, after):
        return after.qvel[0]


def on_mjx(task: str) -> jaxenv.Env:
    if not task.startswith("Humanoid"):
        return jaxenv.make(task, backend="mjx")
    text = Path(gymnasium.make(task).unwrapped.fullpath).read_text()
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "humanoid.xml")).write_text(text.replace('solver="PGS"', 'solver="Newton"'))
        return BareHumanoid(xml_file=copy, backend="mjx")


def from_jaxenv(
    task: str | jaxenv.Env, qpos: np.ndarray, qvel: np.ndarray, warmstart: np.ndarray
) -> Contestant:
    env = jaxenv.make_vec(task, len(qpos))

    def reset(key):
        states = jax.vmap(env.unwrapped.state_at)(qpos, qvel)._replace(qacc_warmstart=jnp.asarray(warmstart))
        state, timestep = env.reset_to(key, states)
        return state, timestep.obs

    return Contestant(reset, ours(task, len(qpos)).step)


def envpools_loop(task: str, actions: np.ndarray) -> Callable[[], Any]:
    pool = envpools_batch(task, actions.shape[1])
    pool.reset()
    return lambda: sum(pool.step(action)[1] for action in actions)


def compare(task: str, lanes: int, steps: int, with_mjx: bool) -> str:
    space, start = jaxenv.make(task).action_space, visited_states(task, lanes)
    actions = np.random.default_rng(2).uniform(space.low, space.high, (steps, lanes, *space.shape))
    own_scan, own_compile = compile_scan(from_jaxenv(task, *start), jnp.float32(actions))
    runs, fewer = {"jaxenv": own_scan, "EnvPool": envpools_loop(task, actions)}, max(1, steps // MJX_SHARE)
    if with_mjx:
        runs["MJX"], mjx_compile = compile_scan(
            from_jaxenv(on_mjx(task), *start), jnp.float32(actions[:fewer])
        )
    seconds = in_turns(runs)
    own, pool = (1e6 * seconds[name] / steps / lanes for name in ("jaxenv", "EnvPool"))
    row = f"| {task} | {own:.3g} | {own_compile:.1f} | {pool:.3g} | {pool / own:.1f} |"
    if with_mjx:
        mjx = 1e6 * seconds["MJX"] / fewer / lanes
        row += f" {mjx:.3g} | {mjx / own:.1f} | {mjx_compile:.0f} |"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS), metavar="ID")
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--mjx", action="store_true", help="race MJX too, which takes minutes")
    parser.add_argument("--steps", type=int, help="steps of each lane in one timed run")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    mujoco.set_mju_user_warning(lambda text: None)  # HalfCheetah's model has a deprecated attribute
    versions = f"MuJoCo {mujoco.__version__}, EnvPool {importlib.metadata.version('envpool')}"
    print(f"{machine()}, {versions}, {arguments.lanes:,} lanes\n")
    columns = ["Task", "jaxenv, µs a step", "Compile, s", "EnvPool, µs", "EnvPool / jaxenv"]
    columns += ["MJX, µs", "MJX / jaxenv", "MJX's compile, s"] * arguments.mjx
    print(f"| {' | '.join(columns)} |")
    print("|---|" + "--:|" * (len(columns) - 1))
    for task in arguments.tasks:
        print(compare(task, arguments.lanes, arguments.steps or TASKS[task], arguments.mjx), flush=True)


if __name__ == "__main__":
    main()

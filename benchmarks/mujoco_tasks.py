"""The MuJoCo and DM Control tasks beside EnvPool's C MuJoCo, and MJX: `python -m benchmarks.mujoco_tasks`.

jaxenv is `make_vec` with its defaults. EnvPool runs the whole task in float64, with the model's own solver
settings. Both take the same random actions, and go on from where their last run ended, after a warm-up in
which the figures fall over. MJX is `backend="mjx"`, from the states that the warm-up reached.
For one core's figures, run it under `taskset -c 0`.

For the humanoids and DM Control, MJX only steps the model, with Newton's solver in place of any PGS.
"""

import argparse
import importlib.metadata
import tempfile
import warnings
from collections.abc import Callable, Iterator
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
    "HalfCheetah-v5": 16,
    "Hopper-v5": 16,
    "Walker2d-v5": 16,
    "dm_control/cheetah-run-v0": 1000,  # a whole episode, since its reset takes 200 steps of physics
    "dm_control/walker-walk-v0": 8,
    "Ant-v5": 4,
    "Humanoid-v5": 4,
    "HumanoidStandup-v5": 2,
    "InvertedPendulum-v5": 64,
    "InvertedDoublePendulum-v5": 32,
    "Reacher-v5": 64,
    "Swimmer-v5": 32,
    "dm_control/acrobot-swingup-v0": 64,
    "dm_control/cartpole-swingup-v0": 64,
    "dm_control/hopper-hop-v0": 16,
    "dm_control/humanoid-walk-v0": 4,
    "dm_control/pendulum-swingup-v0": 64,
    "dm_control/point_mass-easy-v0": 64,
    "dm_control/reacher-easy-v0": 64,
    "dm_control/ball_in_cup-catch-v0": 4,
    "dm_control/finger-spin-v0": 8,
}
WARM_UP_STEPS = 32
# In DM Control, each of EnvPool's lanes takes 15 MB and a tenth of a second to make, and more are slower.
DM_CONTROL_LANES = 32
MJX_SHARE = 8  # MJX is so much slower that it takes only one in this many steps


class Bare(MujocoEnv):
    backend = "mjx"
    ls_iterations = 8

    def reward(self, before, action, after):
        return after.qvel[0]


def on_mjx(task: str) -> jaxenv.Env:
    env = jaxenv.make(task).unwrapped
    if task.startswith("dm_control/") and env.chosen_backend.name != "mjx":
        return Bare(xml_file=str(env.xml_file), frame_skip=env.frame_skip)
    if not task.startswith("Humanoid"):
        return jaxenv.make(task, backend="mjx")
    text = Path(gymnasium.make(task).unwrapped.fullpath).read_text()
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "humanoid.xml")).write_text(text.replace('solver="PGS"', 'solver="Newton"'))
        return Bare(xml_file=copy, frame_skip=env.frame_skip)


def from_states(task: jaxenv.Env, states: Any) -> Contestant:
    env = jaxenv.make_vec(task, len(states.qpos))

    def reset(key):
        placed = jax.vmap(env.unwrapped.state_at)(states.qpos, states.qvel)
        state, timestep = env.reset_to(key, placed._replace(qacc_warmstart=states.qacc_warmstart))
        return state, timestep.obs

    return Contestant(reset, ours(task, len(states.qpos)).step)


def random_actions(task: str, steps: int, lanes: int) -> list[np.ndarray]:
    space, rng = jaxenv.make(task).action_space, np.random.default_rng(2)
    shape, runs = (steps, lanes, *space.shape), 1 + WARM_UP_STEPS // steps
    return [np.float32(rng.uniform(space.low, space.high, shape)) for _ in range(runs)]


def our_runs(task: str, actions: list[np.ndarray]) -> tuple[Iterator[Any], float]:
    """The state after each run, and the seconds to compile."""
    on_device = list(map(jnp.asarray, actions))
    scan, seconds = compile_scan(ours(task, actions[0].shape[1]), on_device[0])

    def runs() -> Iterator[Any]:
        start, keys, _ = scan.args
        while True:
            for each in on_device:
                start = scan.func(start, keys, each)[:2]
                yield start[0]

    return runs(), seconds


def envpools_runs(task: str, actions: list[np.ndarray]) -> Iterator[Any]:
    if task.startswith("dm_control/"):  # cheetah-run-v0 is its CheetahRun-v1
        task = "".join(task.split("/")[1].replace("_", "-").title().split("-")[:-1]) + "-v1"
    pool = envpools_batch(task, actions[0].shape[1])
    pool.reset()
    while True:
        for each in actions:
            yield sum(pool.step(action)[1] for action in each)


def compare(task: str, lanes: int, steps: int, with_mjx: bool) -> str:
    actions, fewer = random_actions(task, steps, lanes), max(1, steps // MJX_SHARE)
    pools_lanes = min(lanes, DM_CONTROL_LANES) if task.startswith("dm_control/") else lanes
    own_runs, own_compile = our_runs(task, actions)
    pools_runs = envpools_runs(task, [each[:, :pools_lanes] for each in actions])
    for _ in actions[1:]:  # and `in_turns` warms up with one more
        next(own_runs), next(pools_runs)
    runs: dict[str, Callable[[], Any]] = {"jaxenv": own_runs.__next__, "EnvPool": pools_runs.__next__}
    if with_mjx:
        start = from_states(on_mjx(task), jaxenv.innermost_state(next(own_runs)))
        runs["MJX"], mjx_compile = compile_scan(start, jnp.asarray(actions[0][:fewer]))
    seconds = in_turns(runs)
    own, pool = 1e6 * seconds["jaxenv"] / steps / lanes, 1e6 * seconds["EnvPool"] / steps / pools_lanes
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

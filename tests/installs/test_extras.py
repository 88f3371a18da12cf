"""Each extra, alone in a new environment, under pip and under uv, which choose versions differently."""

import importlib.metadata
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT

START = "import jax, jaxenv, numpy as np; from jaxenv import interop; key = jax.random.key(0)\n"
ROLLS_OUT = "assert np.isfinite(jaxenv.rollout({}, None, key, 2).trajectory.reward).all()"
USES = {
    "brax": ROLLS_OUT.format("jaxenv.make_vec('brax:inverted_pendulum', 2, backend='spring')"),
    "craftax": ROLLS_OUT.format("jaxenv.make_vec('craftax:Craftax-Classic-Symbolic-v1', 2)"),
    "dm-control": ROLLS_OUT.format("jaxenv.make_vec('dm_control/pendulum-swingup-v0', 2)"),
    "dm-env": """
env = interop.to_dm_env('CartPole-v1'); env.reset(); assert env.step(0).reward == 1
assert interop.to_envpool('CartPole-v1', 2, env_type='dm').reset().reward.shape == (2,)""",
    "envpool": ROLLS_OUT.format("interop.from_envpool('CartPole-v1', 2)"),
    "graphs": """
env = jaxenv.make('MaxCut-v0')
space, graph = env.observation_space['observation'], jax.jit(env.reset)(key)[1].obs['observation']
assert len(interop.to_networkx(space, graph)) == interop.to_jraph(graph).n_node[0] > 0""",
    "gymnasium": "env = interop.to_gymnasium('CartPole-v1'); env.reset(); assert env.step(0)[1] == 1\n"
    + ROLLS_OUT.format("interop.from_gymnasium('CartPole-v1', 2)"),
    "gymnax": "env, _ = interop.to_gymnax('CartPole-v1'); assert env.step(key, env.reset(key)[1], 0)[2]\n"
    + ROLLS_OUT.format("jaxenv.make_vec('gymnax:CartPole-v1', 2)"),
    "jaxmarl": "assert len(interop.to_jaxmarl('smax/3m-v0').agents) == 3\n"
    + ROLLS_OUT.format("jaxenv.make_vec('jaxmarl:MPE_simple_v3', 2)"),
    "jumanji": ROLLS_OUT.format("jaxenv.make_vec('jumanji:TSP-v1', 2)"),
    "minari": """
import os; os.environ['MINARI_DATASETS_PATH'] = os.path.abspath('datasets')
steps = jaxenv.rollout(jaxenv.make_vec('CartPole-v1', 2), None, key, 3).trajectory
assert interop.to_minari('CartPole-v1', steps, 'random-v0').total_steps == 6""",
    "mujoco": ROLLS_OUT.format("jaxenv.make_vec('InvertedPendulum-v5', 2)"),
    "navix": ROLLS_OUT.format("jaxenv.make_vec('navix:Navix-DoorKey-5x5-v0', 2)"),
    "pettingzoo": """
env = interop.to_pettingzoo('TicTacToe-v0'); env.reset(); env.step(4)
assert env.last()[0]['action_mask'].sum() == 8""",
    "pgx": ROLLS_OUT.format("jaxenv.make_vec('pgx:tic_tac_toe', 2)"),
    "play": """
import os; os.environ['SDL_VIDEODRIVER'] = 'dummy'
import pygame; from jaxenv.cli import main
pygame.display.init(); pygame.event.post(pygame.event.Event(pygame.QUIT))
assert main(['play', 'CartPole-v1']) == 0""",
    "playground": ROLLS_OUT.format("jaxenv.make_vec('playground:PendulumSwingup', 2)"),
    "replay": "jax.eval_shape(jaxenv.agents.DQN.tuned('CartPole-v1').train, key)",
    "search": "jax.eval_shape(jaxenv.agents.AlphaZero.tuned('TicTacToe-v0').train, key)",
    "sb3": """
from stable_baselines3 import PPO
model = PPO('MlpPolicy', interop.to_sb3('CartPole-v1', 2), n_steps=4, batch_size=8)
assert model.learn(8).num_timesteps == 8""",
    "torchrl": "assert interop.to_torchrl('CartPole-v1', 2).rollout(3)['next', 'reward'].sum() == 6",
    "xminigrid": ROLLS_OUT.format("jaxenv.make_vec('xminigrid:MiniGrid-DoorKey-5x5', 2)"),
}
# These are gigabytes that need their hardware, so they are only resolved.
FOR_DEVELOPMENT = {"bench", "docs", "lint", "notebooks", "test", "test-all", "test-rllib"}


def test_no_extra_is_left_out():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["optional-dependencies"].keys() - FOR_DEVELOPMENT == USES.keys() | {"cuda", "tpu"}


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("extra", USES)
def test_it_gives_a_working_adapter(new, wheel, extra, installer):
    (new.folder / "constraints.txt").write_text("torch==2.13.0")  # as in test-all, whose download this shares
    getattr(new, installer)("install", "--no-compile", "--constraint", "constraints.txt", f"{wheel}[{extra}]")
    new.run(new.python, "-c", START + USES[extra])


def test_cuda_brings_its_plugin_under_uv(new, wheel):
    plan = new.uv("install", "--dry-run", "--python-platform", "x86_64-manylinux_2_31", f"{wheel}[cuda]")
    assert "+ jax-cuda12-plugin" in plan


def test_tpu_asks_uv_or_pip_for_its_plugin():
    # Not every mirror serves libtpu, so this follows the requirements.
    def brought(package):
        wanted = map(Requirement, importlib.metadata.requires(package))
        return {each.name: each.extras for each in wanted if str(each.marker) == 'extra == "tpu"'}

    assert brought("jaxenv") == {"jax": {"tpu"}}
    assert "libtpu" in brought("jax")

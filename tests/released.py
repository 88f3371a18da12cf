"""How the files in tests/stored/a3a5f10 were made, with that release. Neither they nor this may change.

`NAME.npz` is `rollout(BATCHES[NAME](), None, key(0), 3, keep_states=True)`. `run-NAME.npz` is the checkpoint
of `command(NAME)`, interrupted after two of its three updates. `train-state.npz` is `learner()`'s state after
one update, and `evaluation.npz` four random episodes of CartPole with `max_steps=20`.
"""

import functools

import jaxenv
from jaxenv import wrappers

FAMILIES = {
    "box2d": "LunarLander-v3",
    "bsuite": "bsuite/Catch-v0",
    "classic-control": "CartPole-v1",
    "combinatorial": "TSP-v0",
    "compiler": "PassOrdering-v0",
    "games": "TicTacToe-v0",
    "minatar": "MinAtar/Breakout-v1",
    "minigrid": "MiniGrid-DoorKey-5x5-v0",
    "mpe": "mpe/SimpleSpeakerListener-v4",
    "mujoco": "InvertedPendulum-v5",
    "toy-text": "Taxi-v4",
}
RUNS = FAMILIES | {"games": "2048-v0"}


def draw_gravity(key):
    return {"g": jaxenv.random.uniform(key, minval=2, maxval=12)}


def wrapped():
    env = wrappers.DomainRandomization(jaxenv.make("Pendulum-v1"), draw_gravity)
    env = wrappers.StickyAction(wrappers.RepeatAction(wrappers.Checked(env), 2), 0.25)
    env = wrappers.FrameStack(wrappers.PreviousActionObservation(wrappers.TimeAwareObservation(env)), 2)
    return wrappers.NormalizeObservation(wrappers.NormalizeReward(jaxenv.make_vec(env, 2)))


BATCHES = {name: functools.partial(jaxenv.make_vec, id, 2) for name, id in FAMILIES.items()} | {
    "wrappers": wrapped,
    "opponent": lambda: jaxenv.make_vec(wrappers.AgainstOpponent(jaxenv.make("TicTacToe-v0")), 2),
}


def learner():
    settings = {"total_steps": 24, "num_envs": 2, "num_steps": 4, "hidden_sizes": (2,)}
    return jaxenv.agents.PPO(jaxenv.make("Pendulum-v1"), **settings)


def command(name, folder):
    settings = ["num_steps=4", "num_minibatches=1", "num_epochs=1", "hidden_sizes=(2,)"]
    settings += ["flatten_observations=true"] * (name in ("games", "minatar"))
    options = ["--total-steps", "24", "--num-envs", "2", "--param", "max_episode_steps=6", "--quiet"]
    return ["train", RUNS[name], *options, *(f"--set={each}" for each in settings), "--out", str(folder)]

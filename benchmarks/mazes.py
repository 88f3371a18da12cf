"""Mazes beside jaxued's, on the same levels and actions: `python -m benchmarks.mazes`.

A round of level replay draws a level for each lane from a buffer, with chances of 1 / rank, plays 256 random
steps on it, keeps the observations, and writes the lane's best reward back as the score. The rounds run in
one scan, as in training. Two more rows each change one side. In one, jaxued has our draw in place of its
`LevelSampler`, which draws one level at a time. In the other we keep each image as a row of 75 bytes, which
XLA copies faster on a CPU. That would slow jaxued down, so it keeps its own shape.
"""

import argparse
import functools
import importlib.metadata
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxued.environments import maze as jaxued
from jaxued.level_sampler import LevelSampler
from jaxued.wrappers import AutoReplayWrapper

import jaxenv
from benchmarks.timing import Contestant, compile_scan, in_turns, machine

ID, SIDE, WALLS, EDITS, STEPS = "MiniGrid-Maze-v0", 13, 25, 5, 256
MAZE = jaxenv.make(ID, view=["image", "direction"]).unwrapped

Program = Callable[[], Any]
Player = Callable[[Any], Contestant]  # from a level for each lane


def ours(levels: Any, flat: bool = False) -> Contestant:
    env = jaxenv.make_vec(jaxenv.wrappers.HoldTask(MAZE), len(levels.x))

    def kept(obs):
        return obs | {"image": obs["image"].reshape(len(levels.x), -1)} if flat else obs

    def reset(key):
        state, timestep = env.reset_to(key, levels)
        return state, kept(timestep.obs)

    def step(key, state, action):
        state, timestep = env.step(key, state, action)
        return state, kept(timestep.obs), timestep.reward

    return Contestant(reset, step)


def theirs(levels: Any) -> Contestant:
    env, lanes = AutoReplayWrapper(jaxued.Maze()), len(levels.agent_dir)

    def reset(key):
        return jax.vmap(env.reset_to_level)(jax.random.split(key, lanes), levels)[::-1]

    def step(key, state, action):
        obs, state, reward, *_ = jax.vmap(env.step)(jax.random.split(key, lanes), state, action)
        return state, obs, reward

    return Contestant(reset, step)


def played(contestant: Contestant, key: jax.Array, actions: jax.Array) -> tuple[jax.Array, Any]:
    """Each lane's score, and all the observations."""

    def step(carry, inputs):
        state, obs, reward = contestant.step(inputs[0], carry[0], inputs[1])
        return (state, jnp.maximum(carry[1], reward)), obs

    start = contestant.reset(key)[0], jnp.zeros(actions.shape[1])
    (_, best), obs = jax.lax.scan(step, start, (jax.random.split(key, STEPS), actions))
    return best, obs


def replay(player: Player, levels: Any, scores: jax.Array, key: jax.Array, actions: jax.Array) -> Any:
    draw, play = jax.random.split(key)
    weights = 1 / jnp.arange(1, len(scores) + 1)
    chosen = jnp.argsort(-scores)[jax.random.choice(draw, len(scores), actions.shape[1:], p=weights)]
    new_scores, obs = played(player(jax.tree.map(lambda leaf: leaf[chosen], levels)), play, actions)
    return scores.at[chosen].set(new_scores), obs


def replay_by_sampler(levels: Any, scores: jax.Array, key: jax.Array, actions: jax.Array) -> Any:
    draw, play = jax.random.split(key)
    sampler = LevelSampler(len(scores), staleness_coeff=0)
    buffer = sampler.initialize(jax.tree.map(lambda leaf: leaf[0], levels))
    buffer |= {"levels": levels, "scores": scores, "size": len(scores)}
    buffer, (chosen, levels) = sampler.sample_replay_levels(buffer, draw, actions.shape[1])
    new_scores, obs = played(theirs(levels), play, actions)
    return sampler.update_batch(buffer, chosen, new_scores)["scores"], obs


def in_rounds(
    play: Callable[..., Any], levels: Any, scores: jax.Array, keys: jax.Array, actions: jax.Array
) -> Any:
    # The observations are carried, so that every round has to produce them.
    def one(carry, inputs):
        return play(levels, carry[0], *inputs), None

    obs = jax.eval_shape(play, levels, scores, keys[0], actions[0])[1]
    return jax.lax.scan(one, (scores, jax.tree.map(jnp.zeros_like, obs)), (keys, actions))[0]


def ready(function: Callable[..., Any], *arguments: Any) -> Program:
    return functools.partial(jax.jit(function).lower(*arguments).compile(), *arguments)


def report(lanes: int, count: int, rows: dict[str, tuple[Program, Program]]) -> None:
    """By its work, a row for our program and jaxued's. Each does `count` steps or levels."""
    seconds = in_turns({str(id(program)): program for pair in rows.values() for program in pair})
    for work, pair in rows.items():
        own, peer = (count / 1e6 / seconds[str(id(program))] for program in pair)
        print(f"| {ID} | {work} | {lanes} | {own:.3g} | {peer:.3g} | {own / peer:.1f} |", flush=True)


def compare_steps(own: Any, given: Any, lanes: int, rounds: int) -> None:
    keys = jax.random.split(jax.random.key(0), rounds)
    actions = jax.random.randint(jax.random.key(2), (rounds, STEPS, lanes), 0, MAZE.action_space.n)
    scores = jax.random.uniform(jax.random.key(3), own.x.shape)

    def stepping(player: Player, levels: Any) -> Program:
        levels = jax.tree.map(lambda leaf: leaf[jnp.arange(lanes) % len(leaf)], levels)
        return compile_scan(player(levels), actions.reshape(-1, lanes))[0]

    def replaying(play: Callable[..., Any], levels: Any) -> Program:
        return ready(functools.partial(in_rounds, play), levels, scores, keys, actions)

    shaped, sampled = replaying(functools.partial(replay, ours), own), replaying(replay_by_sampler, given)
    flat = replaying(functools.partial(replay, functools.partial(ours, flat=True)), own)
    rows = {
        "steps": (stepping(ours, own), stepping(theirs, given)),
        "steps with level replay": (shaped, sampled),
        "the same, jaxued with our draw": (shaped, replaying(functools.partial(replay, theirs), given)),
        "the same, our images kept flat": (flat, sampled),
    }
    report(lanes, actions.size, rows)


def compare_tools(own: Any, given: Any, keys: jax.Array) -> None:
    mutator, solved = jaxued.make_level_mutator_minimax(EDITS), jaxued.MazeSolved()
    tools = {
        "random levels": (
            lambda key, _: MAZE.initial(key),
            lambda key, _: jaxued.make_level_generator(SIDE, SIDE, WALLS)(key),
        ),
        f"levels given {EDITS} edits": (
            lambda key, level: MAZE.mutate(key, level, EDITS),
            lambda key, level: mutator(key, level, EDITS),
        ),
        "shortest paths": (
            lambda _, level: MAZE.shortest_path(level),
            lambda _, level: solved.min_steps_to_goal(solved.init_state_from_level(level)),
        ),
    }
    for work, (tool, peer) in tools.items():
        pair = ready(jax.vmap(tool), keys, own), ready(jax.vmap(peer), keys, given)
        report(len(keys), len(keys), {work: pair})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, nargs="+", default=[32, 1024])
    parser.add_argument("--levels", type=int, default=4000, help="the buffer's size")
    parser.add_argument("--rounds", type=int, default=8, help=f"of {STEPS} steps each")
    arguments = parser.parse_args()
    jax.tree_map = jax.tree.map  # jaxued calls it, and jax has dropped it
    keys = jax.random.split(jax.random.key(1), arguments.levels)
    given = jax.jit(jax.vmap(jaxued.make_level_generator(SIDE, SIDE, WALLS)))(keys)
    own = MAZE.from_arrays(given.wall_map, given.agent_pos, given.agent_dir, given.goal_pos)
    print(f"{machine()}, jaxued {importlib.metadata.version('jaxued')}\n")
    print("| Task | Work | Lanes | jaxenv, M a second | jaxued, M a second | Ratio |")
    print("|---|---|--:|--:|--:|--:|")
    for lanes in arguments.lanes:
        compare_steps(own, given, lanes, arguments.rounds)
    compare_tools(own, given, keys)


if __name__ == "__main__":
    main()

"""Prioritised level replay beside domain randomisation: `python -m benchmarks.level_replay`.

Both train one recurrent PPO for the same steps, on random mazes of 13 by 13. Domain randomisation draws a
maze for each episode. Level replay, as in Jiang et al. (2021), trains only on a buffer of the mazes with the
highest regret, and scores as many new ones as it replays. Scoring takes further steps, without gradients.
The held-out mazes are the eight that jaxued evaluates on.
"""

import argparse
import functools
import time

import jax
import jax.numpy as jnp
import numpy as np
from jaxued.environments.maze.level import prefabs

import jaxenv
from benchmarks.timing import machine
from jaxenv import spaces, wrappers
from jaxenv.agents import PPO, parts

HELD_OUT = ["SixteenRooms", "SixteenRooms2", "Labyrinth", "LabyrinthFlipped", "Labyrinth2"]
HELD_OUT += ["StandardMaze", "StandardMaze2", "StandardMaze3"]
TRAINING_LIMIT, TEST_LIMIT, BUFFER, STALENESS = 128, 250, 1000, 0.3
WALL, GOAL = 2, 8


def walls_and_goal(obs):
    kinds = obs["image"][..., 0].ravel()
    return jnp.concatenate([kinds == WALL, kinds == GOAL, jnp.arange(4) == obs["direction"]]) * 1.0


def maze_task(walls: int, limit: int) -> jaxenv.Env:
    env = jaxenv.make("MiniGrid-Maze-v0", num_walls=walls, max_steps=limit)
    env = wrappers.TransformObservation(env, walls_and_goal, spaces.Box(0, 1, (54,)))
    return wrappers.TransformAction(env, jnp.asarray, spaces.Discrete(3))  # left, right and forward


def learner(env: jaxenv.Env, steps: int) -> PPO:
    sizes = {"total_steps": steps, "num_envs": 32, "num_steps": TRAINING_LIMIT, "num_epochs": 2}
    return PPO(
        env, recurrent=True, normalize_observations=False, learning_rate=3e-3, entropy_weight=0.01, **sizes
    )


def with_randomisation(env: jaxenv.Env, steps: int, key: jax.Array):
    agent = learner(env, steps)
    return agent.policy(agent.train(key)[0], greedy=False)


def with_replay(env: jaxenv.Env, steps: int, key: jax.Array):
    agent, maze = learner(wrappers.HoldTask(env), steps), env.unwrapped

    def random_levels(key, count):
        return jax.vmap(maze.initial)(jax.random.split(key, count))

    def regret(state, key, levels):
        best = jnp.maximum(1 - 0.9 * maze.shortest_path(levels) / TRAINING_LIMIT, 0)
        return best - agent.evaluate(state, key, 1, greedy=False, starts=levels).returns[:, 0]

    def one_round(carry, key):
        state, levels, scores, ages = carry
        draw_key, reset_key, new_key, score_key = jax.random.split(key, 4)
        by_rank = 1 / jnp.arange(1, BUFFER + 1)  # the buffer is in the order of its scores
        chances = (1 - STALENESS) * by_rank / by_rank.sum() + STALENESS * ages / ages.sum()
        chosen = jax.random.choice(draw_key, BUFFER, (agent.num_envs,), replace=False, p=chances)
        replayed = jax.tree.map(lambda leaf: leaf[chosen], levels)
        everywhere = jnp.ones(agent.num_envs, bool)
        lanes, first = parts.lanes(agent).reset_to(
            reset_key, replayed, mask=everywhere, current=state.env_state
        )
        state = state._replace(env_state=lanes, obs=first.obs, memory=agent.initial_carry(agent.num_envs))
        state, _ = agent.update(state)

        new = random_levels(new_key, agent.num_envs)
        old_scores, new_scores = jnp.split(regret(state, score_key, joined(replayed, new)), 2)
        buffer = levels, scores.at[chosen].set(old_scores), ages.at[chosen].set(0) + 1
        buffer = joined(buffer, (new, new_scores, jnp.ones(agent.num_envs)))
        kept = jnp.argsort(-buffer[1])[:BUFFER]
        return (state, *jax.tree.map(lambda leaf: leaf[kept], buffer)), None

    init_key, levels_key, rounds_key = jax.random.split(key, 3)
    start = agent.init(init_key), random_levels(levels_key, BUFFER), jnp.zeros(BUFFER), jnp.ones(BUFFER)
    state = jax.lax.scan(one_round, start, jax.random.split(rounds_key, agent.num_updates))[0][0]
    return agent.policy(state, greedy=False)


def joined(*batches):
    return jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *batches)


def solved(method, walls: int, steps: int, tests: dict, key: jax.Array) -> dict[str, jax.Array]:
    """For each set of tests, the share of episodes that reach the goal."""
    train_key, test_key = jax.random.split(key)
    policy, env = method(maze_task(walls, TRAINING_LIMIT), steps, train_key), maze_task(walls, TEST_LIMIT)
    shares = {}
    for name, (levels, episodes) in tests.items():
        carry = learner(env, steps).initial_carry(episodes)
        shares[name] = (
            jaxenv.evaluate(env, policy, test_key, episodes, starts=levels, carry=carry).returns > 0
        ).mean()
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--walls", type=int, default=60, help="of a training maze")
    arguments = parser.parse_args()
    maze = maze_task(arguments.walls, TEST_LIMIT).unwrapped
    unseen = jax.jit(jax.vmap(maze.initial))(jax.random.split(jax.random.key(1000), 512))
    solvable = np.isfinite(maze.shortest_path(unseen))
    tests = {
        "jaxued's eight mazes": (maze.from_text([prefabs[name] for name in HELD_OUT]), 64),
        "Unseen random mazes": (jax.tree.map(lambda leaf: leaf[solvable], unseen), 1),
    }
    print(f"{machine()}, {arguments.steps:,} steps, {arguments.walls} walls\n")
    results = {}
    for name, method in (("Domain randomisation", with_randomisation), ("Level replay", with_replay)):
        began = time.time()
        run = jax.jit(functools.partial(solved, method, arguments.walls, arguments.steps, tests))
        seeds = [jax.device_get(run(jax.random.key(seed))) for seed in range(arguments.seeds)]
        results[name] = {test: np.array([seed[test] for seed in seeds]) for test in tests}
        print(f"{name}: {(time.time() - began) / arguments.seeds:.0f} s a seed, {results[name]}", flush=True)
    print(f"\n{jaxenv.compare(results, ranges=dict.fromkeys(tests, (0, 1)))}")


if __name__ == "__main__":
    main()

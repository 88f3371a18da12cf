"""What AlphaZero learns with its tuned settings, and how soon: `python -m benchmarks.self_play`."""

import argparse
import functools
import time
from typing import Any

import jax
import numpy as np
import pyspiel

import jaxenv
from benchmarks.timing import machine
from jaxenv.agents import AlphaZero

TASKS = "TicTacToe-v0", "ConnectFour-v0", "GardnerChess-v0"
PLAYOUTS = 200
LANES = 256  # of the one program that every position goes through


def mover(game: jaxenv.Env, player: Any) -> Any:
    """From a list of states to the player's actions."""

    @jax.jit
    def choose(player, state):
        key = jax.random.key(0)
        if hasattr(player, "search"):
            return player.search(game, key, state)
        return player(key, jax.vmap(game.observe)(state))

    def actions(states):
        found = []
        for start in range(0, len(states), LANES):
            some = states[start : start + LANES]
            batch = jax.tree.map(lambda *leaves: np.resize(leaves, (LANES, *leaves[0].shape)), *some)
            found += choose(player, batch).tolist()[: len(some)]
        return found

    return actions


def stepper(game: jaxenv.Env) -> tuple[Any, Any]:
    """The first state and timestep, and a function from a state and an action to the next."""
    key, step = jax.random.key(0), jax.jit(game.step)
    return jax.device_get(game.reset(key)), lambda state, action: jax.device_get(step(key, state, action))


def against_every_line(game: jaxenv.Env, player: Any) -> jaxenv.Match:
    """From both seats, against every sequence of legal replies. Perfect play is among them."""
    (start, step), choose, results = stepper(game), mover(game, player), []
    for seat in (0, 1):
        positions = [start]
        while positions:
            if positions[0][1].obs["current_player"] == seat:
                moves = [[action] for action in choose([state for state, _ in positions])]
            else:
                moves = [np.flatnonzero(timestep.obs["action_mask"]).tolist() for _, timestep in positions]
            after = [
                step(state, each) for (state, _), own in zip(positions, moves, strict=True) for each in own
            ]
            results += [timestep.reward[seat] for _, timestep in after if timestep.terminated]
            positions = [position for position in after if not position[1].terminated]
    return jaxenv.Match(*map(results.count, (1, 0, -1)))


def against_openspiel(game: jaxenv.Env, player: Any, games: int, name: str = "connect_four") -> jaxenv.Match:
    """Against OpenSpiel's MCTS bot, with the settings of its own example. OpenSpiel is the referee."""
    (start, step), choose, rules = stepper(game), mover(game, player), pyspiel.load_game(name)
    bot = pyspiel.MCTSBot(rules, pyspiel.RandomRolloutEvaluator(1, 0), 2, PLAYOUTS, 1000, True, 0, False)
    originals, states = [rules.new_initial_state() for _ in range(games)], [start[0]] * games

    def play(lane, action):
        originals[lane].apply_action_with_legality_check(action)
        states[lane] = step(states[lane], action)[0]

    while not all(original.is_terminal() for original in originals):
        for lane, original in enumerate(originals):
            if original.current_player() == 1 - lane % 2:
                play(lane, bot.step(original))
        due = [lane for lane, original in enumerate(originals) if original.current_player() == lane % 2]
        for lane, action in zip(due, choose([states[lane] for lane in due]), strict=True):
            play(lane, action)
    results = [original.returns()[lane % 2] for lane, original in enumerate(originals)]
    return jaxenv.Match(*map(results.count, (1, 0, -1)))


def report(task: str, seed: int, games: int, **settings: Any) -> None:
    agent, key, began = AlphaZero.tuned(task, **settings), jax.random.key(seed), time.perf_counter()
    state = jax.block_until_ready(agent.train(key)[0])
    seconds, game = time.perf_counter() - began, agent.env.unwrapped
    opponent, measure = {
        "TicTacToe-v0": ("every line of play", functools.partial(against_every_line, game)),
        "ConnectFour-v0": (f"OpenSpiel's MCTS, {PLAYOUTS}", lambda own: against_openspiel(game, own, games)),
        "GardnerChess-v0": ("`MCTS(32)`", lambda own: jaxenv.match(game, own, jaxenv.MCTS(32), key, games)),
    }[task]
    counts = (agent.num_simulations, PLAYOUTS) if task == "ConnectFour-v0" else (agent.num_simulations,)
    players = {0: agent.policy(state)} | {count: agent.searcher(state, count) for count in counts}
    for simulations, player in players.items():
        result = measure(player)
        cells = (
            seed,
            f"{seconds:.0f}",
            opponent,
            simulations,
            "{}, {}, {}".format(*result),
            f"{result.score:.1%}",
        )
        print(f"| {task} | {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--games", type=int, default=200)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Seed | Training, s | Opponent | Our simulations | Won, drawn, lost | Score |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for task in arguments.tasks:
        for seed in arguments.seeds:
            report(task, seed, arguments.games)


if __name__ == "__main__":
    main()

"""Chess and Go with AlphaZero's planes, beside pgx and EnvPool: `python -m benchmarks.tree_search`.

First the steps of random legal play, and then the simulations of mctx's search with a small network.
"""

import argparse
import functools
import importlib.metadata
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx

import jaxenv
from benchmarks.contestants import ours
from benchmarks.games import contestants_for, with_mask
from benchmarks.legal_play import legal_actions
from benchmarks.pools import Pool
from benchmarks.timing import RUNS, compile_scan, in_turns, machine


class Setting(NamedTuple):
    pgx: str
    envpool: str
    steps: int  # of each lane in one timed run: about a game
    most_moves: tuple[int | None, ...] = (None,)  # in a node, as AlphaZero's max_moves; None for every action


SETTINGS = {
    "Chess-v0": Setting("chess", "Chess-v1", 360, (None, 64)),
    "GardnerChess-v0": Setting("gardner_chess", "GardnerChess-v1", 240, (None, 32)),
    "Go9x9-v0": Setting("go_9x9", "Go9x9-v1", 240),
    "Go19x19-v0": Setting("go_19x19", "Go19x19-v1", 720),
}
PGXS_STEPS = 4  # its cost does not depend on the state
TREES, SIMULATIONS, HIDDEN = 32, 32, 64


def contestants(task: str, lanes: int) -> dict[str, Any]:
    return contestants_for(task, lanes, SETTINGS[task].pgx, view="history")


def compare_steps(task: str, lanes: int, share: float) -> None:
    steps = max(round(share * SETTINGS[task].steps), 1 + RUNS)
    both, plain = contestants(task, lanes), with_mask(ours(task, lanes), lambda state, obs: obs)
    actions, pool = (
        legal_actions(task, plain, steps),
        Pool(SETTINGS[task].envpool, lanes, steps // (1 + RUNS)),
    )
    own, seconds_to_compile = compile_scan(both["jaxenv"], actions)
    programs = {"plain": compile_scan(plain, actions)[0], "jaxenv": own, "EnvPool": pool}
    programs["pgx"] = compile_scan(both["pgx"], legal_actions(task, both["pgx"], PGXS_STEPS))[0]
    seconds = in_turns(programs)
    each = (
        seconds["plain"] / steps,
        seconds["jaxenv"] / steps,
        seconds["pgx"] / PGXS_STEPS,
        np.mean(pool.seconds),
    )
    times = " | ".join(f"{1e6 * step / lanes:.3g}" for step in each)
    print(f"| {task} | {times} | {min(each[2:]) / each[1]:.1f} | {seconds_to_compile:.1f} |", flush=True)


class Model(NamedTuple):
    """A library's game as a search uses it: the whole state is the node."""

    init: Callable[[jax.Array], Any]
    mask: Callable[[Any], jax.Array]
    step: Callable[[Any, jax.Array], tuple[Any, ...]]  # -> node, planes, mask, the mover's reward, the end


def our_model(task: str) -> Model:
    game = jaxenv.make(task, view="history").unwrapped

    def step(state, action):
        after, timestep = game.step(jax.random.key(0), state, action)
        obs = timestep.obs
        return (
            after,
            obs["observation"],
            obs["action_mask"],
            timestep.reward[state.player],
            timestep.terminated,
        )

    return Model(game.initial, lambda state: game.observe(state)["action_mask"], step)


def pgxs_model(task: str) -> Model:
    game = pgx.make(SETTINGS[task].pgx)

    def step(state, action):
        after = game.step(state, action)
        reward = after.rewards[state.current_player]
        return after, after.observation, after.legal_action_mask, reward, after.terminated

    return Model(game.init, lambda state: state.legal_action_mask, step)


def search(model: Model, trees: int, most_moves: int | None) -> tuple[Callable[[], Any], int, int]:
    """A compiled search from the start, and the bytes of a node: the game's state, and all of it."""
    key, lanes = jax.random.key(0), jnp.arange(trees)
    roots = jax.jit(jax.vmap(model.init))(jax.random.split(key, trees))
    _, planes, mask, *_ = jax.eval_shape(jax.vmap(model.step), roots, lanes)
    sizes = (planes.size // trees, HIDDEN), (HIDDEN, mask.shape[1] + 1)
    weights = [jax.random.normal(key, size) / size[0] ** 0.5 for size in sizes]

    def listed(logits, mask):
        """The logits of a node's moves, and their actions, unless they are all."""
        logits = jnp.where(mask, logits, -1e9)
        return jax.lax.top_k(logits, most_moves) if most_moves else (logits, None)

    def expand(weights, key, place, node):
        action = node[1][lanes, place] if most_moves else place
        state, planes, mask, reward, is_over = jax.vmap(model.step)(node[0], action)
        outputs = jax.nn.relu(jnp.float32(planes.reshape(trees, -1)) @ weights[0]) @ weights[1]
        (logits, moves), value = listed(outputs[:, 1:], mask), jnp.tanh(outputs[:, 0])
        output = mctx.RecurrentFnOutput(
            reward=reward, discount=is_over - 1.0, prior_logits=logits, value=value
        )
        return output, (state, moves)

    def run(weights, roots, mask):
        logits, moves = listed(0.0, mask)
        root = mctx.RootFnOutput(prior_logits=logits, value=jnp.zeros(trees), embedding=(roots, moves))
        return mctx.gumbel_muzero_policy(weights, key, root, expand, SIMULATIONS, logits < 0)

    def bytes_of(part):
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(part)) // tree.node_values.size

    arguments = weights, roots, jax.jit(jax.vmap(model.mask))(roots)
    tree = jax.eval_shape(run, *arguments).search_tree.replace(root_invalid_actions=None, extra_data=None)
    program = functools.partial(jax.jit(lambda *arguments: run(*arguments).action), *arguments)
    return program, bytes_of(tree.embeddings[0]), bytes_of(tree)


def compare_searches(task: str, trees: int, most_moves: int | None) -> None:
    own, peer = (search(model(task), trees, most_moves) for model in (our_model, pgxs_model))
    rates = [
        trees * SIMULATIONS / seconds for seconds in in_turns({"jaxenv": own[0], "pgx": peer[0]}).values()
    ]
    cells = str(most_moves or "all"), *(f"{rate:,.0f}" for rate in rates), f"{rates[0] / rates[1]:.1f}"
    sizes = (f"{own[at]:,} / {peer[at]:,}" for at in (1, 2))
    print(f"| {task} | {' | '.join((*cells, *sizes))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=SETTINGS, default=SETTINGS, metavar="ID")
    parser.add_argument("--lanes", type=int, default=256)
    parser.add_argument("--share-of-steps", type=float, default=1.0)
    arguments = parser.parse_args()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("pgx", "envpool", "mctx"))
    print(f"{machine()}, {versions}, {arguments.lanes:,} lanes\n")
    print(
        "| Task | Default view, µs a step | History planes, µs | pgx, µs | EnvPool, µs | Ratio | Compile, s |"
    )
    print("|---|" + "--:|" * 6)
    for task in arguments.tasks:
        compare_steps(task, arguments.lanes, arguments.share_of_steps)
    print("\n| Task | Moves | Simulations a second | With pgx | Ratio | A state's bytes | A node's |")
    print("|---|" + "--:|" * 6)
    for task in arguments.tasks:
        for most_moves in SETTINGS[task].most_moves:
            compare_searches(task, min(TREES, arguments.lanes), most_moves)


if __name__ == "__main__":
    main()

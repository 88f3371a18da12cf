"""Tree search with mctx, against random moves: `python examples/mctx_search.py ConnectFour-v0`.

The game itself is the search's model, and a leaf's value is the result of one random playout. A network's
prior and value would go in `appraise`. It needs `pip install mctx`.
"""

import argparse
import functools

import jax
import jax.numpy as jnp
import mctx

import jaxenv
from jaxenv.wrappers import Batch

# Not poker: a search from the true state would see the opponent's card.
GAMES = ("TicTacToe-v0", "ConnectFour-v0", "Othello-v0", "Hex-v0", "Go9x9-v0")


def of_seat(rewards, seats):
    return jnp.where(seats == 0, rewards[:, 0], rewards[:, 1])


def random_move(env, key, state, timestep):
    return env.action_space.sample(key, timestep.obs["action_mask"])


def play_out(env, choose, key, state, timestep):
    """The returns of both seats from here on. A finished game stays as it is, and pays nothing more."""

    def move(carry):
        key, state, timestep, returns = carry
        key, choice_key, step_key = jaxenv.random.split(key, 3)
        state, timestep = env.step(step_key, state, choose(env, choice_key, state, timestep))
        return key, state, timestep, returns + timestep.reward

    start = key, state, timestep, jnp.zeros_like(timestep.reward)
    return jax.lax.while_loop(lambda carry: ~carry[2].terminated.all(), move, start)[3]


def appraise(env, key, state, timestep):
    """The prior's logits, and the value for the player to move."""
    returns = play_out(env, random_move, key, state, timestep)
    return jnp.where(timestep.obs["action_mask"], 0.0, -1e9), of_seat(returns, timestep.obs["current_player"])


def expand(env, key, action, node):
    state, mover = node
    step_key, playout_key = jaxenv.random.split(key)
    state, timestep = env.step(step_key, state, action)
    player = timestep.obs["current_player"]
    # The successor's value is its mover's, so it changes sign when the turn passes.
    discount = jnp.where(timestep.terminated, 0.0, jnp.where(player == mover, 1.0, -1.0))
    logits, value = appraise(env, playout_key, state, timestep)
    output = mctx.RecurrentFnOutput(
        reward=of_seat(timestep.reward, mover), discount=discount, prior_logits=logits, value=value
    )
    return output, (state, player)


def searched_move(env, key, state, timestep, simulations):
    playout_key, search_key = jaxenv.random.split(key)
    logits, value = appraise(env, playout_key, state, timestep)
    root = mctx.RootFnOutput(
        prior_logits=logits, value=value, embedding=(state, timestep.obs["current_player"])
    )
    illegal = ~timestep.obs["action_mask"]
    return mctx.gumbel_muzero_policy(
        env, search_key, root, expand, simulations, invalid_actions=illegal
    ).action


@functools.partial(jax.jit, static_argnames=("id", "games", "simulations"))
def match(id, key, games, simulations):
    """The searcher's return in each game. It moves first in every other one."""
    env = Batch(jaxenv.make(id).unwrapped, games)  # no auto-reset: a search must see a game's end
    seats = jnp.arange(games) % 2

    def choose(env, key, state, timestep):
        search_key, random_key = jaxenv.random.split(key)
        return jnp.where(
            timestep.obs["current_player"] == seats,
            searched_move(env, search_key, state, timestep, simulations),
            random_move(env, random_key, state, timestep),
        )

    reset_key, play_key = jaxenv.random.split(key)
    return of_seat(play_out(env, choose, play_key, *env.reset(reset_key)), seats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id", nargs="?", choices=GAMES, default="ConnectFour-v0")
    parser.add_argument("--games", type=int, default=32)
    parser.add_argument("--simulations", type=int, default=64)
    arguments = parser.parse_args()
    returns = match(arguments.id, jax.random.key(0), arguments.games, arguments.simulations)
    won, drawn, lost = ((jnp.sign(returns) == sign).sum() for sign in (1, 0, -1))
    print(f"{arguments.id}, search against random moves: {won} won, {drawn} drawn, {lost} lost")


if __name__ == "__main__":
    main()

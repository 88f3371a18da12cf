"""A searcher of your own on mctx, against random moves: `python examples/mctx_search.py ConnectFour-v0`.

The game itself is the search's model, and a leaf's value is the result of one random playout. A network's
prior and value would go in `appraise`. It needs `pip install mctx`.
"""

import argparse
import dataclasses

import jax
import jax.numpy as jnp
import mctx

import jaxenv
from jaxenv.wrappers import Batch


def of_seat(rewards, seats):
    return jnp.where(seats == 0, rewards[:, 0], rewards[:, 1])


def appraise(games, key, state, obs):
    """The prior's logits, and the value for the player to move. A finished game pays nothing more."""

    def move(carry):
        key, state, mask, _, returns = carry
        key, choice_key, step_key = jaxenv.random.split(key, 3)
        state, timestep = games.step(step_key, state, games.action_space.sample(choice_key, mask))
        return key, state, timestep.obs["action_mask"], timestep.terminated.all(), returns + timestep.reward

    start = key, state, obs["action_mask"], False, games.reward_space.zeros()
    returns = jax.lax.while_loop(lambda carry: ~carry[3], move, start)[4]
    return jnp.where(obs["action_mask"], 0.0, -1e9), of_seat(returns, obs["current_player"])


def expand(games, key, action, node):
    state, mover = node
    step_key, playout_key = jaxenv.random.split(key)
    state, timestep = games.step(step_key, state, action)
    player = timestep.obs["current_player"]
    # The successor's value is its mover's, so it changes sign when the turn passes.
    discount = jnp.where(timestep.terminated, 0.0, jnp.where(player == mover, 1.0, -1.0))
    logits, value = appraise(games, playout_key, state, timestep.obs)
    output = mctx.RecurrentFnOutput(
        reward=of_seat(timestep.reward, mover), discount=discount, prior_logits=logits, value=value
    )
    return output, (state, player)


@dataclasses.dataclass(frozen=True)
class GumbelSearch:
    simulations: int

    def search(self, game, key, state):
        jaxenv.Agents.require_rivals(game, "GumbelSearch", searches=True)  # in poker it would see the cards
        obs = jax.vmap(game.observe)(state)
        games = Batch(game, len(obs["current_player"]))  # no auto-reset: a search must see a game's end
        playout_key, search_key = jaxenv.random.split(key)
        logits, value = appraise(games, playout_key, state, obs)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=(state, obs["current_player"]))
        illegal = ~obs["action_mask"]
        return mctx.gumbel_muzero_policy(games, search_key, root, expand, self.simulations, illegal).action


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id", nargs="?", default="ConnectFour-v0")
    parser.add_argument("--games", type=int, default=32)
    parser.add_argument("--simulations", type=int, default=64)
    arguments = parser.parse_args()
    game, player = jaxenv.make(arguments.id), GumbelSearch(arguments.simulations)
    result = jaxenv.match(game, player, None, jax.random.key(0), arguments.games)
    print(f"{arguments.id}, search against random moves: {result}")


if __name__ == "__main__":
    main()

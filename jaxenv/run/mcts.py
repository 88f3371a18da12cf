"""Monte Carlo tree search with random playouts: an opponent of a chosen strength that needs no training."""

import dataclasses
import math
import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import random
from jaxenv._util import _trees
from jaxenv._util._messages import as_count, describe
from jaxenv._util._strictness import lenient
from jaxenv.core._masks import MASK, MOVER
from jaxenv.core.agents import Agents
from jaxenv.core.env import Env
from jaxenv.ops._sparse import in_any_lane

_MOST_PLAYOUTS = 100_000  # each looks through all the nodes, so the cost grows with their square


@dataclasses.dataclass(frozen=True)
class MCTS:
    """A player for `match`: UCT (Kocsis and Szepesvári, 2006), in a game of perfect information.

    Attributes:
        playouts: The random games behind each move, up to 100,000. Each adds a node to the tree.
        exploration: UCT's constant, for returns from -1 to 1.
    """

    playouts: int = 100
    exploration: float = math.sqrt(2)

    def __post_init__(self) -> None:
        object.__setattr__(self, "playouts", as_count("MCTS.playouts", self.playouts, 1, _MOST_PLAYOUTS))
        if not isinstance(self.exploration, numbers.Real) or not 0 <= float(self.exploration) < math.inf:
            raise ValueError(
                f"MCTS.exploration must be finite and at least 0, got {describe(self.exploration)}"
            )

    @lenient
    def search(self, game: Env, key: Array, state: Any) -> Array:
        """The most visited move from each of a batch of the game's states."""
        Agents.require_rivals(game, "MCTS", searches=True)
        keys = random.split(key, len(jax.tree.leaves(state)[0]))
        return jax.vmap(lambda key, root: _Search(self, game, root).best_move(key))(keys, state)


class _Tree(NamedTuple):
    """An entry for each node, of which the first is the root. No states are kept: moves are played again."""

    parent: Array  # -1 for the root, and for a node that is not in use
    action: Array  # that leads from the parent
    mover: Array  # who takes it
    visits: Array
    total: Array  # of the mover's returns


class _Position(NamedTuple):
    state: Any
    mask: Array
    mover: Array
    is_over: Array
    returns: Array  # of both seats, since the root


@dataclasses.dataclass(frozen=True)
class _Search:
    settings: MCTS
    game: Env
    root: Any

    def best_move(self, key: Array) -> Array:
        nodes = jnp.zeros(self.settings.playouts + 1, jnp.int32)
        empty = _Tree(nodes - 1, nodes, nodes, jnp.float32(nodes), jnp.float32(nodes))
        inputs = jnp.arange(1, len(nodes), dtype=jnp.int32), random.split(key, self.settings.playouts)
        tree = jax.lax.scan(lambda tree, each: (self._simulate(tree, *each), None), empty, inputs)[0]
        # The mean return breaks ties.
        rank = tree.visits + jnp.tanh(tree.total / jnp.maximum(tree.visits, 1)) / 2
        return tree.action[jnp.where(tree.parent == 0, rank, -1).argmax()]

    def _simulate(self, tree: _Tree, new: Array, key: Array) -> _Tree:
        key, expansion_key = random.split(key)
        leaf, on_path, position = self._select(tree, key)

        tried = jnp.where(tree.parent == leaf, tree.action, len(position.mask))
        untried = position.mask.at[tried].set(False, mode="drop")
        action = self.game.action_space.sample(expansion_key, untried)  # type: ignore[call-arg]
        is_new = (jnp.arange(len(on_path)) == new) & ~position.is_over
        tree = _trees.select(is_new, tree._replace(parent=leaf, action=action, mover=position.mover), tree)

        returns = self._play_out(key, position, action)
        on_path |= is_new
        gain = jnp.where(tree.mover == 0, returns[0], returns[1])
        return tree._replace(visits=tree.visits + on_path, total=tree.total + on_path * gain)

    def _select(self, tree: _Tree, key: Array) -> tuple[Array, Array, _Position]:
        """Goes down to a node that ends the game or has an untried move: it, the path, and its position."""
        nodes, visits = jnp.arange(len(tree.parent), dtype=jnp.int32), jnp.maximum(tree.visits, 1)

        def goes_on(node: Array, _: Array, position: _Position) -> Array:
            children = (tree.parent == node).sum(dtype=jnp.int32)
            return ~position.is_over & (children == position.mask.sum(dtype=jnp.int32))

        def descend(carry: Any) -> Any:
            node, on_path, position = carry
            bonus = self.settings.exploration * jnp.sqrt(jnp.log(visits[node]) / visits)
            child = jnp.int32(jnp.where(tree.parent == node, tree.total / visits + bonus, -jnp.inf).argmax())
            after = child, on_path | (nodes == child), self._after(key, position, tree.action[child])
            return _trees.select(goes_on(*carry), after, carry)

        obs = self.game.observe(self.root)
        is_over = jnp.bool_(self.game._is_over(self.root))
        root = _Position(self.root, obs[MASK] != 0, jnp.int32(obs[MOVER]), is_over, jnp.zeros(2, jnp.float32))
        start = jnp.int32(0), nodes == 0, root
        return jax.lax.while_loop(lambda carry: in_any_lane(goes_on(*carry)), descend, start)

    def _play_out(self, key: Array, position: _Position, action: Array) -> Array:
        """The returns after `action`, and random moves from there on."""

        def move(carry: Any) -> Any:
            key, position, action = carry
            key, move_key = random.split(key)
            position = _trees.select(position.is_over, position, self._after(key, position, action))
            return key, position, self.game.action_space.sample(move_key, position.mask)  # type: ignore[call-arg]

        start = key, position, action
        return jax.lax.while_loop(lambda carry: in_any_lane(~carry[1].is_over), move, start)[1].returns

    def _after(self, key: Array, position: _Position, action: Array) -> _Position:
        state, timestep = self.game.step(key, position.state, action)
        obs, returns = timestep.obs, position.returns + timestep.reward
        return _Position(state, obs[MASK] != 0, jnp.int32(obs[MOVER]), timestep.done, returns)

"""AlphaZero (Silver et al., 2018) with Gumbel search (Danihelka et al., 2022), on mctx."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.sharding import NamedSharding

import jaxenv
from jaxenv import Team, faults, random, validate, wrappers
from jaxenv.agents import parts
from jaxenv.agents.parts import Metrics, TrainState, static
from jaxenv.masks import MASK, MOVER

_SCORED_GAMES = 64  # after each update
_TIME_LIMIT = 10_000  # for scoring, in moves of one player: more than any of the built-in games allows


class PolicyAndValue(nn.Module):
    """The default network: a tower of residual blocks, if any, and then an MLP for both heads."""

    num_actions: int
    num_blocks: int
    channels: int
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any) -> tuple[Array, Array]:
        def convolution(x: Array) -> Array:
            return nn.Conv(self.channels, (3, 3))(x)

        x = jnp.float32(obs["observation"])
        if self.num_blocks and x.ndim == 4:  # a board
            x = convolution(x)
            for _ in range(self.num_blocks):
                x += convolution(nn.relu(convolution(nn.relu(nn.LayerNorm()(x)))))
            x = nn.relu(nn.Dense(8)(nn.relu(x)))
        outputs = parts.MLP(self.hidden_sizes, self.num_actions + 1, 0.1)(x.reshape(len(x), -1))
        return outputs[:, 1:], jnp.tanh(outputs[:, 0])


class Node(NamedTuple):
    state: Any
    mover: Array
    moves: Array  # the actions that the search may try from here


class Found(NamedTuple):
    """What a search found at its root."""

    action: Array
    value: Array  # of that action
    moves: Array
    policy: Array  # the improved probability of each of `moves`


class Searcher(NamedTuple):
    """A player for `jaxenv.match`, which searches with a network and adds no noise."""

    agent: "AlphaZero"
    params: Any

    def search(self, game: jaxenv.Env, key: Array, state: Any) -> Array:
        """An action for each of a batch of the game's states."""
        own, given = self.agent.env.unwrapped, game.unwrapped
        if (type(own), own.observation_space) != (type(given), given.observation_space):
            raise ValueError(f"this searcher was trained in {own}, so it cannot play {given}")
        found = self.agent.replace(env=given)._search(self.params, key, state, gumbel_scale=0)
        return jnp.where(jnp.isnan(found.value), -1, found.action)  # a search from NaN is no move


class AlphaZero(parts.Learner[TrainState]):
    """Self-play, for two players who take turns in a game of perfect information. A step is one move.

    The returns of self-play add up to 0. So `episode_return` and `evaluate` are those of the network alone,
    without search, against random moves. `jaxenv.match` measures it against stronger players.
    """

    total_steps: int = static(500_000)
    num_envs: int = static(128)
    num_simulations: int = static(16)  # for each move
    num_considered_actions: int = static(16)  # at the root
    # Of a node: the legal ones that the network likes best. mctx's cost grows with them. Go has up to 362.
    max_moves: int = static(362)
    num_epochs: int = static(2)
    num_minibatches: int = static(16)
    num_blocks: int = static(2)  # of convolutions; 0 leaves only the MLP
    channels: int = static(32)
    hidden_sizes: Sequence[int] = static((128,))
    anneal_learning_rate: bool = static(True)
    sharding: NamedSharding | None = static(None)
    network: Any = static(None)  # obs -> (logits, the mover's value from -1 to 1)
    optimizer: optax.GradientTransformation | None = static(None)
    learning_rate: float = 2e-3
    max_grad_norm: float = 1.0
    value_weight: float = 1.0
    value_lambda: float = 0.8  # a value's target is the search's value at 0, and the game's result at 1
    epsilon: float = 0.2  # the share of random moves, which lead to positions that good play avoids

    presets = parts.PRESETS["AlphaZero"]
    plays_itself = True

    def searcher(self, state: TrainState, num_simulations: int | None = None) -> Searcher:
        """A player for `jaxenv.match`. `policy(state)` is the network alone, which is weaker and quicker."""
        count = self.num_simulations if num_simulations is None else num_simulations
        return Searcher(self.replace(num_simulations=count), self.policy(state).keywords["params"])

    def _init(self, key: Array) -> TrainState:
        key, env_key, network_key = random.split(key, 3)
        env_state, timestep = parts.lanes(self).reset(env_key)
        params = self._network().init(network_key, timestep.obs)
        optimizer = self._optimizer(progress=0).init(params)
        return TrainState(params, optimizer, env_state, timestep.obs, None, key, jnp.int32(0))

    def _update(self, state: TrainState) -> tuple[TrainState, Metrics, faults.First]:
        key, play_key, shuffle_key, score_key = random.split(state.key, 4)
        env, network, before = parts.lanes(self), self._network(), state.params

        # Play both sides, with a search for each move.
        def move(now: Any, keys: Array) -> tuple[Any, jaxenv.Trajectory]:
            env_state, obs = now
            found = self._search(before, keys[0], env_state, gumbel_scale=1)
            is_chosen = found.action[:, None] == jnp.arange(env.single_action_space.flat_size)
            action = parts.epsilon_greedy(keys[1], jnp.float32(is_chosen), obs, self.epsilon)
            env_state, timestep = env.step(keys[2], env_state, action)
            extras = found._asdict() | {"explored": action != found.action}
            record = jaxenv.Trajectory(**timestep._replace(obs=obs)._asdict(), action=action, extras=extras)
            return (env_state, timestep.obs), record

        keys = random.split(play_key, (self.num_steps, 3))
        (env_state, obs), steps = jax.lax.scan(move, (state.env_state, state.obs), keys)

        # Learn to foresee what the search would find.
        batch = steps.obs, steps.extras["moves"], steps.extras["policy"], self._value_targets(steps)
        indices, minibatch = parts.minibatches(shuffle_key, batch, self.num_epochs, self.num_minibatches)
        optimizer = self._optimizer(jnp.minimum(state.updates / self.num_updates, 1))

        def learn(learned: Any, indices: Array) -> tuple[Any, Metrics]:
            obs, moves, policy, target = minibatch(indices)

            def loss(params: Any) -> tuple[Array, Metrics]:
                logits, value = network.apply(params, obs)
                log_prior = jnp.take_along_axis(jax.nn.log_softmax(parts.legal_only(logits, obs)), moves, 1)
                policy_loss = -(policy * log_prior).sum(1).mean()
                value_loss = ((value - target) ** 2).mean()
                terms = {"policy_loss": policy_loss, "value_loss": value_loss}
                return policy_loss + self.value_weight * value_loss, terms

            params, optimizer_state, terms = parts.gradient_step(optimizer, loss, *learned)
            return (params, optimizer_state), terms

        (params, optimizer_state), losses = jax.lax.scan(learn, (before, state.optimizer), indices)

        metrics, fault = parts.episode_metrics(steps, params, state.updates)
        metrics["episode_return"] = faults.marked(self._against_random(params, score_key), fault.fault)
        state = TrainState(params, optimizer_state, env_state, obs, None, key, state.updates + 1)
        return state, metrics | jax.tree.map(jnp.mean, losses), fault

    def _search(self, params: Any, key: Array, state: Any, gumbel_scale: float) -> Found:
        """Searches from a batch of states. mctx's actions are places in each node's list of moves."""
        mctx, game, network = _mctx(), self.env.unwrapped, self._network()

        def appraise(params: Any, state: Any, obs: Any) -> tuple[Node, Array, Array]:
            logits, value = network.apply(params, obs)
            logits = parts.legal_only(logits, obs)
            moves = jnp.broadcast_to(jnp.arange(logits.shape[1], dtype=jnp.int32), logits.shape)
            if logits.shape[1] > self.max_moves:
                logits, moves = jax.lax.top_k(logits, self.max_moves)
            return Node(state, obs[MOVER], moves), logits, value

        def expand(params: Any, key: Array, place: Array, node: Node) -> tuple[Any, Node]:
            action = parts.pick(node.moves, place)
            state, timestep = jax.vmap(game.step, (None, 0, 0))(key, node.state, action)
            child, logits, value = appraise(params, state, timestep.obs)
            reward, sign = parts.pick(timestep.reward, node.mover), _sign_of_next_value(node.mover, timestep)
            return mctx.RecurrentFnOutput(
                reward=reward, discount=sign, prior_logits=logits, value=value
            ), child

        state = jaxenv.innermost_state(state)
        obs = jax.vmap(game.observe)(state)
        root, logits, value = appraise(params, state, obs)
        output = mctx.gumbel_muzero_policy(
            params,
            key,
            mctx.RootFnOutput(prior_logits=logits, value=value, embedding=root),
            expand,
            self.num_simulations,
            invalid_actions=~jnp.take_along_axis(obs[MASK], root.moves, 1),
            max_num_considered_actions=self.num_considered_actions,
            gumbel_scale=gumbel_scale,
        )
        action, value = (
            parts.pick(x, output.action) for x in (root.moves, output.search_tree.summary().qvalues)
        )
        return Found(jnp.int32(action), value, root.moves, output.action_weights)

    def _value_targets(self, steps: jaxenv.Trajectory) -> Array:
        """λ-returns for the mover. Where a game is cut off or leaves the search's line, they stop there."""

        def back(later: Array, step: Any) -> tuple[Array, Array]:
            step, is_last = step
            searched, mover = step.extras["value"], step.obs[MOVER]
            played = parts.pick(step.reward, mover) + _sign_of_next_value(mover, step) * later
            stops = step.extras["explored"] | (step.truncated | is_last) & ~step.terminated
            target = jnp.where(stops, searched, searched + self.value_lambda * (played - searched))
            return target, target

        is_last = jnp.arange(self.num_steps) == self.num_steps - 1
        return jax.lax.scan(back, steps.extras["value"][-1], (steps, is_last), reverse=True)[1]

    def _against_random(self, params: Any, key: Array) -> Array:
        def policy(key: Array, obs: Any) -> Array:
            return self._act(params, key, obs, None, greedy=True)[0]

        return jaxenv.evaluate(self._for_scoring(self.env), policy, key, _SCORED_GAMES).returns.mean()

    def _for_scoring(self, env: jaxenv.Env) -> jaxenv.Env:
        task = wrappers.AgainstOpponent(env) if env.agents.kind == "turn_based" else env
        return task if task.max_episode_steps else wrappers.TimeLimit(task, _TIME_LIMIT)

    def _act(self, params: Any, key: Array, obs: Any, memory: None, greedy: bool) -> tuple[Array, None]:
        logits = parts.legal_only(self._network().apply(params, obs)[0], obs)
        return jnp.int32(logits.argmax(-1) if greedy else jax.random.categorical(key, logits)), None

    def _check(self, team: Team) -> None:
        _mctx()
        jaxenv.Agents.require_rivals(self.env, "AlphaZero", searches=True)
        layer = self.env.env if isinstance(self.env, wrappers.TimeLimit) else self.env
        if layer is not self.env.unwrapped:
            raise TypeError(
                f"AlphaZero searches in the game itself, so it would pass over {type(layer).__name__}. To "
                "change what it sees, choose the game's view, or give it your own network."
            )

    def _network(self) -> parts.Network:
        def default(team: Team) -> nn.Module:
            return PolicyAndValue(
                team.action_space.flat_size, self.num_blocks, self.channels, self.hidden_sizes
            )

        def outputs(team: Team) -> Any:
            return {"logits": (team.action_space.flat_size,)}, {"value": ()}

        return parts.Network(parts.teams_of(self), self.network, default, outputs)

    def _optimizer(self, progress: Any) -> optax.GradientTransformation:
        rate = self.learning_rate * (1 - progress if self.anneal_learning_rate else 1)
        return self.optimizer or parts.adam(rate, self.max_grad_norm)


def _sign_of_next_value(mover: Array, step: Any) -> Array:
    """A value is its mover's, so it changes sign when the turn passes. A finished game has none."""
    return jnp.float32(jnp.where(step.terminated, 0, jnp.where(step.final_obs[MOVER] == mover, 1, -1)))


def _mctx() -> Any:
    return validate.require_extra("mctx", "search")

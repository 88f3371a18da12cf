"""Parallelised Q-network (Gallici et al., 2025): Q(λ) with layer norm, and no replay or target network."""

import functools
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.sharding import NamedSharding

from jaxenv import Team, faults, random, spaces
from jaxenv.agents import parts
from jaxenv.agents.parts import Metrics, TrainState, static


class QNetwork(nn.Module):
    """The default network: an encoder chosen by the space, then an MLP with layer norm."""

    observation_space: spaces.Space
    action_space: spaces.Space
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any, memory: Array | None = None) -> Any:
        encoder = parts.Encoder(self.observation_space, self.action_space, name="encoder")
        features, memory, members = encoder(obs, memory)
        head = functools.partial(parts.MLP, self.hidden_sizes, layer_norm=True, name="q")
        q = parts.action_scores(head, features, members, self.action_space.flat_size)
        return q if memory is None else (q, memory)

    def initial_carry(self, batch_shape: tuple[int, ...]) -> Array:
        return jnp.zeros((*batch_shape, self.hidden_sizes[0]), jnp.float32)


class PQN(parts.Learner[TrainState]):
    """PQN for one `Discrete` action an agent, with or without a mask. A team shares its parameters."""

    num_epochs: int = static(4)
    num_minibatches: int = static(4)
    hidden_sizes: Sequence[int] = static((64, 64))
    recurrent: bool = static(False)
    normalize_observations: bool = static(True)
    normalize_rewards: bool = static(False)
    anneal_learning_rate: bool = static(True)
    sharding: NamedSharding | None = static(None)
    learning_rate: float = 1e-3
    gamma: float = 0.99
    max_grad_norm: float = 10.0
    q_lambda: float = 0.65
    epsilon_start: float = 1.0
    epsilon_end: float = 0.05
    exploration_share: float = 0.2  # of training, over which epsilon falls
    flatten_observations: bool = static(False)
    network: Any = static(None)  # obs -> the value of each action
    optimizer: optax.GradientTransformation | None = static(None)

    presets = parts.PRESETS["PQN"]

    def _init(self, key: Array) -> TrainState:
        key, env_key, network_key = random.split(key, 3)
        env_state, timestep = parts.lanes(self).reset(env_key)
        memory = self.initial_carry(self.num_envs)
        params = self._network().init(network_key, timestep.obs, memory=memory)
        optimizer = self._optimizer(progress=0).init(params)
        return TrainState(params, optimizer, env_state, timestep.obs, memory, key, updates=jnp.int32(0))

    def _update(self, state: TrainState) -> tuple[TrainState, Metrics, faults.First]:
        key, rollout_key, shuffle_key = random.split(state.key, 3)
        teams, network, old_params = parts.teams_of(self), self._network(), state.params
        progress = jnp.minimum(state.updates / self.num_updates, 1)

        # Play.
        def act(key: Array, obs: Any, memory: Any) -> tuple[Any, Any, dict[str, Any]]:
            q, memory = network.step(old_params, obs, memory)
            return self._explore(key, q, obs, progress), memory, {"value": teams.map(_best_value, q, obs)}

        state, steps = parts.collect(parts.lanes(self), act, state, rollout_key, self.num_steps)

        # Compute the targets, once.
        def value_of(params: Any, obs: Any, memory: Any) -> Any:
            return teams.map(_best_value, network.step(params, obs, memory)[0], obs)

        next_values = parts.next_values(steps, steps.extras["value"], value_of, old_params)
        returns = parts.lambda_returns(steps, next_values, self.gamma, self.q_lambda)

        # Learn, for some epochs of minibatches.
        batch = steps.obs, steps.extras["memory"], steps.done, steps.action, returns
        order, minibatch = parts.minibatches(
            shuffle_key, batch, self.num_epochs, self.num_minibatches, sequences=self.recurrent
        )
        optimizer = self._optimizer(progress)

        def learn(learned: Any, indices: Array) -> tuple[Any, Metrics]:
            obs, memory, done, action, returns = minibatch(indices)

            def loss(params: Any) -> tuple[Array, Metrics]:
                terms = teams.mean(self._losses, network.unroll(params, obs, memory, done), action, returns)
                return terms["value_loss"], terms

            params, optimizer_state, terms = parts.gradient_step(optimizer, loss, *learned)
            return (params, optimizer_state), terms

        (params, optimizer_state), losses = jax.lax.scan(learn, (old_params, state.optimizer), order)

        metrics, fault = parts.episode_metrics(steps, params, state.updates)
        state = state._replace(params=params, optimizer=optimizer_state, key=key, updates=state.updates + 1)
        return state, metrics | jax.tree.map(jnp.mean, losses), fault

    def _losses(self, team: Team, q: Array, action: Array, returns: Array) -> Metrics:
        chosen = parts.pick(q, action)
        return {"value_loss": ((chosen - returns) ** 2).mean() / 2, "q": chosen.mean()}

    def _act(self, params: Any, key: Array, obs: Any, memory: Any, greedy: bool) -> tuple[Any, Any]:
        q, memory = self._network().step(params, obs, memory)
        if greedy:
            return parts.teams_of(self).map(lambda _, q, obs: parts.best_action(q, obs), q, obs), memory
        return self._explore(key, q, obs, progress=1), memory

    def initial_carry(self, batch_shape: int | Sequence[int]) -> Any:
        return self._network().blank_memory(batch_shape) if self.recurrent else None

    def _explore(self, key: Array, q: Any, obs: Any, progress: Any) -> Any:
        epsilon = parts.epsilon_at(progress, self.epsilon_start, self.epsilon_end, self.exploration_share)
        teams, choose = parts.teams_of(self), functools.partial(parts.epsilon_greedy, epsilon=epsilon)
        return teams.map(lambda _, *own: choose(*own), teams.keys(key), q, obs)

    def _check(self, team: Team) -> None:
        if not isinstance(team.action_space, spaces.Discrete) or team.action_space.shape:
            raise TypeError(f"PQN takes one Discrete action, got {team.action_space}. PPO takes other kinds.")

    def _network(self) -> parts.Network:
        def default(team: Team) -> nn.Module:
            return QNetwork(team.observation_space, team.action_space, self.hidden_sizes)

        def outputs(team: Team) -> Any:
            return {"values": (team.action_space.flat_size,)}

        return parts.Network(parts.teams_of(self), self.network, default, outputs)

    def _optimizer(self, progress: Any) -> optax.GradientTransformation:
        rate = self.learning_rate * (1 - progress if self.anneal_learning_rate else 1)
        return self.optimizer or parts.adam(rate, self.max_grad_norm)


def _best_value(_: Team, q: Array, obs: Any) -> Array:
    return parts.pick(q, parts.best_action(q, obs))

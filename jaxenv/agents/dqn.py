"""Deep Q-network (Mnih et al., 2015), double (van Hasselt et al., 2016) and with n-step returns."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxenv import Team, faults, random, spaces
from jaxenv.agents import parts
from jaxenv.agents.parts import Metrics, static


class QNetwork(nn.Module):
    """The default network: an encoder chosen by the space, then an MLP."""

    observation_space: spaces.Space
    action_space: spaces.Space
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any) -> Array:
        features, _, members = parts.Encoder(self.observation_space, self.action_space, name="encoder")(obs)
        head = functools.partial(parts.MLP, self.hidden_sizes, name="q")
        return parts.action_scores(head, features, members, self.action_space.flat_size)


class DQNState(NamedTuple):
    """All that DQN's training goes on from."""

    params: Any
    target_params: Any  # a moving average of `params`
    optimizer: Any
    replay: parts.Replay
    env_state: Any
    obs: Any  # what to act on next
    key: Array
    updates: Array  # int32 (): updates so far


class DQN(parts.Learner[DQNState]):
    """DQN for one `Discrete` action an agent, with or without a mask. Agents share their parameters."""

    num_envs: int = static(16)
    num_steps: int = static(16)
    gradient_steps: int = static(32)  # in each update
    batch_size: int = static(64)
    buffer_size: int = static(100_000)  # steps, over all lanes
    learning_starts: int = static(1000)  # steps before the first gradient step, rounded up to whole updates
    n_step: int = static(3)
    double: bool = static(True)
    hidden_sizes: Sequence[int] = static((64, 64))
    anneal_learning_rate: bool = static(True)
    flatten_observations: bool = static(False)
    network: Any = static(None)  # obs -> the value of each action
    optimizer: optax.GradientTransformation | None = static(None)
    learning_rate: float = 1e-3
    gamma: float = 0.99
    max_grad_norm: float = 10.0
    tau: float = 0.01  # how far the target network moves towards the other in each gradient step
    epsilon_start: float = 1.0
    epsilon_end: float = 0.05
    exploration_share: float = 0.2  # of training, over which epsilon falls

    presets = parts.PRESETS["DQN"]

    def _init(self, key: Array) -> DQNState:
        key, env_key, network_key = random.split(key, 3)
        env = parts.lanes(self)
        env_state, timestep = env.reset(env_key)
        params = self._network().init(network_key, timestep.obs)
        optimizer = self._optimizer(progress=0).init(params)
        replay = parts.Replay.empty(timestep, env.action_space.zeros(), self.buffer_size)
        return DQNState(params, params, optimizer, replay, env_state, timestep.obs, key, jnp.int32(0))

    def _update(self, state: DQNState) -> tuple[DQNState, Metrics, faults.First]:
        key, rollout_key, replay_key = random.split(state.key, 3)
        network, progress = self._network(), jnp.minimum(state.updates / self.num_updates, 1)
        before = state.params, state.target_params, state.optimizer

        # Play, and remember.
        def act(key: Array, obs: Any, _: None) -> tuple[Array, None, dict[str, Any]]:
            q = network.apply(before[0], obs)
            return parts.epsilon_greedy(key, q, obs, self._epsilon(progress)), None, {}

        state, steps = parts.collect(parts.lanes(self), act, state, rollout_key, self.num_steps)
        replay = state.replay.add(steps)

        # Learn from what is remembered.
        batches = replay.sample(replay_key, (self.gradient_steps, self.batch_size), self.gamma, self.n_step)
        optimizer = self._optimizer(progress)

        def learn(learned: Any, batch: parts.Transition) -> tuple[Any, Metrics]:
            params, target_params, optimizer_state = learned
            next_q = network.apply(target_params, batch.next_obs)
            ranking = network.apply(params, batch.next_obs) if self.double else next_q
            next_value = parts.pick(next_q, parts.best_action(ranking, batch.next_obs))
            target = batch.reward + batch.discount * next_value

            def loss(params: Any) -> tuple[Array, Metrics]:
                q = parts.pick(network.apply(params, batch.obs), batch.action)
                value_loss = ((q - target) ** 2).mean() / 2
                return value_loss, {"value_loss": value_loss, "q": q.mean()}

            params, optimizer_state, terms = parts.gradient_step(optimizer, loss, params, optimizer_state)
            target_params = optax.incremental_update(params, target_params, jnp.float32(self.tau))
            return (params, target_params, optimizer_state), terms

        warm_up = max(self.learning_starts / self.num_envs, self.n_step - self.num_steps) / self.num_steps
        is_learning = state.updates >= math.ceil(warm_up)
        (params, target_params, optimizer_state), losses = parts.scan_if(is_learning, learn, before, batches)

        metrics, fault = parts.episode_metrics(steps, params, state.updates)
        state = state._replace(params=params, target_params=target_params, optimizer=optimizer_state)
        state = state._replace(replay=replay, key=key, updates=state.updates + 1)
        return state, metrics | jax.tree.map(jnp.mean, losses), fault

    def _act(self, params: Any, key: Array, obs: Any, memory: None, greedy: bool) -> tuple[Array, None]:
        q = self._network().apply(params, obs)
        return parts.best_action(q, obs) if greedy else parts.epsilon_greedy(
            key, q, obs, self._epsilon(1)
        ), None

    def _epsilon(self, progress: Any) -> Array:
        return parts.epsilon_at(progress, self.epsilon_start, self.epsilon_end, self.exploration_share)

    def _check(self, team: Team) -> None:
        parts.teams_of(self).only("DQN")
        if not isinstance(team.action_space, spaces.Discrete) or team.action_space.shape:
            raise TypeError(f"DQN takes one Discrete action, got {team.action_space}. PPO takes other kinds.")

    def _network(self) -> parts.Network:
        def default(team: Team) -> nn.Module:
            return QNetwork(team.observation_space, team.action_space, self.hidden_sizes)

        def outputs(team: Team) -> Any:
            return {"values": (team.action_space.flat_size,)}

        return parts.Network(parts.teams_of(self), self.network, default, outputs)

    def _optimizer(self, progress: Any) -> optax.GradientTransformation:
        rate = self.learning_rate * (1 - progress if self.anneal_learning_rate else 1)
        return self.optimizer or parts.adam(rate, self.max_grad_norm)

"""Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation."""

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

__all__ = ["PPO", "ActorCritic"]


class ActorCritic(nn.Module):
    """The default network: an encoder chosen by the space, then an MLP each for the policy and the value."""

    observation_space: spaces.Space
    action_space: spaces.Space
    hidden_sizes: Sequence[int]
    one_hot_cells: tuple[int, int] | None = None

    @nn.compact
    def __call__(self, obs: Any, memory: Array | None = None) -> Any:
        encoder = parts.Encoder(self.observation_space, self.action_space, self.one_hot_cells, name="encoder")
        features, memory, members = encoder(obs, memory)
        mlp = functools.partial(parts.MLP, self.hidden_sizes, activation=nn.tanh)
        value = mlp(1, name="critic")(features)
        actor = functools.partial(mlp, output_gain=0.01, name="actor")
        policy = parts.policy_head(self, actor, features, members, self.action_space)
        return (policy, value) if memory is None else ((policy, value), memory)

    def initial_carry(self, batch_shape: tuple[int, ...]) -> Array:
        return jnp.zeros((*batch_shape, self.hidden_sizes[0]), jnp.float32)


class PPO(parts.Learner[TrainState]):
    """PPO for actions that are choices, with or without a mask, or a `Box` of floats.

    Simultaneous agents learn independently (IPPO), and those of a team share their parameters. The
    actions of the dead count for nothing.
    """

    num_epochs: int = static(4)
    num_minibatches: int = static(4)
    hidden_sizes: Sequence[int] = static((64, 64))
    recurrent: bool = static(False)
    normalize_observations: bool = static(True)
    normalize_rewards: bool = static(True)
    anneal_learning_rate: bool = static(True)
    sharding: NamedSharding | None = static(None)
    learning_rate: float = 1e-3
    gamma: float = 0.99
    max_grad_norm: float = 0.5
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = 0.0
    initial_std: float = 1.0  # of continuous actions, in units in which their bounds lie at -1 and 1
    flatten_observations: bool = static(False)
    network: Any = static(None)  # obs -> (logits, value), or ((mean, log_std), value) for a Box
    optimizer: optax.GradientTransformation | None = static(None)
    one_hot_cells: tuple[int, int] | None = static(None)  # (cells, channels) that begin a vector, to embed
    shaping_share: float = static(0.0)  # of training, over which info["shaped_reward"] is added, and fades

    presets = parts.PRESETS["PPO"]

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
            (policy, value), memory = network.step(old_params, obs, memory)
            action, sample = teams.map(self._sample, teams.keys(key), policy, obs)
            return action, memory, {"policy": policy, "sample": sample, "value": value}

        state, steps = parts.collect(parts.lanes(self, progress), act, state, rollout_key, self.num_steps)
        policy, sample, values, alive = (steps.extras[n] for n in ("policy", "sample", "value", "alive"))
        log_probs = teams.map(self._log_prob, policy, steps.obs, sample)

        # Estimate the advantages.
        next_values = parts.next_values(steps, values, lambda *xs: network.step(*xs)[0][1], old_params)
        returns = parts.lambda_returns(steps, next_values, self.gamma, self.gae_lambda)
        advantages = teams.map(_advantages, returns, values, alive)

        # Learn, for some epochs of minibatches.
        batch = steps.obs, steps.extras["memory"], steps.done, sample, log_probs, advantages, returns, alive
        order, minibatch = parts.minibatches(
            shuffle_key, batch, self.num_epochs, self.num_minibatches, sequences=self.recurrent
        )
        optimizer = self._optimizer(progress)

        def learn(learned: Any, indices: Array) -> tuple[Any, Metrics]:
            obs, memory, done, *targets = minibatch(indices)

            def loss(params: Any) -> tuple[Array, Metrics]:
                terms = teams.mean(self._losses, *network.unroll(params, obs, memory, done), obs, *targets)
                bonus = self.entropy_weight * terms["entropy"]
                return terms["policy_loss"] + self.value_weight * terms["value_loss"] - bonus, terms

            params, optimizer_state, terms = parts.gradient_step(optimizer, loss, *learned)
            return (params, optimizer_state), terms

        (params, optimizer_state), losses = jax.lax.scan(learn, (old_params, state.optimizer), order)

        metrics, fault = parts.episode_metrics(steps, params, state.updates)
        state = state._replace(params=params, optimizer=optimizer_state, key=key, updates=state.updates + 1)
        return state, metrics | jax.tree.map(jnp.mean, losses), fault

    def _losses(self, team: Team, policy: Any, value: Array, obs: Any, *targets: Array) -> Metrics:
        sample, old_log_prob, advantages, returns, alive = targets
        distribution = self._distribution(team, policy, obs)
        log_ratio = distribution.log_prob(sample) - old_log_prob
        ratio = jnp.exp(log_ratio)
        gain = ratio * advantages
        ceiling = advantages + self.clip_range * jnp.abs(advantages)  # the gain at the clipped ratio
        return {
            "policy_loss": -parts.mean_of_living(jnp.where(gain < ceiling, gain, ceiling), alive),
            "value_loss": ((value - returns) ** 2).mean() / 2,
            "entropy": parts.mean_of_living(distribution.entropy(), alive),
            "kl": parts.mean_of_living(ratio - 1 - log_ratio, alive),
        }

    def _act(self, params: Any, key: Array, obs: Any, memory: Any, greedy: bool) -> tuple[Any, Any]:
        teams, ((policy, _), memory) = parts.teams_of(self), self._network().step(params, obs, memory)
        choose = functools.partial(self._sample, greedy=greedy)
        return teams.map(choose, teams.keys(key), policy, obs)[0], memory

    def initial_carry(self, batch_shape: int | Sequence[int]) -> Any:
        return self._network().blank_memory(batch_shape) if self.recurrent else None

    def _sample(self, team: Team, key: Array, policy: Any, obs: Any, greedy: bool = False) -> tuple[Any, Any]:
        """The action, and the sample that it was made from before any scaling and clipping."""
        distribution = self._distribution(team, policy, obs)
        sample = distribution.mode() if greedy else distribution.sample(key)
        return distribution.as_action(sample), sample

    def _log_prob(self, team: Team, policy: Any, obs: Any, sample: Array) -> Array:
        return self._distribution(team, policy, obs).log_prob(sample)

    def _distribution(self, team: Team, policy: Any, obs: Any) -> parts.Categorical | parts.Gaussian:
        if isinstance(team.action_space, spaces.Box):
            mean, log_std = policy
            return parts.Gaussian(mean, log_std + jnp.log(jnp.float32(self.initial_std)), team.action_space)
        return parts.Categorical.of(policy, team.action_space, obs)

    def _check(self, team: Team) -> None:
        parts.policy_size(team.action_space)

    def _network(self) -> parts.Network:
        def default(team: Team) -> nn.Module:
            return ActorCritic(
                team.observation_space, team.action_space, self.hidden_sizes, self.one_hot_cells
            )

        def outputs(team: Team) -> Any:
            shape, is_box = (parts.policy_size(team.action_space),), isinstance(team.action_space, spaces.Box)
            return ({"mean": shape}, {"log_std": shape}) if is_box else {"logits": shape}, {"value": ()}

        return parts.Network(parts.teams_of(self), self.network, default, outputs)

    def _optimizer(self, progress: Any) -> optax.GradientTransformation:
        rate = self.learning_rate * (1 - progress if self.anneal_learning_rate else 1)
        return self.optimizer or parts.adam(rate, self.max_grad_norm)


def _advantages(_: Team, returns: Array, values: Array, alive: Array | None) -> Array:
    """Standardised, among the agents that acted."""
    centered = returns - values - parts.mean_of_living(returns - values, alive)
    return centered / (jnp.sqrt(parts.mean_of_living(centered**2, alive)) + 1e-8)

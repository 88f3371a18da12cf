"""Soft actor-critic (Haarnoja et al., 2018), with two critics and a learned temperature."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxenv import Team, faults, ops, random, spaces
from jaxenv.agents import parts
from jaxenv.agents.parts import Metrics, static

_LOG_STD_RANGE = -10, 2


class Actor(nn.Module):
    """The default actor: an encoder chosen by the space, then an MLP."""

    observation_space: spaces.Space
    action_space: spaces.Space
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any) -> tuple[Array, Array]:
        features = parts.Encoder(self.observation_space, self.action_space, name="encoder")(obs)[0]
        mlp = parts.MLP(self.hidden_sizes, 2 * math.prod(self.action_space.shape), 0.1, name="actor")
        mean, log_std = jnp.split(mlp(features), 2, axis=-1)
        return mean, log_std


class Critic(nn.Module):
    """The default critic, likewise. The action is flat, and its bounds lie at -1 and 1."""

    observation_space: spaces.Space
    action_space: spaces.Space
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any, action: Array) -> Array:
        features = parts.Encoder(self.observation_space, self.action_space, name="encoder")(obs)[0]
        return parts.MLP(self.hidden_sizes, 1, name="critic")(jnp.concatenate([features, action], axis=-1))


class SACState(NamedTuple):
    """All that SAC's training goes on from."""

    params: dict[str, Any]  # the variables of the "actor" and of both "critics", and the "log_temperature"
    target_params: Any  # a moving average of the critics'
    optimizer: Any
    replay: parts.Replay
    env_state: Any
    obs: Any  # what to act on next
    key: Array
    updates: Array  # int32 (): updates so far


class SAC(parts.Learner[SACState]):
    """SAC for a `Box` of floats with finite bounds. Agents share their parameters."""

    total_steps: int = static(100_000)
    num_envs: int = static(4)
    num_steps: int = static(10)
    gradient_steps: int = static(40)  # in each update
    batch_size: int = static(128)
    buffer_size: int = static(200_000)  # steps, over all lanes
    learning_starts: int = static(1000)  # steps of random actions at first, rounded up to whole updates
    hidden_sizes: Sequence[int] = static((128, 128))
    flatten_observations: bool = static(False)
    network: Any = static(None)  # (actor, critic): obs -> (mean, log_std), and (obs, action) -> value
    optimizer: optax.GradientTransformation | None = static(None)  # of all of `params`
    learning_rate: float = 1e-3
    gamma: float = 0.99
    tau: float = 0.01  # how far the target critics move towards the others in each gradient step
    initial_temperature: float = 1.0
    target_entropy: float = -1.0  # for each entry of the action

    presets = parts.PRESETS["SAC"]

    def _init(self, key: Array) -> SACState:
        key, env_key, actor_key, *critic_keys = random.split(key, 5)
        (actor, critic), (env_state, timestep) = self._networks(), parts.lanes(self).reset(env_key)
        action = jnp.zeros((*timestep.reward.shape, math.prod(self._actions.shape)), jnp.float32)
        params = {
            "actor": actor.init(actor_key, timestep.obs),
            "critics": [critic.init(key, timestep.obs, action) for key in critic_keys],
            "log_temperature": jnp.log(jnp.float32(self.initial_temperature)),
        }
        optimizer, replay = (
            self._optimizer().init(params),
            parts.Replay.empty(timestep, action, self.buffer_size),
        )
        return SACState(
            params, params["critics"], optimizer, replay, env_state, timestep.obs, key, jnp.int32(0)
        )

    def _update(self, state: SACState) -> tuple[SACState, Metrics, faults.First]:
        key, rollout_key, replay_key, noise_key = random.split(state.key, 4)
        actor, critic = self._networks()
        before = state.params, state.target_params, state.optimizer
        is_learning = state.updates >= math.ceil(self.learning_starts / (self.num_envs * self.num_steps))

        # Play, and remember.
        def act(key: Array, obs: Any, _: None) -> tuple[Array, None, dict[str, Any]]:
            mean, log_std = actor.apply(before[0]["actor"], obs)
            sample = _squashed((mean, log_std), random.normal(key, mean.shape))[0]
            sample = jnp.where(is_learning, sample, random.uniform(key, mean.shape, minval=-1))
            return parts.to_bounds(sample, self._actions), None, {"sample": sample}

        state, steps = parts.collect(parts.lanes(self), act, state, rollout_key, self.num_steps)
        replay = state.replay.add(steps._replace(action=steps.extras["sample"]))

        # Learn from what is remembered.
        batches = replay.sample(replay_key, (self.gradient_steps, self.batch_size), self.gamma)
        noises = random.normal(noise_key, (2, *batches.action.shape))
        optimizer, target_entropy = self._optimizer(), self.target_entropy * batches.action.shape[-1]

        def values(critics: Any, obs: Any, action: Array) -> list[Array]:
            return [critic.apply(own, obs, action) for own in critics]

        def learn(learned: Any, inputs: Any) -> tuple[Any, Metrics]:
            (old, target_params, optimizer_state), (batch, noise, next_noise) = learned, inputs
            temperature = jnp.exp(old["log_temperature"])
            next_action, next_log_prob = _squashed(actor.apply(old["actor"], batch.next_obs), next_noise)
            next_value = jnp.minimum(*values(target_params, batch.next_obs, next_action))
            target = batch.reward + batch.discount * (next_value - temperature * next_log_prob)

            # Each loss reads the others' parameters from `old`, so their sum has the three gradients.
            def loss(params: Any) -> tuple[Array, Metrics]:
                qs = values(params["critics"], batch.obs, batch.action)
                value_loss = (((qs[0] - target) ** 2).mean() + ((qs[1] - target) ** 2).mean()) / 2
                action, log_prob = _squashed(actor.apply(params["actor"], batch.obs), noise)
                value = jnp.minimum(*values(old["critics"], batch.obs, action))
                policy_loss = (temperature * log_prob - value).mean()
                entropy = -jax.lax.stop_gradient(log_prob.mean())
                temperature_loss = params["log_temperature"] * (entropy - target_entropy)
                terms = {"value_loss": value_loss, "policy_loss": policy_loss, "q": qs[0].mean()}
                terms |= {"entropy": entropy, "temperature": temperature}
                return value_loss + policy_loss + temperature_loss, terms

            params, optimizer_state, terms = parts.gradient_step(optimizer, loss, old, optimizer_state)
            target_params = optax.incremental_update(params["critics"], target_params, jnp.float32(self.tau))
            return (params, target_params, optimizer_state), terms

        inputs = batches, *noises
        (params, target_params, optimizer_state), losses = parts.scan_if(is_learning, learn, before, inputs)

        metrics, fault = parts.episode_metrics(steps, params, state.updates)
        state = state._replace(params=params, target_params=target_params, optimizer=optimizer_state)
        state = state._replace(replay=replay, key=key, updates=state.updates + 1)
        return state, metrics | jax.tree.map(jnp.mean, losses), fault

    def _act(self, params: Any, key: Array, obs: Any, memory: None, greedy: bool) -> tuple[Array, None]:
        mean, log_std = self._networks()[0].apply(params["actor"], obs)
        sample = jnp.tanh(mean) if greedy else _squashed((mean, log_std), random.normal(key, mean.shape))[0]
        return parts.to_bounds(sample, self._actions), None

    def _check(self, team: Team) -> None:
        space = self._actions
        is_floats = isinstance(space, spaces.Box) and jnp.issubdtype(space.dtype, jnp.floating)
        if not is_floats or (ops.is_concrete(ends := (space.low, space.high)) and np.isinf(ends).any()):
            raise TypeError(
                f"SAC takes a Box of floats with finite bounds, got {space}. PPO takes other kinds."
            )
        if self.network is not None and not (isinstance(self.network, tuple) and len(self.network) == 2):
            raise TypeError("SAC.network must be a pair of modules, (actor, critic)")

    @property
    def _actions(self) -> Any:
        return parts.teams_of(self).only("SAC").action_space

    def _networks(self) -> tuple[parts.Network, parts.Network]:
        (actor, critic), shape = self.network or (None, None), (math.prod(self._actions.shape),)
        sizes = parts.teams_of(self).only("SAC").observation_space, self._actions, self.hidden_sizes
        policy = {"mean": shape}, {"log_std": shape}
        return (
            parts.Network(parts.teams_of(self), actor, lambda _: Actor(*sizes), lambda _: policy),
            parts.Network(parts.teams_of(self), critic, lambda _: Critic(*sizes), lambda _: {"value": ()}),
        )

    def _optimizer(self) -> optax.GradientTransformation:
        return self.optimizer or parts.adam(self.learning_rate)


def _squashed(policy: tuple[Array, Array], noise: Array) -> tuple[Array, Array]:
    """The tanh of a Gaussian sample, and the logarithm of its density."""
    mean, log_std = policy[0], jnp.clip(policy[1], *_LOG_STD_RANGE)
    sample = mean + jnp.exp(log_std) * noise
    log_slope = 2 * (math.log(2) - sample - jax.nn.softplus(-2 * sample))  # of tanh, without cancellation
    return jnp.tanh(sample), -(noise**2 / 2 + log_std + math.log(2 * math.pi) / 2 + log_slope).sum(-1)

"""Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation."""

import functools
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

import jaxenv
from jaxenv import Team, spaces

from . import _tuned
from ._distributions import Categorical, Gaussian, choices
from ._learner import Learner, Metrics, static
from ._networks import MLP, Encoder, action_scores
from ._returns import lambda_returns


class ActorCritic(nn.Module):
    observation_space: spaces.Space
    action_space: spaces.Space
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any, memory: Array | None) -> tuple[dict[str, Array], Array | None]:
        encoder = Encoder(self.observation_space, self.action_space, name="encoder")
        features, memory, members = encoder(obs, memory)
        outputs = {"value": MLP(self.hidden_sizes, 1, name="critic")(features)[..., 0]}
        size = math.prod(self.action_space.shape)
        if isinstance(self.action_space, spaces.Box):
            log_std = self.param("log_std", nn.initializers.zeros, (size,), jnp.float32)
            outputs["log_std"] = jnp.broadcast_to(log_std, (*features.shape[:-1], size))
        else:
            size *= int(choices(self.action_space).max())
        actor = functools.partial(MLP, self.hidden_sizes, output_gain=0.01, name="actor")
        return outputs | {"actor": action_scores(actor, features, members, size)}, memory


class PPO(Learner):
    """PPO for actions that are choices, with or without a mask, or a `Box` of floats.

    Simultaneous agents learn independently (IPPO), and those of a team share their parameters.
    """

    normalize_rewards: bool = static(True)
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = 0.0
    initial_std: float = 1.0  # of continuous actions, in units in which their bounds lie at -1 and 1

    _tuned: ClassVar[dict[str, dict[str, Any]]] = _tuned.PPO

    def _team_network(self, team: Team) -> nn.Module:
        space = team.action_space
        is_floats = isinstance(space, spaces.Box) and jnp.issubdtype(space.dtype, jnp.floating)
        if not is_floats and not isinstance(
            space, (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
        ):
            raise TypeError(
                f"PPO takes Discrete, MultiDiscrete or MultiBinary actions, or a Box of floats, got {space}"
            )
        return ActorCritic(team.observation_space, space, self.hidden_sizes)

    def _distribution(self, team: Team, outputs: Any, obs: Any) -> Categorical | Gaussian:
        space = team.action_space
        if isinstance(space, spaces.Box):
            return Gaussian(
                outputs["actor"], outputs["log_std"] + jnp.log(jnp.float32(self.initial_std)), space
            )
        return Categorical.of(outputs["actor"], space, obs)

    def _choose(self, team: Team, outputs: Any, obs: Any, key: Array, done_share: Any) -> tuple[Array, Array]:
        distribution = self._distribution(team, outputs, obs)
        sample = distribution.sample(key)
        return distribution.as_action(sample), sample

    def _best(self, team: Team, outputs: Any, obs: Any) -> Array:
        distribution = self._distribution(team, outputs, obs)
        return distribution.as_action(distribution.mode())

    def _targets(self, team: Team, steps: jaxenv.Trajectory, outputs: Any, successors: Any) -> Any:
        sample = steps.extras["choice"]
        returns = lambda_returns(steps, successors["value"], self.gamma, self.gae_lambda)
        advantages = returns - outputs["value"]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return sample, self._distribution(team, outputs, steps.obs).log_prob(sample), advantages, returns

    def _loss(self, team: Team, outputs: Any, obs: Any, targets: Any) -> tuple[Array, Metrics]:
        sample, old_log_prob, advantages, returns = targets
        distribution = self._distribution(team, outputs, obs)
        log_ratio = distribution.log_prob(sample) - old_log_prob
        ratio = jnp.exp(log_ratio)
        gain = ratio * advantages
        ceiling = advantages + self.clip_range * jnp.abs(advantages)  # the gain at the clipped ratio
        policy_loss = -jnp.where(gain < ceiling, gain, ceiling).mean()
        value_loss = ((outputs["value"] - returns) ** 2).mean() / 2
        entropy = distribution.entropy().mean()
        loss = policy_loss + self.value_weight * value_loss - self.entropy_weight * entropy
        kl = (ratio - 1 - log_ratio).mean()
        return loss, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy, "kl": kl}

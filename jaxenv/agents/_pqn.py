"""Parallelised Q-network (Gallici et al., 2025): Q(λ) with layer norm, and no replay or target network."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

import jaxenv
from jaxenv import Team, random, spaces

from . import _tuned
from ._distributions import legal_only, pick
from ._learner import Learner, Metrics
from ._networks import MLP, Encoder, action_scores
from ._returns import lambda_returns


class QNetwork(nn.Module):
    observation_space: spaces.Space
    action_space: spaces.Discrete
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any, memory: Array | None) -> tuple[Array, Array | None]:
        encoder = Encoder(self.observation_space, self.action_space, name="encoder")
        features, memory, members = encoder(obs, memory)
        head = functools.partial(MLP, self.hidden_sizes, layer_norm=True, name="q")
        return action_scores(head, features, members, self.action_space.n), memory


class PQN(Learner):
    """PQN for one `Discrete` action an agent, with or without a mask. A team shares its parameters."""

    max_grad_norm: float = 10.0
    q_lambda: float = 0.65
    epsilon_start: float = 1.0
    epsilon_end: float = 0.05
    exploration_share: float = 0.2  # of training, over which epsilon falls

    _tuned: ClassVar[dict[str, dict[str, Any]]] = _tuned.PQN

    def _team_network(self, team: Team) -> nn.Module:
        space = team.action_space
        if not isinstance(space, spaces.Discrete) or space.shape:
            raise TypeError(f"PQN takes one Discrete action, got {space}. PPO takes other kinds.")
        return QNetwork(team.observation_space, space, self.hidden_sizes)

    def _choose(
        self, team: Team, outputs: Array, obs: Any, key: Array, done_share: Any
    ) -> tuple[Array, Array]:
        left = jnp.where(done_share < self.exploration_share, 1 - done_share / self.exploration_share, 0)
        epsilon = self.epsilon_end + left * (self.epsilon_start - self.epsilon_end)
        coin_key, noise_key = random.split(key)
        explores = random.bernoulli(coin_key, epsilon, (*outputs.shape[:-1], 1))
        action = self._best(team, jnp.where(explores, random.uniform(noise_key, outputs.shape), outputs), obs)
        return action, action

    def _best(self, team: Team, outputs: Array, obs: Any) -> Array:
        return legal_only(outputs, obs).argmax(-1)

    def _targets(self, team: Team, steps: jaxenv.Trajectory, outputs: Array, successors: Array) -> Any:
        next_values = pick(successors, self._best(team, successors, steps.final_obs))
        return steps.extras["choice"], lambda_returns(steps, next_values, self.gamma, self.q_lambda)

    def _loss(self, team: Team, outputs: Array, obs: Any, targets: Any) -> tuple[Array, Metrics]:
        action, returns = targets
        q = pick(outputs, action)
        loss = ((q - returns) ** 2).mean() / 2
        return loss, {"value_loss": loss, "q": q.mean()}

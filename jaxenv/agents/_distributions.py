"""Distributions over actions. The last axes are those of one action; the rest are batch axes."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import masks, random, spaces

_NEVER = -1e30  # a logit with no probability, which unlike -inf gives no NaN when multiplied by it


class Categorical(NamedTuple):
    """Independent choices, one for each entry of the action."""

    logits: Array  # (..., entries of the action, choices)
    space: spaces.Space

    @classmethod
    def of(cls, logits: Array, space: spaces.Space, obs: Any) -> "Categorical":
        """From flat `logits`. What the observation's `action_mask` rules out gets no chance."""
        counts = choices(space)
        logits = logits.reshape(*logits.shape[:-1], counts.size, counts.max())
        logits = jnp.where(np.arange(counts.max()) < counts[:, None], logits, _NEVER)
        return cls(legal_only(logits, obs), space)

    def sample(self, key: Array) -> Array:
        gumbel = -jnp.log(-jnp.log(random.uniform(key, self.logits.shape, minval=1e-30)))
        return (self.logits + gumbel).argmax(-1)

    def mode(self) -> Array:
        return self.logits.argmax(-1)

    def log_prob(self, sample: Array) -> Array:
        return pick(jax.nn.log_softmax(self.logits), sample).sum(-1)

    def entropy(self) -> Array:
        log_probs = jax.nn.log_softmax(self.logits)
        return -(jnp.exp(log_probs) * log_probs).sum((-2, -1))

    def as_action(self, sample: Array) -> Array:
        return sample.reshape(sample.shape[:-1] + self.space.shape)


class Gaussian(NamedTuple):
    """In units in which finite bounds lie at -1 and 1."""

    mean: Array  # (..., entries of the action)
    log_std: Array  # likewise
    space: spaces.Box

    def sample(self, key: Array) -> Array:
        return self.mean + jnp.exp(self.log_std) * random.normal(key, self.mean.shape)

    def mode(self) -> Array:
        return self.mean

    def log_prob(self, sample: Array) -> Array:
        deviations = (sample - self.mean) * jnp.exp(-self.log_std)
        return -(deviations**2 / 2 + self.log_std + math.log(2 * math.pi) / 2).sum(-1)

    def entropy(self) -> Array:
        return (self.log_std + math.log(2 * math.pi * math.e) / 2).sum(-1)

    def as_action(self, sample: Array) -> Array:
        return to_bounds(sample, self.space)


def to_bounds(sample: Array, space: spaces.Box) -> Array:
    """The action for a flat `sample`, in whose units finite bounds lie at -1 and 1."""
    low, high = space.low, space.high
    bounded = jnp.isfinite(low) & jnp.isfinite(high)
    start, end = jnp.where(bounded, low, -1), jnp.where(bounded, high, 1)
    sample = sample.reshape(sample.shape[:-1] + space.shape)
    return jnp.clip((start + end) / 2 + (end - start) / 2 * sample, low, high)


def best_action(q: Array, obs: Any) -> Array:
    """The legal action of the highest value."""
    return jnp.int32(legal_only(q, obs).argmax(-1))


def epsilon_at(progress: Any, start: Any, end: Any, share: Any) -> Array:
    """Falls linearly from `start` to `end` over the first `share` of training, whose `progress` is 0 to 1."""
    return end + jnp.where(progress < share, 1 - jnp.divide(progress, share), 0) * (start - end)


def epsilon_greedy(key: Array, q: Array, obs: Any, epsilon: Any) -> Array:
    """With a chance of `epsilon` any legal action, and otherwise the best."""
    draws = random.uniform(key, (*q.shape[:-1], 1 + q.shape[-1]))
    return best_action(jnp.where(draws[..., :1] < epsilon, draws[..., 1:], q), obs)


def choices(space: spaces.Space) -> np.ndarray:
    """How many values each entry of a discrete action can take."""
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel()
    return np.full(math.prod(space.shape), space.n if isinstance(space, spaces.Discrete) else 2)


def policy_size(space: spaces.Space) -> int:
    """The number of means, or of logits."""
    if isinstance(space, spaces.Box) and jnp.issubdtype(space.dtype, jnp.floating):
        return math.prod(space.shape)
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
        return math.prod(space.shape) * int(choices(space).max())
    raise TypeError(
        f"PPO takes Discrete, MultiDiscrete or MultiBinary actions, or a Box of floats, got {space}"
    )


def legal_only(scores: Array, obs: Any) -> Array:
    """`scores`, made hopeless for the actions that the observation's `action_mask` rules out."""
    if (mask := masks.mask_of(obs)) is None:
        return scores
    if isinstance(mask, tuple):  # one for each entry of a MultiDiscrete, each as long as its choices
        pads = [[(0, 0)] * (part.ndim - 1) + [(0, scores.shape[-1] - part.shape[-1])] for part in mask]
        mask = jnp.stack(list(map(jnp.pad, mask, pads)), axis=-2)
    return jnp.where(mask.reshape(scores.shape), scores, _NEVER)


def pick(scores: Array, index: Array) -> Array:
    """`scores[..., index]`, without a gather, whose gradient is a slow scatter."""
    return jnp.where(index[..., None] == jnp.arange(scores.shape[-1]), scores, 0).sum(-1)

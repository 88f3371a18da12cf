"""What an environment computes, as a value to look its compiled programs up by."""

from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp

from jaxenv._util import _signatures, _tracing, _trees
from jaxenv._util._strictness import lenient
from jaxenv.core.env import Env, _require_env
from jaxenv.ops._threefry import from_words
from jaxenv.wrappers import (
    AutoReset,
    Batch,
    EpisodeStats,
    EpisodeWrapper,
    NormalizeObservation,
    NormalizeReward,
    TimeLimit,
)

# These ask nothing of the environment inside but what `_episode` and `_stream` do.
_TRANSPARENT = (AutoReset, Batch, EpisodeStats, NormalizeObservation, NormalizeReward, TimeLimit)


@lenient
def fingerprint(env: Env) -> Hashable:
    """A value that changes whenever what `env` computes does, except through its traced parameters.

    Your own classes and functions in `env` are traced for it, so it sees the globals, closures and attributes
    that they read now. Pass it as a static argument, and your own `jit` is never stale.
    """
    return of_env(_require_env(env, "fingerprint(env)"))


def of_env(env: Env, may_differentiate: bool = False) -> Hashable:
    structure = jax.tree.structure(env)
    if _tracing.is_sealed(env):
        return structure
    while type(env) in _TRANSPARENT:
        env = vars(env)["env"]
    traced, shapes = _tracing.trace(_stream if env._is_stream else _episode, env, again=True)
    has_rules = may_differentiate and _signatures.Signature(traced.jaxpr).has_rules
    return (
        _outline(structure),
        _signatures.of_value(traced),
        _signatures.of_gradient(traced) if has_rules else None,
        jax.tree.structure(shapes),
        *((layer.max_episode_steps, layer.agent_axis, layer.sparse_reset) for layer in env._layers()),
    )


def _episode(env: Env) -> Any:
    key = from_words(jnp.zeros(2, jnp.uint32))
    state = _trees.strengthen(env.initial(key), "state")
    only_starts = all(type(layer).restart in (Env.restart, EpisodeWrapper.restart) for layer in env._layers())
    restarted = None if only_starts else env.restart(key, state)
    after = env.transition(key, state, env.action_space.zeros())
    obs, info = _trees.strengthen(env.observe(state), "obs"), _trees.strengthen(env.info(state), "info")
    return state, restarted, after, obs, info, _bounds(env)


def _stream(env: Env) -> Any:
    key = from_words(jnp.zeros(2, jnp.uint32))
    state, first = env.reset(key)
    after = env.step(key, state, env.action_space.zeros())
    return state, first, after, env.reset_where(key, state, first.done), _bounds(env)


def _bounds(env: Env) -> Any:
    """Something that traces the spaces' shapes and bounds."""
    return [
        space.contains(space.zeros()) for space in (env.observation_space, env.action_space, env.reward_space)
    ]


def _outline(structure: Any) -> Hashable:
    """A structure without the objects whose code was traced, so that a new lambda finds the old program."""
    kind, data = structure.node_data() or (None, None)
    parts: Any = data if type(data) in (tuple, list) else [data]
    statics = tuple(_signatures.of_value(part) if _tracing.is_plain(part) else None for part in parts)
    return kind, statics, *map(_outline, structure.children())

"""Errors for faults that exist only at run time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental import checkify

from jaxenv._util import _trees
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Space
from jaxenv.wrappers._base import EpisodeWrapper


class CheckedState(NamedTuple):
    inner: Any
    ended: Array  # bool (): a step has ended this episode


class Checked(EpisodeWrapper):
    """Makes an out-of-range action, a NaN, an overflow, or a step after the episode's end an error.

    Outside `jit` the error is raised at once, and `rollout` and `evaluate` raise it when they finish. Your
    own code needs `jaxenv.checked_jit` in place of `jax.jit`, or `jax.experimental.checkify.checkify`.
    """

    def wrap_state(self, key: Array, inner: Any) -> CheckedState:
        return CheckedState(inner, jnp.bool_(False))

    def transition(self, key: Array, state: CheckedState, action: Any) -> tuple[CheckedState, Outcome]:
        checkify.check(~state.ended, "step was called after the episode had ended; reset first")
        _refuse_nan(action, "action")
        complaint = _literal(f"the action is outside {self.action_space}: ") + "{}"
        checkify.check(self.action_space.contains(action), complaint, _in_one_array(action))
        inner, outcome = self.env.transition(key, state.inner, action)
        _refuse_nan(inner, "state")
        _refuse_nan(outcome.reward, "reward")
        self._refuse_info_overflow(outcome.info)
        return CheckedState(inner, outcome.terminated | outcome.truncated), outcome

    def observe(self, state: CheckedState) -> Any:
        obs = self.env.observe(state.inner)
        _refuse_nan(obs, "obs")
        _refuse_overflow(self.observation_space, obs, "obs")
        return obs

    def info(self, state: CheckedState) -> dict[str, Any]:
        info = self.env.info(state.inner)
        self._refuse_info_overflow(info)
        return info

    def _refuse_info_overflow(self, info: Mapping[str, Any]) -> None:
        for name, space in self.info_space.items():
            if name in info:
                _refuse_overflow(space, info[name], f"info[{name!r}]")


def _refuse_overflow(space: Space, value: Any, name: str) -> None:
    for before, most, after, capacity in space._usage(value, name):
        checkify.check(most <= capacity, _literal(before) + "{}" + _literal(after), most)


def _refuse_nan(tree: Any, name: str) -> None:
    for path, leaf in _trees.leaves_with_names(_trees.strengthen(tree, name), name):
        if jnp.issubdtype(leaf.dtype, jnp.inexact):
            checkify.check(~jnp.isnan(leaf).any(), _literal(f"{path} is NaN"))


def _in_one_array(action: Any) -> Array:
    leaves = [jnp.asarray(leaf) for leaf in jax.tree.leaves(action)]
    return leaves[0] if len(leaves) == 1 else jnp.concatenate([leaf.ravel() for leaf in leaves])


def is_checked(env: Env) -> bool:
    return any(isinstance(layer, Checked) for layer in env._layers())


def _literal(text: str) -> str:
    # checkify treats its message as a format string.
    return text.replace("{", "{{").replace("}", "}}")

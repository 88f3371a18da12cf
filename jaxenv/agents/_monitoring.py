"""What a compiled run does between its updates: a progress bar, evaluations and a callback."""

import dataclasses
import numbers
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxenv
from jaxenv import random

from ._metrics import Metrics, mean_over_agents

_EVALUATIONS = 0xE7A1  # folded into the run's key, so that evaluating changes no draw of training


@dataclasses.dataclass(frozen=True)
class Monitor:
    progress: bool
    eval_every: int | None
    eval_episodes: int
    callback: Callable[[dict[str, np.ndarray]], Any] | None
    callback_every: int | None

    def check(self, learner: Any, eval_env: jaxenv.Env | None) -> None:
        env = learner.env
        for name in ("eval_every", "eval_episodes", "callback_every"):
            value = getattr(self, name)
            is_count = isinstance(value, numbers.Real) and float(value) >= 1 and float(value).is_integer()
            if not is_count and (value is not None or name == "eval_episodes"):
                raise ValueError(f"train's {name} must be a positive int, got {value!r}")
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"train's callback must be a function of the metrics, got {self.callback!r}")
        if self.callback is None and self.callback_every is not None:
            raise TypeError("train's callback_every needs a callback")
        if eval_env is not None and self.eval_every is None:
            raise TypeError("train's eval_env needs eval_every, the steps between evaluations")
        if self.eval_every is None:
            return
        if eval_env is not None and not isinstance(eval_env, jaxenv.Env):
            raise TypeError(f"train's eval_env must be an environment, as make gives, got {eval_env!r}")
        if env.batch_shape and (eval_env is None or eval_env is env):
            raise ValueError(
                "evaluating would reset the lanes of the host-side batch that trains. Give eval_env another."
            )
        if learner._for_scoring(env if eval_env is None else eval_env).max_episode_steps is None:
            raise ValueError(
                "an evaluation needs a time limit. Pass eval_env=jaxenv.wrappers.TimeLimit(agent.env, steps)."
            )

    def watching(self, learner: Any, key: Array, eval_env: jaxenv.Env | None) -> Callable[..., Metrics]:
        """What follows each update. Its `index` is the same under `vmap`, so `cond` stays one."""
        bar = jaxenv.ProgressBar(learner.num_updates, type(learner).__name__) if self.progress else None
        env = learner._for_scoring(learner.env if eval_env is None else eval_env)

        def is_due(index: Array, steps: int) -> Array:
            period = min(max(int(steps) // (learner.num_envs * learner.num_steps), 1), learner.num_updates)
            return ((index + 1) % period == 0) | (index + 1 == learner.num_updates)

        def evaluated(index: Array, state: Any) -> Metrics:
            episodes, own_key = int(self.eval_episodes), random.fold_in(key, _EVALUATIONS)
            policy, carry = learner.policy(state), learner.initial_carry(env.batch_shape or episodes)
            blank = jaxenv.vary(
                dict.fromkeys(("eval_return", "eval_length"), jnp.float32(jnp.nan)), state, env
            )

            def play() -> Metrics:
                scores = jaxenv.evaluate(env, policy, random.fold_in(own_key, index), episodes, carry=carry)
                means = mean_over_agents(scores.returns, (episodes,)), jnp.float32(scores.lengths)
                return jaxenv.vary(dict(zip(blank, map(jnp.mean, means), strict=True)), blank)

            return jax.lax.cond(is_due(index, self.eval_every or 1), play, lambda: blank)

        def after_update(index: Array, state: Any, metrics: Metrics) -> Metrics:
            if self.eval_every is not None:
                metrics = metrics | evaluated(index, state)
            if bar:
                bar.update(index, episode_return=metrics["episode_return"])
            if self.callback is not None:
                reports = is_due(index, self.callback_every or 1)
                reports |= self.eval_every is not None and is_due(index, self.eval_every)
                jax.lax.cond(reports, _once_for_all_runs(self.callback), lambda _: None, metrics)
            return metrics

        return after_update


def _once_for_all_runs(callback: Callable[..., Any]) -> Callable[[Metrics], None]:
    """Under `vmap` a plain callback would come once for each run, with nothing to tell which."""

    def on_the_host(metrics: Metrics) -> None:
        callback({name: np.asarray(value)[()] for name, value in metrics.items()})

    @jax.custom_batching.custom_vmap
    def pooled(metrics: Metrics) -> Array:
        jax.debug.callback(on_the_host, metrics)
        return metrics["steps"].max()

    @pooled.def_vmap
    def _(size: int, batched: list[dict[str, bool]], metrics: Metrics) -> tuple[Array, bool]:
        for name, value in metrics.items():
            metrics[name] = value if batched[0][name] else jnp.broadcast_to(value, (size, *value.shape))
        return pooled(metrics), False

    # jax 0.7.2 sees no effect inside `custom_vmap`, and drops the call unless another effect needs it.
    return lambda metrics: jax.debug.callback(lambda _: None, pooled(metrics))

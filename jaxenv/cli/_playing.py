"""The commands that play a trained agent: `eval` and `render`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxenv
from jaxenv._util import _trees
from jaxenv.cli._output import table

if TYPE_CHECKING:  # the other commands start without flax
    from jaxenv.agents._runs import Run

GIF = "rollout.gif"
EPISODES, LANES, FRAMES = 100, 4, 200
_MAX_STEPS_WITHOUT_A_LIMIT = 10_000


def evaluate(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Measure a trained agent's mean return over whole episodes."""
    run, facts, heading = _load(arguments.run)
    key = jax.random.key(arguments.seed)
    scores = score(run, key, arguments.num_episodes, arguments.max_steps, not arguments.stochastic)
    return facts | scores, f"{heading}\n{table({'mean return': summary(scores)}, indent=2)}"


def render(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Write a GIF of a trained agent."""
    run, facts, heading = _load(arguments.run)
    path = arguments.out or Path(facts["checkpoint"]).with_name(GIF)
    key = jax.random.key(arguments.seed)
    draw(run, key, path, arguments.num_envs, arguments.num_steps, not arguments.stochastic)
    return facts | {"gif": str(path)}, f"{heading}\n{table({'gif': path}, indent=2)}"


def score(
    run: "Run", key: Array, episodes: int = EPISODES, max_steps: int | None = None, greedy: bool = True
) -> dict[str, Any]:
    max_steps = max_steps or run.agent.env.max_episode_steps or _MAX_STEPS_WITHOUT_A_LIMIT
    result = jax.device_get(run.agent.evaluate(run.state, key, episodes, greedy=greedy, max_steps=max_steps))
    diverged = int(np.sum(result.diverged))
    unfinished = int(np.sum(~result.finished)) - diverged
    returns = np.column_stack(jax.tree.leaves(result.returns)).astype(float).mean(1)  # over any agents
    means = {"mean_return": returns.mean(), "std_return": returns.std(), "mean_length": result.lengths.mean()}
    if isinstance(result.returns, dict):
        means["team_returns"] = {team: float(part.mean()) for team, part in result.returns.items()}
    counts = {"episodes": episodes, "unfinished_episodes": unfinished, "diverged_episodes": diverged}
    return counts | (dict.fromkeys(means) if unfinished or diverged else means)


def summary(scores: dict[str, Any]) -> str:
    if scores["diverged_episodes"]:
        text = "unknown: the physics diverged in {diverged_episodes:,} of {episodes:,} episodes"
    elif scores["unfinished_episodes"]:
        text = "unknown: {unfinished_episodes:,} of {episodes:,} had not ended; see eval's --max-steps"
    else:
        text = "{mean_return:.4g} (standard deviation {std_return:.3g}) over {episodes:,} whole episodes"
    teams = [f"; {team} {mean:.4g}" for team, mean in (scores.get("team_returns") or {}).items()]
    return text.format(**scores) + "".join(teams)


def draw(
    run: "Run", key: Array, path: Path, lanes: int = LANES, frames: int = FRAMES, greedy: bool = True
) -> None:
    env = jaxenv.make_vec(_Linger(run.agent.env), lanes)
    policy, carry = run.agent.policy(run.state, greedy), run.agent.initial_carry(lanes)
    states = jaxenv.rollout(
        env, policy, key, frames, carry=carry, keep=(), keep_states=True
    ).trajectory.states
    jaxenv.render.gif(env, states, path, max_lanes=lanes)


def _load(path: Path) -> tuple["Run", dict[str, Any], str]:
    from jaxenv.agents import _runs

    path = _runs.checkpoint_in(path)
    recipe, run = _runs.read_recipe(path), _runs.load_run(path)
    steps = recipe["updates"] * run.agent.num_envs * run.agent.num_steps
    facts = {"id": recipe["id"], "agent": recipe["agent"], "steps": steps, "checkpoint": str(path)}
    return run, facts, f"{recipe['id']}: {type(run.agent).__name__} after {steps:,} steps"


class _LingerState(NamedTuple):
    inner: Any
    ended: Array  # bool ()


class _Linger(jaxenv.wrappers.EpisodeWrapper):
    """Ends each episode one step late, so that a GIF shows the last state, which auto-reset would replace."""

    def initial(self, key: Array) -> _LingerState:
        return _LingerState(self.env.initial(key), jnp.bool_(False))

    def transition(self, key: Array, state: _LingerState, action: Any) -> tuple[_LingerState, jaxenv.Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        after = _LingerState(
            _trees.select(state.ended, state.inner, inner), outcome.terminated | outcome.truncated
        )
        # The step that lingers is dropped, and with it whatever stepping a finished episode brings about.
        outcome = _trees.select(state.ended, jax.tree.map(jnp.zeros_like, outcome), outcome)
        return after, outcome._replace(terminated=state.ended, truncated=False)

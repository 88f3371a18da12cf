"""The commands that play a trained agent: `eval` and `render`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxenv
from jaxenv._util import _trees
from jaxenv.cli._loading import code_digest, load
from jaxenv.cli._output import table

if TYPE_CHECKING:  # the other commands start without flax
    from jaxenv.agents._runs import Run

GIF = "rollout.gif"
EPISODES, LANES, FRAMES = 100, 4, 200
_MAX_STEPS_WITHOUT_A_LIMIT = 10_000
_NOT_THE_TASKS = "episode_return", "episode_length", "step_fault"  # entries of info


def evaluate(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Measure a trained agent's mean return over whole episodes."""
    run, facts, heading = _load(arguments.run, arguments.id)
    key = jax.random.key(arguments.seed)
    scores = score(run, key, arguments.num_episodes, arguments.max_steps, not arguments.stochastic)
    return facts | scores, f"{heading}\n{table({'mean return': summary(scores, run)}, indent=2)}"


def render(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Write a GIF of a trained agent."""
    run, facts, heading = _load(arguments.run, arguments.id)
    path = arguments.out or Path(facts["checkpoint"]).with_name(GIF)
    key = jax.random.key(arguments.seed)
    draw(run, key, path, arguments.num_envs, arguments.num_steps, not arguments.stochastic)
    return facts | {"gif": str(path)}, f"{heading}\n{table({'gif': path}, indent=2)}"


def score(
    run: "Run", key: Array, episodes: int = EPISODES, max_steps: int | None = None, greedy: bool = True
) -> dict[str, Any]:
    """The counts and means of a run's episodes. Several seeds each play `episodes`."""
    max_steps = max_steps or run.agent.env.max_episode_steps or _MAX_STEPS_WITHOUT_A_LIMIT
    results = [
        jax.device_get(run.agent.evaluate(state, key, episodes, greedy=greedy, max_steps=max_steps))
        for state in of_each_seed(run.state)
    ]
    result = jax.tree.map(lambda *seeds: np.concatenate(seeds), *results)
    diverged = int(np.sum(result.diverged))
    unfinished = int(np.sum(~result.finished)) - diverged
    returns = np.column_stack(jax.tree.leaves(result.returns)).astype(float).mean(1)  # over any agents
    means = {"mean_return": returns.mean(), "std_return": returns.std(), "mean_length": result.lengths.mean()}
    if isinstance(result.returns, dict):
        means["team_returns"] = {team: float(part.mean()) for team, part in result.returns.items()}
    numbers = {name: x for name, x in result.info.items() if isinstance(x, np.ndarray) and x.ndim == 1}
    means["mean_info"] = {name: x.mean() for name, x in numbers.items() if name not in _NOT_THE_TASKS}
    if len(results) > 1:
        means["seed_returns"] = returns.reshape(len(results), -1).mean(1)
    counts = {"episodes": len(returns), "unfinished_episodes": unfinished, "diverged_episodes": diverged}
    return counts | (dict.fromkeys(means) if unfinished or diverged else means)


def summary(scores: dict[str, Any], run: "Run") -> str:
    if scores["diverged_episodes"]:
        text = "unknown: the physics diverged in {diverged_episodes:,} of {episodes:,} episodes"
    elif scores["unfinished_episodes"]:
        text = "unknown: {unfinished_episodes:,} of {episodes:,} had not ended; see eval's --max-steps"
    else:
        text = "{mean_return:.4g} (standard deviation {std_return:.3g}) over {episodes:,} whole episodes"
    teams = [f"; {team} {mean:.4g}" for team, mean in (scores.get("team_returns") or {}).items()]
    seeds = scores.get("seed_returns")
    spread = "" if seeds is None else f"; {len(seeds):,} seeds from {min(seeds):.4g} to {max(seeds):.4g}"
    rival = ", without search, against random moves" * run.agent.plays_itself
    return text.format(**scores) + rival + "".join(teams) + spread


def draw(
    run: "Run", key: Array, path: Path, lanes: int = LANES, frames: int = FRAMES, greedy: bool = True
) -> None:
    env = jaxenv.make_vec(_Linger(run.agent.env), lanes)
    policy, carry = run.agent.policy(next(of_each_seed(run.state)), greedy), run.agent.initial_carry(lanes)
    states = jaxenv.rollout(
        env, policy, key, frames, carry=carry, keep=(), keep_states=True
    ).trajectory.states
    jaxenv.render.gif(env, states, path, max_lanes=lanes)


def of_each_seed(state: Any) -> Iterator[Any]:
    if not state.updates.shape:
        return iter([state])
    return (_of_seed(state, index) for index in range(len(state.updates)))


@jax.jit
def _of_seed(states: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], states)


def _load(path: Path, env_name: str | None) -> tuple["Run", dict[str, Any], str]:
    from jaxenv.agents import _model_file, _runs

    path = _runs.checkpoint_in(path)
    recipe = _runs.read_recipe(path)
    if recipe["is_users"] and env_name is None:
        raise ValueError(
            f"{path} was trained in {recipe['id']!r}, which is not imported unless you name it. Add --env "
            "with that name."
        )
    env = load(env_name, recipe["params"] | _model_file.find(recipe.get("model")))[1] if env_name else None
    if env and env_name and "code" in recipe and recipe["code"] != code_digest(env_name, env):
        print(f"jaxenv: the code of {env_name} is not what this run was trained in", file=sys.stderr)
    run = _runs.load_run(path, env=env)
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

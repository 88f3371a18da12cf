"""The `train` command: training that can be killed at any moment, and resumed."""

import argparse
import contextlib
import csv
import io
import re
import sys
import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

import jaxenv
from jaxenv._util import _memory
from jaxenv._util._files import require_replaceable, write_atomically
from jaxenv._util._messages import INT32_MAX
from jaxenv.cli import _folder, _playing
from jaxenv.cli._determinism import repeatable_on_a_gpu
from jaxenv.cli._loading import code_digest, is_users, load
from jaxenv.cli._output import table

if TYPE_CHECKING:  # the other commands start without flax
    from jaxenv.agents._learner import Learner
    from jaxenv.agents._runs import Run

_METRICS, _CURVE = "metrics.csv", "curve.svg"
_REPLACEMENT = "overwrite.partial"  # the subfolder of a run that will replace its folder's files
_FIRST_COLUMNS = ("steps", "episodes", "episode_return", "episode_length")


@repeatable_on_a_gpu()
def train(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Train an agent, and write its metrics, learning curve, checkpoint and GIF. A rerun resumes."""
    from jaxenv.agents import _model_file, _runs

    began = time.perf_counter()
    recipe = _recipe(arguments)
    recipe["id"], env = load(arguments.id, recipe["params"])
    is_board_game = env.unwrapped.perfect_information and env.agents.kind == "turn_based"
    recipe["agent"] = arguments.agent or ("alphazero" if is_board_game else "ppo")
    if model := _model_file.record(env, recipe["params"]):
        recipe["model"] = model
    if recipe["is_users"]:
        recipe["code"] = code_digest(arguments.id, env)
    devices = _sharding(arguments.devices, arguments.seeds)
    agent = _agent(env, recipe, devices if arguments.seeds == 1 else None)
    name = re.sub(r"[^\w.-]", "-", recipe["id"])
    last = f"-to-{arguments.seed + arguments.seeds - 1}" if arguments.seeds > 1 else ""
    folder = arguments.out or Path("runs", f"{name}-{recipe['agent']}-{arguments.seed}{last}")
    files = {"checkpoint": _runs.CHECKPOINT, "metrics": _METRICS, "curve": _CURVE, "gif": _playing.GIF}
    names, key = list(files.values()), jax.random.key(arguments.seed)
    what = f"Training on {agent.num_envs:,} lanes, with {agent.num_steps:,} steps in an update,"
    sizes = "buffer_size" if hasattr(agent, "buffer_size") else "num_steps"
    advice = f"Lower {'--seeds' if last else '--num-envs'}, or --set a smaller {sizes} or hidden_sizes."
    with _memory.explaining_exhaustion(what, advice):
        first = jax.eval_shape(lambda: _runs.first_state(agent, recipe))
        _memory.require_for_call(_runs.update_of(agent, first), first, arguments.devices, what, advice)
        with _folder.locked(folder):
            place, run = _begin(folder, names, agent, recipe, arguments.overwrite, arguments.same_task)
            resumed_from = _steps(run)
            if _runs.updates_in(run.state) == run.agent.num_updates:
                print(
                    f"{place} is complete, so nothing is trained. --overwrite starts anew.", file=sys.stderr
                )
            elif resumed_from:
                print(f"Resuming {place} from step {resumed_from:,}", file=sys.stderr)
            if place != folder and not arguments.quiet:
                print(f"The files in {folder} stay until this run, in {place}, is complete", file=sys.stderr)
            if last and devices:
                run = run._replace(state=jax.device_put(run.state, devices))
            run = _go_on(place, run, recipe, arguments.checkpoint_every, arguments.quiet)
            scores = _playing.score(run, key)
            try:
                _playing.draw(run, key, place / _playing.GIF)
            except NotImplementedError:  # the environment has no picture
                del files["gif"]
            if place != folder:
                _folder.replace(place, folder, names)

    paths = {what: str(folder / file) for what, file in files.items()}
    facts = {name: recipe[name] for name in ("id", "agent", "seed", "seeds")}
    facts |= {"steps": _steps(run), "resumed_from": resumed_from, "seconds": time.perf_counter() - began}
    heading = "{id}: {steps:,} steps of {name}".format(**facts, name=type(agent).__name__)
    heading += ", trained before" if resumed_from == facts["steps"] else f", in {facts['seconds']:.1f} s"
    rows = {"mean return": _playing.summary(scores, run)} | paths
    return facts | scores | {"files": paths}, f"{heading}\n{table(rows, indent=2)}"


def _recipe(arguments: argparse.Namespace) -> dict[str, Any]:
    shortcuts = {name: vars(arguments)[name] for name in ("total_steps", "num_envs")}
    given = dict(arguments.set) | {name: value for name, value in shortcuts.items() if value is not None}
    if "sharding" in given:
        raise ValueError("--set cannot give a sharding. See --devices.")
    if objects := sorted(given.keys() & {"network", "optimizer", "per_lane"}):
        raise ValueError(
            f"--set cannot give {objects[0]}=. Train with your own from Python, with jaxenv.agents."
        )
    if arguments.seed + arguments.seeds - 1 > INT32_MAX:
        raise ValueError(f"the last of --seeds must be at most {INT32_MAX:,}. Lower --seed.")
    return {
        "is_users": is_users(arguments.id),
        "seed": arguments.seed,
        "seeds": arguments.seeds,
        "params": _as_stored(dict(arguments.param)),
        "given": _as_stored(given),
    }


def _agent(env: jaxenv.Env, recipe: dict[str, Any], lanes: jax.NamedSharding | None) -> "Learner[Any]":
    from jaxenv.agents import _runs, _settings

    kind = _runs.LEARNERS[recipe["agent"]]
    if lanes and "sharding" not in _settings.names(kind):
        raise ValueError(
            f"{kind.__name__} keeps a seed on one device. With --seeds, --devices spreads those."
        )
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        agent = kind.tuned(env, **recipe["given"], **{"sharding": lanes} if lanes else {})
    for note in notes:
        print(f"jaxenv: {note.message}", file=sys.stderr)
    return agent


def _as_stored(value: Any) -> Any:
    """`value` as it comes back from a checkpoint's JSON."""
    if isinstance(value, dict):
        return {name: _as_stored(part) for name, part in value.items()}
    return list(map(_as_stored, value)) if isinstance(value, (list, tuple)) else value


def _sharding(count: int, seeds: int) -> jax.NamedSharding | None:
    if seeds > 1 and seeds % count:
        raise ValueError(f"the {seeds:,} --seeds do not divide among the {count:,} --devices")
    if count > jax.device_count():
        raise ValueError(
            f"--devices is {count}, but JAX sees {jax.device_count()}. To split a CPU into devices, set the "
            f"environment variable JAX_NUM_CPU_DEVICES={count}."
        )
    mesh = jax.sharding.Mesh(jax.devices()[:count], "lanes")
    return None if count == 1 else jax.NamedSharding(mesh, jax.P("lanes"))


def _begin(
    folder: Path,
    names: list[str],
    agent: "Learner[Any]",
    recipe: dict[str, Any],
    overwrite: bool,
    same_task: bool,
) -> tuple[Path, "Run"]:
    """Where to write, and the run: the one in `folder` if it is this one, else a new one."""
    from jaxenv.agents import _runs

    def difference(place: Path) -> str | None:
        stored = _runs.read_recipe(place / _runs.CHECKPOINT)
        if stored["id"] == recipe["id"] and stored.get("code") != recipe.get("code") and not same_task:
            return f"the code of {recipe['id']} has changed since (if its task has not, add --same-task)"
        return _difference(stored, recipe, _runs.settings_of(agent))

    def resumed(place: Path) -> tuple[Path, "Run"]:
        return place, _runs.load_run(place, agent.sharding, env=agent.env)

    replacement = folder / _REPLACEMENT
    taken = [folder / name for name in names if (folder / name).exists()]
    if not overwrite:
        advice = "Choose another folder with --out, or start anew with --overwrite."
        if (replacement / _runs.CHECKPOINT).exists() and not difference(replacement):
            return resumed(replacement)
        if (folder / _runs.CHECKPOINT).exists():
            if fault := difference(folder):
                raise ValueError(f"{folder} holds another run: {fault}. {advice}")
            return resumed(folder)
        if taken:
            raise FileExistsError(f"{taken[0]} exists, with no checkpoint beside it to resume from. {advice}")
    state = _runs.first_state(agent, recipe)
    run = _runs.Run(agent, state, _runs.blank_metrics(agent, state, 0))
    for path in taken:  # now, and not after hours of training
        require_replaceable(path)
    if taken:  # an unfinished replacement's checkpoint stays until this run saves its own
        (replacement / _playing.GIF).unlink(missing_ok=True)
        return replacement, run
    _runs.save_run(folder / _runs.CHECKPOINT, run, recipe)
    if overwrite:
        _folder.discard(replacement, names)
    return folder, run


def _difference(stored: dict[str, Any], recipe: dict[str, Any], settings: dict[str, Any]) -> str | None:
    from jaxenv.agents._model_file import is_unchanged

    pairs = [(name, stored[name], recipe[name]) for name in ("id", "agent", "seed", "seeds", "params")]
    if (
        "model" in stored
        and "model" in recipe
        and not is_unchanged(stored["model"], Path(recipe["model"]["path"]))
    ):
        return f"its model is not what {recipe['model']['path']} and the files that it uses now hold"
    if stored["given"] != recipe["given"]:  # the same command resumes even if the defaults have changed since
        pairs += [(name, stored["settings"].get(name), value) for name, value in settings.items()]
    return next((f"its {name} is {old!r}, not {new!r}" for name, old, new in pairs if old != new), None)


def _go_on(
    folder: Path, run: "Run", recipe: dict[str, Any], seconds_between_saves: float, quiet: bool
) -> "Run":
    """Trains to the end. Every update is one call of one program, so any checkpoint resumes bit for bit."""
    from jaxenv.agents import _runs

    agent, state, rows = run.agent, run.state, []
    advance = _runs.update_of(agent, state)
    bar = jaxenv.ProgressBar(agent.num_updates * _steps_per_update(run), recipe["id"])
    saved_at = time.monotonic()
    try:
        for update in range(_runs.updates_in(state), agent.num_updates):
            after, metrics = advance(state)
            metrics, step = jax.device_get(metrics), (update + 1) * _steps_per_update(run)
            _refuse_faults(metrics, recipe["seed"], step)
            rows.append(metrics)
            state = after
            if not quiet:
                bar.update(step - 1, episode_return=_known_mean(metrics["episode_return"]))
            if time.monotonic() - saved_at >= seconds_between_saves:
                run, rows, saved_at = _save(folder, run, state, rows, recipe), [], time.monotonic()
    except KeyboardInterrupt:
        with contextlib.suppress(KeyboardInterrupt):
            saved = _save(folder, run, state, rows, recipe)
            bar.close()
            print(f"Saved at step {_steps(saved):,}. The same command resumes.", file=sys.stderr)
        raise
    except jaxenv.faults.FaultError as error:
        raise ValueError(f"training stopped: {error}") from None
    finally:
        bar.close()
    return _save(folder, run, state, rows, recipe)


def _refuse_faults(metrics: dict[str, Any], first_seed: int, step: int) -> None:
    """Under `vmap`, an update counts its faults and cannot raise."""
    for index in np.flatnonzero(metrics["faults"])[:1]:
        fault, seed = jaxenv.faults.of(np.ravel(metrics["episode_return"])[index]), first_seed + index
        raise ValueError(
            f"training stopped: seed {seed} had the fault {jaxenv.faults.Fault(int(fault)).name} before step "
            f"{step:,}. Train --seed {seed} alone to be told more."
        )


def _known_mean(values: np.ndarray) -> float:
    known = np.ravel(values)[~np.isnan(np.ravel(values))]
    return float(known.mean()) if known.size else np.nan


def _save(folder: Path, run: "Run", state: Any, rows: list[dict[str, Any]], recipe: dict[str, Any]) -> "Run":
    """Writes the checkpoint, then the files that follow from it. `rows` are the metrics since `run`."""
    from jaxenv.agents import _runs

    updates = _runs.updates_in(state)
    rows = rows[: updates - _runs.updates_in(run.state)]  # an interrupt can come between the two
    metrics = {
        name: np.concatenate([old, *(row[name][..., None] for row in rows)], -1)
        for name, old in run.metrics.items()
    }
    run = run._replace(state=state, metrics=metrics)
    folder.mkdir(exist_ok=True)
    _runs.save_run(folder / _runs.CHECKPOINT, run, recipe)
    if updates:
        steps = np.arange(1, updates + 1) * _steps_per_update(run)
        seeds = {"seed": recipe["seed"] + np.arange(recipe["seeds"])[:, None]} if recipe["seeds"] > 1 else {}
        _write_csv(folder / _METRICS, seeds | dict.fromkeys(_FIRST_COLUMNS) | metrics | {"steps": steps})
        title = f"{type(run.agent).__name__} on {recipe['id']}"
        jaxenv.render.curve(steps, metrics["episode_return"], folder / _CURVE, title=title)
    return run


def _write_csv(path: Path, columns: dict[str, Any]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    rows = zip(*map(np.ravel, np.broadcast_arrays(*columns.values())), strict=True)
    writer.writerows(["" if np.isnan(value) else str(value) for value in row] for row in rows)
    with write_atomically(path) as file:
        file.write(text.getvalue().encode())


def _steps_per_update(run: "Run") -> int:
    return run.agent.num_envs * run.agent.num_steps


def _steps(run: "Run") -> int:
    from jaxenv.agents import _runs

    return _runs.updates_in(run.state) * _steps_per_update(run)

"""Environments by id."""

import difflib
import functools
import importlib
import re
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Never

import numpy as np
from jax.sharding import NamedSharding

from jaxenv._util._messages import as_shape, describe, did_you_mean, suggestion
from jaxenv.core._fitting import as_traced
from jaxenv.core.env import Env, _is_host_side, _require_env
from jaxenv.envs import _BUILT_IN, _BY_PATTERN, _PRESETS
from jaxenv.ops import is_concrete
from jaxenv.wrappers import AutoReset, Batch, EpisodeStats
from jaxenv.wrappers._base import ORDER
from jaxenv.wrappers._per_lane import PerLaneBatch, with_room_for
from jaxenv.wrappers._time_limit import with_time_limit

_Factory = Callable[..., Env] | str

_FAMILY = re.compile(r"jaxenv\.envs\.([a-z]\w*)")
_VERSIONED = re.compile(r"(.*)-v(\d+)")
# By lower-case id: the id as it was registered, and its factory.
_registry: dict[str, tuple[str, _Factory]] = {id.lower(): (id, factory) for id, factory in _BUILT_IN.items()}
# The package fills these two, so that the registry knows no adapter.
# By the prefix of their ids, other libraries: what makes an environment of one, and what lists its ids.
libraries: dict[str, tuple[Callable[..., Env], Callable[[], Collection[str]]]] = {}
listeners: list[Callable[[list[str]], None]] = []  # each is told of newly registered ids


def register(id: str, factory: _Factory) -> None:
    """Makes `factory(**params)` available as `id`, such as "Walk-v0".

    `factory` is an `Env` subclass, a function, or a "module:name" string that is imported on first use.
    Registering an id again replaces it with a warning, so that a notebook cell can be rerun.
    """
    if not isinstance(id, str) or not re.fullmatch(r"\S+", id.strip()):
        raise ValueError(f"an id is a string without spaces, such as 'Walk-v0', got {describe(id)}")
    if not (re.fullmatch(r"[\w.]+:\w+", factory) if isinstance(factory, str) else callable(factory)):
        raise TypeError(
            f"factory must be a class, a function or a 'module:name' string, got {describe(factory)}"
        )
    id = id.strip()
    if _registry.get(id.lower(), (id, factory))[1] != factory:
        warnings.warn(f"{id!r} was registered already, and is now replaced", stacklevel=2)
    _registry[id.lower()] = (id, factory)
    for listener in listeners:
        listener([id])


def list_envs() -> list[str]:
    """Every registered id, sorted. `make` also takes any that follows its family's pattern."""
    return [id for _, (id, _) in sorted(_registry.items())]


def lineage(env: Env) -> list[str]:
    """The ids that `env` is made from, and then its family: `["CartPole-v1", "classic_control"]`.

    It looks through wrappers. A subclass has the ids of its nearest registered base. Of a class with an id
    for each size or layout, only the ids that fit count. The list is empty for an unregistered class.
    """
    task = _require_env(env, "lineage(env)").unwrapped
    classes = type(task).__mro__

    def ids_of(kind: type) -> list[str]:
        path = f"{kind.__module__}:{kind.__qualname__}"
        return [id for id, factory in _registry.values() if factory in (kind, path)]

    def fits(id: str) -> bool:
        pairs = [(getattr(task, name), value) for name, value in _PRESETS.get(id, {}).items()]
        return all(not is_concrete(own) or np.array_equal(own, value) for own, value in pairs)

    families = [found[1] for kind in classes if (found := _FAMILY.match(kind.__module__))]
    return [*filter(fits, next(filter(None, map(ids_of, classes)), [])), *families[:1]]


def make(id: str, *_: Never, max_episode_steps: int | None = None, **params: Any) -> Env:
    """One environment with its time limit. It does not reset itself.

    `id` may differ in case and may leave out the version, which means the newest. `max_episode_steps` is
    None for the environment's own limit and -1 for none. `params` are the environment's parameters.
    The ids of the JAX libraries that `jaxenv.interop` imports follow the library's name, as in "pgx:2048".
    """
    if _:
        raise TypeError(
            f"make takes only the id by position, got {describe(_[0])} after it. For a batch, call "
            "make_vec(id, num_envs). For a time limit, pass max_episode_steps=."
        )
    id = resolve(id)
    env = _factory(id)(**params)
    if not isinstance(env, Env):
        raise TypeError(f"the factory of {id!r} must return a jaxenv.Env, got {describe(env)}")
    return with_time_limit(env, max_episode_steps)


def make_vec(
    id_or_env: str | Env,
    num_envs: int | Sequence[int],
    *,
    max_episode_steps: int | None = None,
    per_lane: Mapping[str, Any] | None = None,
    sharding: NamedSharding | None = None,
    axis_name: Hashable = None,
    **params: Any,
) -> Env:
    """`Batch(AutoReset(EpisodeStats(env)), num_envs)` around an environment with its time limit.

    `id_or_env` is an id, or an environment in any episode wrappers. `num_envs` is an int or a shape.
    `per_lane` has traced parameters with one value for each lane, which lasts through all its episodes.
    `sharding` spreads that many lanes over devices. `axis_name`, inside `pmap` or `shard_map`, gives that
    many to each device. The other arguments are those of `make`. A host-side batch of `num_envs` lanes is
    returned as it is.
    """
    if isinstance(id_or_env, str):
        env = make(id_or_env, max_episode_steps=max_episode_steps, **params)
    else:
        env = _require_env(id_or_env, "make_vec(id_or_env, num_envs)")
        if _is_host_side(env):
            options = {"max_episode_steps": max_episode_steps, "sharding": sharding, "axis_name": axis_name}
            given = options | {"per_lane": per_lane} | params
            return _as_it_is(env, num_envs, [name for name, value in given.items() if value is not None])
        if env._is_stream:
            raise TypeError(
                f"make_vec adds AutoReset and Batch itself, so it cannot go around {type(env).__name__}. "
                f"{ORDER}"
            )
        env = with_time_limit(env.with_params(**params), max_episode_steps)
    batch: dict[str, Any] = {"num_envs": num_envs, "sharding": sharding, "axis_name": axis_name}
    if per_lane is None or not (values := as_traced(env, per_lane, "per_lane")):
        return Batch(AutoReset(EpisodeStats(env)), **batch)
    if twice := sorted(per_lane.keys() & params.keys()):
        raise ValueError(f"make_vec got {twice[0]} both for all lanes and in per_lane. Give one of them.")
    env = with_room_for(env, values, as_shape("num_envs", num_envs, least=1), "per_lane")
    return PerLaneBatch(AutoReset(EpisodeStats(env)), **batch, per_lane=values)


def _as_it_is(host_side: Env, num_envs: Any, options: list[str]) -> Env:
    if options:
        raise ValueError(f"{host_side} is a finished batch on the host, so it cannot take {options[0]}=")
    if as_shape("num_envs", num_envs) != host_side.batch_shape:
        raise ValueError(
            f"{host_side} has {host_side.batch_shape[0]:,} lanes already, but num_envs is {num_envs}"
        )
    return host_side


def resolve(id: str, listing: str = "jaxenv.list_envs()") -> str:
    """The registered id, or the prefixed id of another library, that `id` stands for.

    `listing` is how the caller's user lists the ids, for the error.
    """
    if isinstance(id, type) and issubclass(id, Env):
        raise TypeError(f"an id is a string, got {describe(id)}. Write {id.__name__}(), which needs no make.")
    if not isinstance(id, str):
        raise TypeError(f"an id is a string such as 'CartPole-v1', got {describe(id)}")
    wanted = id.strip().lower()
    if found := _find(wanted, list_envs()):
        return found
    parsed, version = _parsed(wanted), _name_and_version(wanted)[1]
    if parsed and version in (None, _name_and_version(parsed[0])[1]):
        return parsed[0]
    library, colon, name = id.strip().partition(":")
    if colon and (library := library.lower()) in libraries:
        return f"{library}:{resolve_in(library, name, libraries[library][1]())}"
    if colon and library in ("gymnasium", "envpool"):
        raise ValueError(
            f"{id!r} runs on the host, and is no id. Call jaxenv.interop.from_{library}({name!r}, num_envs)."
        )
    for listed, family in _BY_PATTERN.items():
        if not parsed and re.split("[-/]", listed.lower())[0] == re.split("[-/]", wanted)[0]:
            raise ValueError(f"unknown environment id {id!r}. That family's ids are like {family.PATTERN}.")
    versions = [parsed[0]] if parsed else _versions(wanted, list_envs()).values()
    namesakes = versions or _nearly(wanted) or _namesakes(wanted)
    misspelt = [f"{other}:{name}" for other in difflib.get_close_matches(library, libraries, 1) if colon]
    hint = did_you_mean(misspelt or sorted(namesakes, reverse=True)) or suggestion(wanted, list_envs())
    raise ValueError(
        f"unknown environment id {id!r}.{hint} {listing} gives every id. Another library's follows "
        f"its prefix: {', '.join(f'{other}:' for other in libraries)}."
    )


def resolve_in(library: str, id: str, known: Collection[str]) -> str:
    """The one among another library's `known` ids that `id` stands for."""
    if found := id if id in known else _find(id.strip().lower(), known):
        return found
    hint = suggestion(id.strip(), known)
    raise ValueError(f"{library} has no environment {id!r}.{hint} Its ids are: {', '.join(sorted(known))}.")


def _factory(id: str) -> Callable[..., Any]:
    if id.lower() in _registry:
        factory = _registry[id.lower()][1]
        preset = _PRESETS.get(id, {}) if factory == _BUILT_IN.get(id) else {}
    elif parsed := _parsed(id.lower()):
        _, preset, factory = parsed
    else:
        library, _, name = id.partition(":")
        return functools.partial(libraries[library][0], name)
    if not isinstance(factory, str):
        return factory
    module, name = factory.split(":")
    return functools.partial(getattr(importlib.import_module(module), name), **preset)


def _parsed(wanted: str) -> tuple[str, dict[str, Any], str] | None:
    """The id, parameters and factory of a name that follows a family's pattern, whatever its version."""
    name = _name_and_version(wanted)[0]
    for id, family in _BY_PATTERN.items():
        if found := family.parse(name):
            return found[0], found[1], _BUILT_IN[id]
    return None


def _find(wanted: str, ids: Collection[str]) -> str | None:
    """The id that is `wanted` in lower case, or its newest version if `wanted` has none."""
    if exact := next((id for id in ids if id.lower() == wanted), None):
        return exact
    versions = _versions(wanted, ids)
    return versions[max(versions)] if versions and _name_and_version(wanted)[1] is None else None


def _versions(wanted: str, ids: Iterable[str]) -> dict[int, str]:
    parsed = {id: _name_and_version(id.lower()) for id in ids}
    return {
        version or 0: id for id, (name, version) in parsed.items() if name == _name_and_version(wanted)[0]
    }


def _nearly(wanted: str) -> list[str]:
    """The versions of the id that is a letter or two from `wanted`, if there is one."""
    names = {_name_and_version(key)[0] for key in _registry}
    nearest = difflib.get_close_matches(_name_and_version(wanted)[0], names, 1, 0.92)
    return [id for name in nearest for id in _versions(name, list_envs()).values()]


def _namesakes(wanted: str) -> list[str]:
    """The ids of a task that another library spells as "breakout-minatar" or "deep_sea/0"."""
    words = [_name_and_version(wanted)[0], *re.split(r"[-/]", wanted.replace("_", ""))]
    return [id for key, (id, _) in _registry.items() if _name_and_version(key)[0].rpartition("/")[2] in words]


def _name_and_version(id: str) -> tuple[str, int | None]:
    match = _VERSIONED.fullmatch(id)
    return (match[1], int(match[2])) if match else (id, None)

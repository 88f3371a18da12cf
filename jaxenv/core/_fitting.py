"""Checking a given state or task against an environment, casting it, and repeating it over the lanes."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _given_state, _trees
from jaxenv._util._messages import describe
from jaxenv.core import _params
from jaxenv.core._frozen import refuse_unknown
from jaxenv.core.task import FittedTask, Task

Shape = tuple[int, ...]


def fitted_task(env: Any, given: Any, shape: Shape, usage: str, mask: Any = None) -> FittedTask:
    """`given`, a `Task` or an innermost state, for lanes of this shape. Only masked lanes must be valid."""
    if isinstance(given, FittedTask):
        return given
    if not isinstance(given, Task):
        return FittedTask({}, _fitted_start(env, given, shape, usage, mask))
    params = as_traced(env, given.params, f"{usage}: task.params")
    if given.start is not None and {layer._holds_start for layer in env._layers()} - {None} == {False}:
        raise ValueError(
            f"{usage} got a task with a start, which would last for one episode: this environment holds only "
            "parameters. Give its HoldTask or Trials hold_start=True."
        )
    if given.start is None and not params:
        raise ValueError(f"{usage} got an empty Task. Give it params, a start, or both.")
    start = None if given.start is None else _fitted_start(env, given.start, shape, usage, mask)
    return FittedTask(fitted_params(env, params, shape, f"{usage}: task.params", mask), start)


def owners_of_params(env: Any) -> dict[str, Any]:
    """For each parameter's name, the outermost layer that has it."""
    return {name: layer for layer in reversed(list(env._layers())) for name in layer._own_params()}


def rule_of_param(owner: Any, name: str) -> _params.Rule:
    # Another library's parameters are no fields, and declare no limits.
    field = owner.__dataclass_fields__.get(name)
    return _params.rule_of(field) if field else _params.Rule()


def as_traced(env: Any, params: Any, where: str) -> dict[str, Any]:
    """`params` as arrays. A static seed becomes the traced parameter that it decides."""
    params = {} if params is None else params
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise TypeError(f"{where} must be a dict of parameters by name, got {describe(params)}")
    owners, traced = owners_of_params(env), {}
    refuse_unknown(type(env.unwrapped).__name__, params, owners)
    for name, value in params.items():
        owner = owners[name]
        if not owner._is_static(name):
            traced[name] = _as_arrays(value, f"{where}[{name!r}]")
            continue
        if (decided := owner._decided_by(name)) is None or not _trees.is_concrete(value):
            advice = "Set it with with_params." if decided is None else f"Inside jit, give {decided[0]!r}."
            raise TypeError(
                f"{where} names {type(owner).__name__}.{name}, which is static: all lanes share one compiled "
                f"program. {advice}"
            )
        if decided[0] in params:
            raise ValueError(f"{where} has both {name!r} and {decided[0]!r}, which it decides. Give one.")
        seeds, lanes = np.unique(value, return_inverse=True)
        each = [owner.with_params(**{name: seed})._decided_by(name)[1] for seed in seeds.tolist()]
        traced[decided[0]] = np.stack(each)[lanes.reshape(np.shape(value))]
    return traced


def fitted_params(
    env: Any, params: dict[str, Any], shape: Shape, where: str, mask: Any = None
) -> dict[str, Any]:
    templates, owners = env._lane_params() if params else {}, owners_of_params(env)
    fitted = {}
    for name, value in params.items():
        path = f"{where}[{name!r}]"
        if name not in templates:
            raise ValueError(
                f"{path} is shared by all lanes here. For each to have its own, name it in "
                "make_vec(..., per_lane=), or draw it with wrappers.DomainRandomization."
            )
        if isinstance(value, (np.ndarray, Array)) and not _trees.same_structure(value, templates[name]):
            value = _as_stored(owners[name], name, value, shape)
        if not _trees.same_structure(value, templates[name]):
            like = jax.tree.map(describe, templates[name])
            raise TypeError(f"{path} must be like {like}, got {describe(value)}")
        fitted[name] = _fitted(value, templates[name], shape, path)
        if _trees.is_concrete(value):
            rule = rule_of_param(owners[name], name)
            for given, like in zip(*map(jax.tree.leaves, (value, templates[name])), strict=True):
                _check_values(path, rule, given, like, mask)
    are_numbers = all(getattr(like, "shape", None) == () for like in templates.values())
    if params and params.keys() == templates.keys() and are_numbers and _trees.is_concrete((params, mask)):
        _check_together(owners, params, np.broadcast_to(True if mask is None else mask, shape))
    return fitted


def _as_stored(owner: Any, name: str, given: Any, shape: Shape) -> Any:
    """An array for a parameter that its owner keeps in a form of its own, as TSP does its cities."""

    def stored(value: Any) -> Any:
        return owner.with_params(**{name: value})._own_params()[name]

    if given.shape[: len(shape)] != shape:
        return stored(given)
    if not _trees.is_concrete(given):
        return _trees.over_axes(stored, len(shape))(given)
    lanes = map(stored, np.reshape(np.asarray(given), (-1, *given.shape[len(shape) :])))
    return jax.tree.map(lambda *each: np.reshape(np.stack(each), shape + np.shape(each[0])), *lanes)


def start_template(env: Any) -> Any:
    return jax.eval_shape(lambda: _trees.strengthen(env.unwrapped.initial(jax.random.key(0)), "state"))


def _fitted_start(env: Any, state: Any, shape: Shape, usage: str, mask: Any) -> Any:
    template = start_template(env)
    require_innermost(state, template, usage)
    try:
        fitted = _fitted(state, template, shape, "state")
    except ValueError as error:
        raise ValueError(f"{error}. A start must have the sizes of {env.unwrapped!r}.") from None
    env._validate_start(state, template, usage, mask)
    return fitted


def require_innermost(state: Any, template: Any, usage: str) -> None:
    if _trees.same_structure(state, template):
        return
    if type(state) is type(template) and hasattr(state, "_fields"):
        for name, given, wanted in zip(state._fields, state, template, strict=True):
            if not _trees.same_structure(given, wanted):
                raise TypeError(
                    f"{usage}: state.{name} must be like {jax.tree.map(describe, wanted)}, got "
                    f"{describe(given)}. A state fits only an environment with the same static parameters."
                )
    if type(state).__name__ == type(template).__name__ and type(state) is not type(template):
        raise TypeError(f"{usage}: state has a look-alike class (loaded without like=, or defined again)")
    if hasattr(state, "inner"):
        advice = "jaxenv.innermost_state(state) finds it in a wrapped state."
    elif isinstance(state, list):
        advice = "Several are one whose arrays have a leading axis."
    else:
        advice = "Parameters go in jaxenv.Task(params)."
    raise TypeError(
        f"{usage} takes the innermost state, {describe(template)} of arrays, or a Task, got "
        f"{describe(state)}. {advice}"
    )


def _fitted(tree: Any, template: Any, shape: Shape, root: str) -> Any:
    """`tree` with the dtypes of `template`. An array without the batch axes is repeated over them."""

    def fit(path: Any, given: Any, wanted: Any) -> Array:
        name, given = root + jax.tree_util.keystr(path), jnp.asarray(given)
        shapes = dict.fromkeys((shape + wanted.shape, wanted.shape))
        if given.shape not in shapes:
            raise ValueError(f"{name} must have shape {' or '.join(map(str, shapes))}, got {given.shape}")
        if jnp.issubdtype(given.dtype, jnp.floating) and not jnp.issubdtype(wanted.dtype, jnp.floating):
            raise TypeError(f"{name} must be {wanted.dtype}, got {given.dtype}")
        is_exact = given.dtype == wanted.dtype and not jax.typeof(given).weak_type
        given = given if is_exact else jax.lax.convert_element_type(given, wanted.dtype)
        return jnp.broadcast_to(given, shape + wanted.shape)

    return jax.tree.map_with_path(fit, tree, template)


def _as_arrays(value: Any, name: str) -> Any:
    def as_array(leaf: Any) -> Any:
        try:
            array = leaf if isinstance(leaf, jax.Array) else _trees.numpy_for(leaf).asarray(leaf)
        except ValueError:
            raise ValueError(f"{name} must have one shape in all lanes, but its entries differ") from None
        if array.dtype == object or np.issubdtype(array.dtype.type, np.character):
            raise TypeError(f"{name} must be numbers, got {describe(leaf)}")
        return array

    return jax.tree.map(as_array, value, is_leaf=lambda part: isinstance(part, list))


def _check_together(owners: dict[str, Any], params: dict[str, Any], mask: np.ndarray) -> None:
    """The rules between parameters, such as an order, in the lanes that have a least or a greatest value."""
    lanes = {name: np.broadcast_to(value, mask.shape)[mask] for name, value in params.items()}
    ends = {find(each) for each in lanes.values() if each.size for find in (np.argmin, np.argmax)}
    for owner in {id(owners[name]): owners[name] for name in params}.values():
        for lane in sorted(ends):
            owner.with_params(**{name: lanes[name][lane] for name in params if owners[name] is owner})


def _check_values(name: str, rule: _params.Rule, given: Any, like: Any, mask: Any) -> None:
    if _trees.is_typed_key(given):
        return
    if mask is not None and given.ndim > like.ndim and _trees.is_concrete(mask):
        given = np.asarray(given)[np.asarray(mask)]
    if (values := _given_state.exactly_as(like.dtype, name, given)).size:
        for extreme in (values.min(), values.max()):
            _params.check_limits(name, rule, extreme)

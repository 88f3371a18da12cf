"""The base that turns a class with annotated parameters into a frozen pytree."""

import dataclasses
import inspect
from collections.abc import Iterable
from typing import Any, ClassVar, Self, dataclass_transform

import jax
import numpy as np

from jaxenv._util._messages import describe, suggestion
from jaxenv._util._strictness import is_ours, lenient, lenient_methods
from jaxenv._util._trees import is_concrete, is_typed_key
from jaxenv.core import _params

# These describe the compiled program, so they are static even when annotated like traced parameters.
_ALWAYS_STATIC = frozenset(
    {
        "max_episode_steps",
        "observation_space",
        "action_space",
        "reward_space",
        "info_space",
        "pure",
        "clips_actions",
        "sparse_reset",
        "agent_axis",
        "shares_reward",
    }
)
_OTHER_LIBRARIES_NAMES = {
    "seed": " Chance comes from the key that reset and step take, or in Gymnasium from reset(seed=).",
    "num_envs": " For a batch, call jaxenv.make_vec(id, num_envs).",
    "per_lane": " For a value in each lane, call jaxenv.make_vec(id, num_envs, per_lane=...).",
    "render_mode": " env.render(state) always gives a picture, and interop.to_gymnasium takes render_mode.",
    **dict.fromkeys(
        ("max_steps", "max_steps_in_episode"),
        " The time limit is max_episode_steps, which make and make_vec take.",
    ),
}


@dataclass_transform(frozen_default=True, field_specifiers=(_params.static, _params.param))
class Frozen:
    """Constructors cast and validate. Unflattening does neither, since JAX puts placeholders in leaves."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    __signature__: ClassVar[inspect.Signature]
    _leaf_names: ClassVar[tuple[str, ...]]
    _static_names: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            raise TypeError(
                f"{cls.__name__} must not define __init__. Declare parameters as annotated class attributes, "
                "validate them in __post_init__, and compute derived values in properties."
            )
        _declare_fields(cls)
        lenient_methods(cls)
        fields = dataclasses.fields(cls)
        cls._static_names = tuple(field.name for field in fields if _params.rule_of(field).is_static)
        cls._leaf_names = tuple(field.name for field in fields if field.name not in cls._static_names)
        cls.__signature__ = _signature(fields)
        jax.tree_util.register_pytree_with_keys(cls, cls._flatten_with_keys, cls._unflatten, cls._flatten)

    @lenient
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        owner, signature = type(self).__name__, type(self).__signature__
        refuse_unknown(owner, kwargs, signature.parameters, [type(self)])
        try:
            values = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{owner}({', '.join(signature.parameters)}): {error}") from None
        values.apply_defaults()
        self._check_arguments(values.arguments)
        for field in dataclasses.fields(self):
            value = values.arguments[field.name]
            vars(self)[field.name] = _params.admit(type(self), field, value, lambda x: isinstance(x, Frozen))
        self.__post_init__()
        self._check_values()
        if stored := vars(self).keys() - signature.parameters.keys():
            raise TypeError(
                f"{owner} stores {sorted(stored)} beside its parameters, where a change of parameters would "
                "leave them stale. Compute derived values in properties."
            )

    def __post_init__(self) -> None:
        """Override to validate parameters against each other. Traced parameters may be tracers here."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(
            f"{type(self).__name__} is frozen, so {name!r} cannot be set. Use with_params({name}=...) for a "
            "changed copy, and properties for derived values."
        )

    def __delattr__(self, name: str) -> None:
        raise dataclasses.FrozenInstanceError(f"{type(self).__name__} is frozen")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Frozen) and type(self) is type(other) and self._identity() == other._identity()
        )

    def __hash__(self) -> int:
        return hash((type(self), self._identity()))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={_show(value)}" for name, value in self._values().items())
        return f"{type(self).__name__}({values})"

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        """A look at the constructor's arguments before they are cast."""

    def _check_values(self) -> None:
        """A base class's last look at the parameters, which no `__post_init__` can forget to call."""

    def _values(self) -> dict[str, Any]:
        return {field.name: vars(self)[field.name] for field in dataclasses.fields(self)}

    def _copy(self, **attributes: Any) -> Self:
        """A copy with some attributes swapped, without casting or validation."""
        copy = object.__new__(type(self))
        vars(copy).update(self._values(), **attributes)
        return copy

    def _identity(self) -> tuple[Any, ...]:
        leaves, structure = jax.tree.flatten(self)
        return structure, *map(_leaf_identity, leaves)

    def _flatten(self) -> tuple[list[Any], tuple[Any, ...]]:
        values = vars(self)
        return [values[name] for name in self._leaf_names], tuple(values[name] for name in self._static_names)

    def _flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        leaves, statics = self._flatten()
        return list(zip(map(jax.tree_util.GetAttrKey, self._leaf_names), leaves, strict=True)), statics

    @classmethod
    def _unflatten(cls, statics: tuple[Any, ...], leaves: Iterable[Any]) -> Self:
        instance = object.__new__(cls)
        vars(instance).update(zip(cls._static_names + cls._leaf_names, (*statics, *leaves), strict=True))
        return instance


def refuse_unknown(
    owner: str, given: Iterable[str], known: Iterable[str], kinds: Iterable[type] = ()
) -> None:
    """Raises for a name that is not known. `kinds` are the classes where it may have been meant as one."""
    known = list(known)
    for name in given:
        if name not in known:
            hint = (
                _annotation_hint(name, kinds) or _OTHER_LIBRARIES_NAMES.get(name) or suggestion(name, known)
            )
            raise TypeError(
                f"{owner} has no parameter {name!r}.{hint} Its parameters are: {', '.join(known) or 'none'}."
            )


def _annotation_hint(name: str, kinds: Iterable[type]) -> str:
    for base in (base for kind in kinds for base in kind.__mro__ if name in vars(base)):
        value = vars(base)[name]
        if not (is_ours(base) or hasattr(value, "__get__") or name in inspect.get_annotations(base)):
            example = f"`{name}: {type(value).__name__} = ...`"
            return f" {base.__name__}.{name} needs a type annotation to be one, as in {example}."
    return ""


def _declare_fields(cls: type[Frozen]) -> None:
    inherited = dict(getattr(cls, "__dataclass_fields__", {}))
    annotations = dict(inspect.get_annotations(cls))
    for name, value in list(vars(cls).items()):
        if name in inherited and "ClassVar" not in str(inherited[name].type):
            # A new default, annotated or not, keeps the parameter's kind and limits.
            annotations.setdefault(name, inherited[name].type)
            if not isinstance(value, dataclasses.Field):
                value = _params.declare(value, _params.rule_of(inherited[name]))
            value.kw_only = inherited[name].kw_only
        elif isinstance(value, dataclasses.Field) and name not in annotations:
            raise TypeError(f"{cls.__name__}.{name} needs a type annotation to be a parameter")
        elif name not in annotations or "ClassVar" in str(annotations[name]):
            continue
        elif not isinstance(value, dataclasses.Field):
            value = _params.declare(value, _params.Rule(is_static=name in _ALWAYS_STATIC))
        setattr(cls, name, value)
    cls.__annotations__ = annotations
    dataclasses.dataclass(cls, init=False, repr=False, eq=False, match_args=False)
    for field in dataclasses.fields(cls):
        if isinstance(getattr(cls, field.name, None), property):
            setattr(cls, field.name, None)  # an inherited property would hide the instance's value


def _signature(fields: Iterable[dataclasses.Field[Any]]) -> inspect.Signature:
    parameters, after_default, by_keyword = [], False, False
    for field in sorted(fields, key=lambda field: bool(field.kw_only)):
        default = _params.default_of(field)
        required = default is dataclasses.MISSING
        by_keyword |= bool(field.kw_only) or (required and after_default)
        after_default |= not required
        kind = inspect.Parameter.KEYWORD_ONLY if by_keyword else inspect.Parameter.POSITIONAL_OR_KEYWORD
        default = inspect.Parameter.empty if required else default
        parameters.append(inspect.Parameter(field.name, kind, default=default, annotation=field.type))
    return inspect.Signature(parameters)


def _leaf_identity(leaf: Any) -> Any:
    if not is_concrete(leaf):
        return id(leaf)
    if not isinstance(leaf, (jax.Array, np.ndarray, np.generic)):
        return leaf
    if is_typed_key(leaf):
        with jax.ensure_compile_time_eval():
            leaf = jax.random.key_data(leaf)
    return leaf.shape, leaf.dtype, np.asarray(leaf).tobytes()


def _show(value: Any) -> str:
    if isinstance(value, (jax.Array, np.ndarray, np.generic)):
        return str(value) if value.shape == () and is_concrete(value) else describe(value)
    return repr(value)

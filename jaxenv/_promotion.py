"""JAX's usual promotion of dtypes and ranks inside our own calls, however strict the user's settings are."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)
_CONFIG: Any = jax.config


def standard_promotion(function: _Function) -> _Function:
    """For a public function, and for a rule that JAX calls after that has returned, as in `custom_vmap`."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        # Reading the settings takes a tenth as long as entering them.
        if _CONFIG.jax_numpy_dtype_promotion == "standard" and _CONFIG.jax_numpy_rank_promotion == "allow":
            return function(*args, **kwargs)
        with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
            return function(*args, **kwargs)

    return cast(_Function, call)


def standard_promotion_in_methods(cls: _Class) -> _Class:
    """`standard_promotion` on the constructor, public methods and properties of one of our own classes."""
    if not cls.__module__.startswith("jaxenv."):
        return cls
    for name, member in list(vars(cls).items()):
        if name.startswith("_") and name not in ("__init__", "__call__"):
            continue
        if isinstance(member, property) and member.fget is not None:
            setattr(cls, name, member.getter(standard_promotion(member.fget)))
        elif isinstance(member, (classmethod, staticmethod)):
            setattr(cls, name, type(member)(standard_promotion(member.__func__)))
        elif callable(member) and hasattr(member, "__get__") and not isinstance(member, type):
            setattr(cls, name, standard_promotion(member))
    return cls

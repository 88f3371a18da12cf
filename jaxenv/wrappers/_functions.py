"""A user's function as a wrapper's parameter."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax

from jaxenv._util._messages import describe
from jaxenv._util._strictness import users_code


@dataclasses.dataclass(frozen=True)
class _Function:
    function: Callable[..., Any]

    runs_users_code: ClassVar[bool] = True

    @users_code
    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __deepcopy__(self, memo: Any) -> Self:
        # A copy of a partial or of a callable object would not equal its original.
        return self

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", repr(self.function))


@jax.tree_util.register_static
class _Fixed(_Function):
    """A function that is part of the compiled program."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class _Traced(_Function):
    """A function that is a pytree, such as a `Partial`: its arrays are traced."""

    # JAX compares dataclasses' structures without their classes, so `jit` could take one for another.
    kind: type | None = dataclasses.field(default=None, metadata={"static": True})


def as_function(name: str, function: Any) -> Any:
    """`function` as a pytree that can be a traced parameter."""
    if isinstance(function, _Function):
        return function
    if not callable(function):
        raise TypeError(f"{name} must be a function, got {describe(function)}")
    if not jax.tree_util.all_leaves([function]):
        return _Traced(function, type(function))
    if type(function).__hash__ is None:
        raise TypeError(f"{name} must be hashable, got {describe(function)}. Call it from a function.")
    return _Fixed(function)


def given_function(stored: Any) -> Callable[..., Any]:
    """The user's own function, from what `as_function` made of it."""
    return stored.function

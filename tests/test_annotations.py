"""Parameters are cast by their annotations, postponed or not."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Optional

import numpy as np
import pytest

from jaxenv.envs.classic_control.cartpole import CartPole

if TYPE_CHECKING:
    from fractions import Fraction

    from jax import Array
    from numpy.typing import ArrayLike, NDArray

Seconds = float


class Annotations(CartPole):
    aliased: Seconds = 1
    noted: Annotated[float, "metres"] = 1
    optional: Optional[float] = 1  # noqa: UP045
    either: int | None = 1
    array: Array = (1.0, 2.0)
    like: ArrayLike | None = (1.0, 2.0)
    typed: NDArray[np.float32] = (1.0, 2.0)
    unknown: Fraction | None = (1.0, 2.0)


@pytest.mark.parametrize("name", ["aliased", "noted", "optional"])
def test_a_float_is_a_float_under_any_name(name):
    assert type(getattr(Annotations(), name)) is np.float32


@pytest.mark.parametrize("name", ["array", "like", "typed"])
def test_an_array_type_imported_only_for_type_checkers_makes_one_array(name):
    value = getattr(Annotations(**{name: [3, 4]}), name)
    assert (value.shape, value.dtype) == ((2,), np.float32)


def test_none_is_taken_only_where_the_annotation_allows_it():
    env = Annotations(optional=None, either=None, like=None, unknown=None)
    assert [env.optional, env.either, env.like, env.unknown] == [None] * 4
    with pytest.raises(TypeError, match="aliased must be a number"):
        Annotations(aliased=None)

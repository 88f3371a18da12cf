"""Several named observations of one state, of which a user chooses."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from jaxenv._util._messages import describe, suggestion
from jaxenv.core._guards import require_space
from jaxenv.core._masks import MASK
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.spaces import Dict, Space


@dataclasses.dataclass(frozen=True)
class View:
    """An observation called `name`: `function(state)`, which lies in `space`.

    With a `base`, which is a view or the name of one, it is `function(that view's observation)` instead.
    """

    name: str
    function: Callable[[Any], Any]
    space: Space
    base: "str | View | None" = None

    def __post_init__(self) -> None:
        usage = "View(name, function, space, base)"
        if not isinstance(self.name, str):
            raise TypeError(f"{usage}: name must be a string, got {describe(self.name)}")
        if not callable(self.function):
            raise TypeError(f"{usage}: function must be callable, got {describe(self.function)}")
        require_space(self.space, f"{usage}: space")
        if not isinstance(self.base, (str, View, type(None))):
            raise TypeError(f"{usage}: base must be a view or the name of one, got {describe(self.base)}")

    def __deepcopy__(self, memo: Any) -> Self:
        # A copy of a partial or of a callable object would not equal its original.
        return self

    def __repr__(self) -> str:
        base = "" if self.base is None else f", base={self.base!r}"
        return f"View({self.name!r}, {self.space}{base})"


class MultiViewEnv(Env):
    """An environment that offers `views` in place of `observe` and `observation_space`.

    The parameter `view` chooses: a name or a `View` for that observation alone, a list of them for a dict by
    name, and None for the first on offer. Only what is chosen is computed. A view named "action_mask" is
    always added, and a single view then goes beside it as "observation".
    """

    _: dataclasses.KW_ONLY
    view: Any = static(None)  # what to observe; None for the first view on offer

    if TYPE_CHECKING:  # authors supply this

        @property
        def views(self) -> tuple[View, ...]: ...

    @property
    def observation_space(self) -> Space:
        spaces = self._arranged(lambda view: view.space)
        return Dict(spaces) if isinstance(spaces, dict) else spaces

    def observe(self, state: Any) -> Any:
        known: dict[int, Any] = {}  # so that a base of several views is computed once
        offered = self._offered()

        def observed(view: View) -> Any:
            if id(view) not in known:
                source = state if view.base is None else observed(_find(view.base, offered))
                value = view.function(source)
                known[id(view)] = view.space._conform(value, f"the view {view.name!r}")
            return known[id(view)]

        return self._arranged(observed, offered)

    def _check_values(self) -> None:
        self._arranged(lambda view: None)

    def _offered(self) -> dict[str, View]:
        owner, views = type(self).__name__, self.views if hasattr(type(self), "views") else None
        if not isinstance(views, (tuple, list)) or not views or not all(isinstance(v, View) for v in views):
            raise TypeError(
                f"{owner}.views must be a tuple of one or more jaxenv.View, got {describe(views)}"
            )
        return _by_name(views, f"{owner}.views")

    def _arranged(self, part: Callable[[View], Any], offered: dict[str, View] | None = None) -> Any:
        """`part(view)` for the chosen views, laid out as the observation is."""
        offered, name = offered or self._offered(), f"{type(self).__name__}.view"
        choice = next(iter(offered)) if self.view is None else self.view
        is_several = isinstance(choice, tuple)
        views = [_find(each, offered, name) for each in (choice if is_several else [choice])]
        if not views:
            raise ValueError(f"{name} is empty. Choose among {', '.join(offered)}.")
        for view in views:
            _require_bases(view, offered)
        if not is_several and MASK not in offered:
            return part(views[0])
        chosen = _by_name(views, name) if is_several else {"observation": views[0]}
        mask = {MASK: offered[MASK]} if MASK in offered else {}
        return {key: part(view) for key, view in (mask | chosen).items()}


def _find(view: Any, offered: dict[str, View], name: str = "a view's base") -> View:
    if isinstance(view, View):
        return view
    if not isinstance(view, str):
        raise TypeError(
            f"{name} must be a view's name, a jaxenv.View or a list of them, got {describe(view)}"
        )
    if view not in offered:
        hint = ' Give several as a list, such as ["a", "b"].' if "," in view else suggestion(view, offered)
        raise ValueError(
            f"{name} is {view!r}, which is not on offer.{hint} The views are: {', '.join(offered)}."
        )
    return offered[view]


def _by_name(views: Sequence[View], name: str) -> dict[str, View]:
    names = [view.name for view in views]
    if repeated := [each for each in names if names.count(each) > 1]:
        raise ValueError(f"{name} has two views named {repeated[0]!r}")
    return dict(zip(names, views, strict=True))


def _require_bases(view: View, offered: dict[str, View]) -> None:
    """Raises unless the chain of bases ends at the state."""
    chain = [view]
    while chain[-1].base is not None:
        base = _find(chain[-1].base, offered, f"the base of the view {chain[-1].name!r}")
        if any(base is earlier for earlier in chain):
            raise ValueError(f"the view {base.name!r} is derived from itself")
        chain.append(base)

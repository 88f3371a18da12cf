"""Other parameters for each episode."""

from collections.abc import Callable, Mapping
from typing import Any

from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import describe
from jaxenv.core._fitting import owners_of_params
from jaxenv.core._frozen import refuse_unknown
from jaxenv.wrappers._functions import as_function
from jaxenv.wrappers._lane_params import DomainRandomizationState, LaneParams


class DomainRandomization(LaneParams):
    """Runs each episode in `env.with_params(**fn(key))`, and reports the draw as `info["drawn_params"]`.

    `fn` may name any traced parameter of the environment or of the wrappers inside this one. A space's
    `low` or `high` that depends on a drawn parameter is infinite here, in all its entries, since any value
    might be drawn. Each lane clips actions to its own bounds.

    Static and unknown names are errors, and so is `with_params` for a name that is drawn. To keep a draw for
    more than one episode, put `HoldTask` or `Trials` around it.
    """

    fn: Callable[[Array], Mapping[str, Any]]

    def info(self, state: DomainRandomizationState) -> dict[str, Any]:
        info = super().info(state)
        return info | {"drawn_params": info.get("drawn_params", {}) | state.params}

    def _draw(self, key: Array) -> dict[str, Any]:
        name, drawn = type(self).__name__, self.fn(key)
        if not isinstance(drawn, Mapping) or not all(isinstance(param, str) for param in drawn):
            raise TypeError(f"{name}.fn must return a dict of parameters by name, got {describe(drawn)}")
        owners = owners_of_params(self.env)
        refuse_unknown(type(self.unwrapped).__name__, drawn, owners)
        for param in drawn:
            if owners[param]._is_static(param):
                decided = owners[param]._decided_by(param)
                advice = f"Draw {decided[0]!r}, which it decides." if decided else "Set it with with_params."
                raise TypeError(
                    f"{name} cannot draw {type(owners[param]).__name__}.{param}, which is static: all lanes "
                    f"and episodes share one compiled program. {advice}"
                )
        owners = owners_of_params(self.env.with_params(**drawn))
        return _trees.strengthen({param: owners[param]._own_params()[param] for param in drawn}, "params")

    def _why_hidden(self, names: str) -> str:
        return (
            f"{type(self).__name__} draws {names} for each episode, so another value would have no effect. "
            "Change its fn instead."
        )

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        arguments["fn"] = as_function(f"{type(self).__name__}.fn", arguments["fn"])

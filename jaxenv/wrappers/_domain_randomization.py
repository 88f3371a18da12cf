"""Other parameters for each episode."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
from jax import Array

from jaxenv._util import _tracing, _trees
from jaxenv._util._messages import describe
from jaxenv.core import _auditing, _params
from jaxenv.core._frozen import refuse_unknown
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.faults import Fault
from jaxenv.spaces import Box, Dict, Space
from jaxenv.spaces._bounds import map_innermost, widest
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._functions import as_function
from jaxenv.wrappers._keys import own_key


class DomainRandomizationState(NamedTuple):
    inner: Any
    params: dict[str, Any]  # this episode's draw, cast as the parameters are


class DomainRandomization(EpisodeWrapper):
    """Runs each episode in `env.with_params(**fn(key))`, and reports the draw as `info["drawn_params"]`.

    `fn` may name any traced parameter of the environment or of the wrappers inside this one. A space's
    `low` or `high` that depends on a drawn parameter is infinite here, in all its entries, since any value
    might be drawn. Each lane clips actions to its own bounds.

    Static and unknown names are errors, and so is `with_params` for a name that is drawn.
    """

    fn: Callable[[Array], Mapping[str, Any]]

    # Each episode's environment clips to its own bounds.
    clips_actions: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._drawn_shapes()

    @property
    def observation_space(self) -> Space:
        return self._for_any_draw("observation_space")

    @property
    def action_space(self) -> Space:
        return self._for_any_draw("action_space")

    @property
    def reward_space(self) -> Space:
        return self._for_any_draw("reward_space")

    @property
    def info_space(self) -> Dict:
        return self._for_any_draw("info_space")

    @property
    def metadata(self) -> Mapping[str, Any]:
        # Its action space is its own, but the actions mean what they did.
        return self.env.metadata

    def initial(self, key: Array) -> DomainRandomizationState:
        return self._start(key, lambda env: env.initial(key))

    def restart(self, key: Array, state: DomainRandomizationState) -> DomainRandomizationState:
        return self._start(key, lambda env: env.restart(key, state.inner))

    def transition(
        self, key: Array, state: DomainRandomizationState, action: Any
    ) -> tuple[DomainRandomizationState, Outcome]:
        inner, outcome = self._env_of(state).transition(key, state.inner, action)
        return state._replace(inner=inner), outcome

    def observe(self, state: DomainRandomizationState) -> Any:
        return self._env_of(state).observe(state.inner)

    def info(self, state: DomainRandomizationState) -> dict[str, Any]:
        info = self._env_of(state).info(state.inner)
        return info | {"drawn_params": info.get("drawn_params", {}) | state.params}

    def render(self, state: DomainRandomizationState) -> Array:
        return self._env_of(state).render(state.inner)

    def _start_from(self, key: Array, innermost: Any) -> DomainRandomizationState:
        return self._start(key, lambda env: env._start_from(key, innermost))

    def _fault_in(self, before: Any, action: Any, after: Any, outcome: Outcome) -> Any:
        owners = _owners(self.env)
        # Another library's parameters are no fields, and declare no limits.
        fields = {name: owners[name].__dataclass_fields__.get(name) for name in before.params}
        rules = {name: _params.rule_of(field) if field else _params.Rule() for name, field in fields.items()}
        broken = [_params.breaks(rules[name], value) for name, value in before.params.items()]
        return _auditing.where(_auditing.anywhere(broken, None, 0), Fault.PARAMETER)

    def _validate_start(self, innermost: Any, template: Any) -> None:
        # The state may come from any draw. Traced, a drawn parameter rules none out.
        def validate(params: dict[str, Any]) -> None:
            self.env.with_params(**params)._validate_start(innermost, template)

        if _trees.is_concrete(innermost):
            jax.eval_shape(validate, self._drawn_shapes())

    def _start(self, key: Array, start: Callable[[Env], Any]) -> DomainRandomizationState:
        params = self._draw(own_key(self, key))
        return DomainRandomizationState(start(self.env.with_params(**params)), params)

    def _env_of(self, state: DomainRandomizationState) -> Env:
        return self.env.with_params(**state.params)

    def _draw(self, key: Array) -> dict[str, Any]:
        name, drawn = type(self).__name__, self.fn(key)
        if not isinstance(drawn, Mapping) or not all(isinstance(param, str) for param in drawn):
            raise TypeError(f"{name}.fn must return a dict of parameters by name, got {describe(drawn)}")
        owners = _owners(self.env)
        refuse_unknown(type(self.unwrapped).__name__, drawn, owners)
        for param in drawn:
            if param in owners[param]._static_names:
                raise TypeError(
                    f"{name} cannot draw {type(owners[param]).__name__}.{param}, which is static: all lanes "
                    "and episodes share one compiled program. Set it with with_params."
                )
        owners = _owners(self.env.with_params(**drawn))
        return _trees.strengthen({param: owners[param]._own_params()[param] for param in drawn}, "params")

    def _drawn_shapes(self) -> dict[str, Any]:
        return jax.eval_shape(lambda wrapper: wrapper._draw(jax.random.key(0)), self)

    def _for_any_draw(self, name: str) -> Any:
        is_drawn = iter(_depends_on_params(self._drawn_shapes(), self.env, name))

        def widened(space: Space) -> Space:
            if not isinstance(space, Box):
                return space
            low_is_drawn, high_is_drawn = next(is_drawn), next(is_drawn)
            if not (low_is_drawn or high_is_drawn):
                return space
            low, high = widest(space.dtype)
            return Box(
                low if low_is_drawn else space.low,
                high if high_is_drawn else space.high,
                space.shape,
                space.dtype,
            )

        return map_innermost(widened, getattr(self.env, name))

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        changed = super()._with_known_params(params)
        if hidden := sorted(params.keys() & changed._drawn_shapes().keys()):
            raise ValueError(
                f"{type(self).__name__} draws {', '.join(hidden)} for each episode, so another value would "
                "have no effect. Change its fn instead."
            )
        return changed

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        arguments["fn"] = as_function(f"{type(self).__name__}.fn", arguments["fn"])


def _owners(env: Env) -> dict[str, Env]:
    """For each parameter's name, the outermost layer that has it."""
    return {name: layer for layer in reversed(list(env._layers())) for name in layer._own_params()}


def _bounds(params: dict[str, Any], env: Env, name: str) -> list[Any]:
    bounds: list[Any] = []

    def noted(part: Space) -> Space:
        bounds.extend((part.low, part.high) if isinstance(part, Box) else ())
        return part

    map_innermost(noted, getattr(env.with_params(**params), name))
    return bounds


def _depends_on_params(params: dict[str, Any], env: Env, name: str) -> list[bool]:
    """For the `low` and `high` of each Box in a space, whether it is computed from `params`."""
    # Being traced is no sign of that: under `jit`, the parameters that are not drawn are traced too.
    program = _tracing.trace(lambda params, env: _bounds(params, env, name), params, env)[0].jaxpr
    reached = set(map(id, program.invars[: len(jax.tree.leaves(params))]))
    for equation in program.eqns:
        if reached.intersection(map(id, equation.invars)):
            reached.update(map(id, equation.outvars))
    return [id(bound) in reached for bound in program.outvars]

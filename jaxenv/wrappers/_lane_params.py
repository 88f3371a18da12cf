"""The base of the wrappers that give each lane parameters of its own, which live in its state."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
from jax import Array

from jaxenv._util import _tracing, _trees
from jaxenv.core import _auditing, _fitting, _params
from jaxenv.core.env import Env
from jaxenv.core.task import FittedTask, map_nested
from jaxenv.core.timestep import Outcome
from jaxenv.faults import Fault
from jaxenv.spaces import Box, Dict, Space
from jaxenv.spaces._bounds import map_innermost, widest
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._keys import own_key


class DomainRandomizationState(NamedTuple):
    inner: Any
    params: dict[str, Any]  # this episode's, cast as the parameters are


class _Kept(DomainRandomizationState):
    """Tells `restart` to draw nothing."""


def keeping_params(state: Any) -> Any:
    """`state`, for a `restart` that keeps every parameter."""
    return map_nested(
        lambda each: _Kept(*each) if isinstance(each, DomainRandomizationState) else each, state
    )


class LaneParams(EpisodeWrapper):
    """Runs each episode in `env.with_params(**state.params)`. A subclass has `_draw` and `_why_hidden`."""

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
        return self._start(self._next_params(key, None), lambda env: env.initial(key))

    def restart(self, key: Array, state: DomainRandomizationState) -> DomainRandomizationState:
        return self._start(self._next_params(key, state), lambda env: env.restart(key, state.inner))

    def transition(
        self, key: Array, state: DomainRandomizationState, action: Any
    ) -> tuple[DomainRandomizationState, Outcome]:
        inner, outcome = self._env_of(state).transition(key, state.inner, action)
        return state._replace(inner=inner), outcome

    def observe(self, state: DomainRandomizationState) -> Any:
        return self._env_of(state).observe(state.inner)

    def info(self, state: DomainRandomizationState) -> dict[str, Any]:
        return self._env_of(state).info(state.inner)

    def render(self, state: DomainRandomizationState) -> Array:
        return self._env_of(state).render(state.inner)

    def _draw(self, key: Array) -> dict[str, Any]:
        raise NotImplementedError

    def _why_hidden(self, names: str) -> str:
        raise NotImplementedError

    def _next_params(self, key: Array, state: Any) -> dict[str, Any]:
        return state.params if isinstance(state, _Kept) else self._draw(own_key(self, key))

    def _lane_params(self) -> dict[str, Any]:
        return self.env._lane_params() | self._drawn_shapes()

    def _start_from(self, key: Array, task: FittedTask) -> DomainRandomizationState:
        own, rest = _shared_out(task.params, self._next_params(key, None))
        return self._start(own, lambda env: env._start_from(key, task._replace(params=rest)))

    def _next_task(self, key: Array, state: Any, params: Any = None) -> FittedTask:
        own, rest = _shared_out(params or {}, self._next_params(key, state))
        inner = self.env.with_params(**own)._next_task(key, None if state is None else state.inner, rest)
        return FittedTask(own).over(inner)

    def _fault_in(self, before: Any, action: Any, after: Any, outcome: Outcome) -> Any:
        owners = _fitting.owners_of_params(self.env)
        rules = {name: _fitting.rule_of_param(owners[name], name) for name in before.params}
        broken = [_params.breaks(rules[name], value) for name, value in before.params.items()]
        return _auditing.where(_auditing.anywhere(broken, None, 0), Fault.PARAMETER)

    def _validate_start(self, innermost: Any, *how: Any) -> None:
        # The state may come from any draw. Traced, a drawn parameter rules none out.
        def validate(params: dict[str, Any]) -> None:
            self.env.with_params(**params)._validate_start(innermost, *how)

        if _trees.is_concrete(innermost):
            jax.eval_shape(validate, self._drawn_shapes())

    def _start(self, params: dict[str, Any], start: Callable[[Env], Any]) -> DomainRandomizationState:
        return DomainRandomizationState(start(self.env.with_params(**params)), params)

    def _env_of(self, state: DomainRandomizationState) -> Env:
        return self.env.with_params(**state.params)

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
            raise ValueError(self._why_hidden(", ".join(hidden)))
        return changed


def _shared_out(given: dict[str, Any], drawn: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A layer's draw with the given values in their places, and those that are for other layers."""
    own = {name: given.get(name, value) for name, value in drawn.items()}
    return own, {name: value for name, value in given.items() if name not in own}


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

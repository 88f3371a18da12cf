"""A flax module for each team, applied to any batch axes, with its outputs checked."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import Team, ops
from jaxenv.masks import MOVER

from ._teams import Teams


@dataclasses.dataclass(frozen=True)
class Network:
    """The modules that a learner trains. Each sees exactly one batch axis.

    Attributes:
        teams: Each gets weights of its own.
        given: The user's `network`: one module, a mapping of them by team, or None.
        default: Makes a team's module where none is given.
        outputs: What a team's module returns for one observation: dicts of one `{name: shape}`, in tuples.
    """

    teams: Teams
    given: Any
    default: Callable[[Team], Any]
    outputs: Callable[[Team], Any]

    def init(self, key: Array, obs: Any, *others: Any, memory: Any = None) -> Any:
        """The flax variables. `others` are further inputs, such as an action. What is None is left out."""

        def of_team(team: Team, key: Array, *inputs: Any) -> Any:
            variables = self._module(team).init(key, *_merged(team, inputs)[1])
            if not isinstance(variables, Mapping) or set(variables) != {"params"}:
                found = list(variables) if isinstance(variables, Mapping) else type(variables).__name__
                raise TypeError(
                    f"a network's init must give the one collection 'params', got {found}. No other would be "
                    "updated: for BatchNorm, use LayerNorm."
                )
            return dict(variables)

        variables = self.teams.map(of_team, self.teams.keys(key), obs, *others, self._movers(obs, memory))
        if isinstance(self.teams.teams, dict):
            return {"params": {f"team_{name}": own["params"] for name, own in variables.items()}}
        return variables

    def apply(self, params: Any, obs: Any, *others: Any) -> Any:
        """The outputs, with the batch axes of `obs`."""
        return self.teams.map(lambda team, *inputs: self._call(team, params, inputs)[0], obs, *others)

    def step(self, params: Any, obs: Any, memory: Any) -> tuple[Any, Any]:
        """The outputs and the next memory, which is None for None."""
        if memory is None:
            return self.apply(params, obs), None
        own = self._movers(obs, memory)
        outputs, own = self.teams.map(lambda team, *xs: self._call(team, params, xs, True), obs, own)
        if self.teams.seats:
            moves, axis = self._moves(obs), jnp.ndim(obs[MOVER])
            own = ops.select(moves, jax.tree.map(lambda x: jnp.expand_dims(x, axis), own), memory)
        return self.teams.map(lambda _, own: own, outputs), own

    def unroll(self, params: Any, obs: Any, memory: Any, done: Array) -> Any:
        """The outputs for a minibatch. A memory starts from `memory[0]`, and forgets where `done`."""
        if memory is None:
            return self.apply(params, obs)

        def step(memory: Any, inputs: Any) -> tuple[Any, Any]:
            outputs, memory = self.step(params, inputs[0], memory)
            return forget(memory, inputs[1]), outputs

        return jax.lax.scan(step, jax.tree.map(lambda x: x[0], memory), (obs, done))[1]

    def blank_memory(self, batch_shape: int | Sequence[int]) -> Any:
        """Zeros like each module's `initial_carry(batch_shape)`."""
        shape = tuple(batch_shape) if isinstance(batch_shape, Sequence) else (batch_shape,)
        shape += (self.teams.seats,) * bool(self.teams.seats)

        def of_team(team: Team) -> Any:
            if not hasattr(module := self._module(team), "initial_carry"):
                raise TypeError("a recurrent network needs a method initial_carry(batch_shape)")
            return [jax.tree.map(jnp.zeros_like, module.initial_carry((*shape, *team.shape)))]

        return _unlisted(self.teams.map(of_team))

    def _movers(self, obs: Any, memory: Any) -> Any:
        """Players in turns have a memory each. A shared one would show them their own cards."""
        if not self.teams.seats:
            return memory
        moves = self._moves(obs)
        return jax.tree.map(lambda x: jnp.where(aligned(moves, x), x, 0).sum(moves.ndim - 1, x.dtype), memory)

    def _moves(self, obs: Any) -> Array:
        return jnp.expand_dims(obs[MOVER], -1) == jnp.arange(self.teams.seats)

    def _module(self, team: Team) -> Any:
        if type(self.given) is tuple:
            raise TypeError(f"this learner takes one module as its network, got {len(self.given)}")
        if not isinstance(self.given, Mapping):
            return self.default(team) if self.given is None else self.given
        names = list(self.teams.teams) if isinstance(self.teams.teams, dict) else []
        if set(self.given) != set(names):
            raise ValueError(f"network has modules for {list(self.given)}, but the teams are {names}")
        return self.given[team.key]

    def _call(self, team: Team, params: Any, inputs: Sequence[Any], has_memory: bool = False) -> Any:
        if isinstance(self.teams.teams, dict):
            params = {"params": params["params"][f"team_{team.key}"]}
        batch, inputs = _merged(team, inputs)
        result, wanted = self._module(team).apply(params, *inputs), self.outputs(team)
        if has_memory and not (isinstance(result, tuple) and len(result) == 2):
            raise TypeError(f"a recurrent network must return (outputs, memory), got {_outline(result)}")
        outputs, memory = result if has_memory else (result, None)
        fitted = _fitted(wanted, outputs, batch)
        if fitted is None:
            raise TypeError(
                f"for a batch of {math.prod(batch)}, the network must return "
                f"{_described(wanted, math.prod(batch))}, got {_outline(outputs)}"
            )
        return fitted, jax.tree.map(lambda x: x.reshape(*batch, *x.shape[1:]), memory)


def forget(memory: Any, done: Array) -> Any:
    return jax.tree.map(lambda x: jnp.where(aligned(done, x), 0, x), memory)


def aligned(flags: Array, values: Array) -> Array:
    """`flags`, with room for the further axes of `values`, such as that of agents."""
    return jnp.expand_dims(flags, range(flags.ndim, values.ndim))


def _unlisted(value: Any) -> Any:
    """A list keeps `Teams.map` from taking a memory that is a tuple apart."""
    return jax.tree.map(lambda x: x[0], value, is_leaf=lambda x: isinstance(x, list))


def _merged(team: Team, inputs: Sequence[Any]) -> tuple[tuple[int, ...], list[Any]]:
    """The batch shape of the observation, which comes first, and the inputs with one batch axis for it."""
    single = jax.tree.leaves(jax.eval_shape(team.observation_space.zeros))[0]
    shape = jnp.shape(jax.tree.leaves(inputs[0])[0])
    batch = shape[: len(shape) - single.ndim]

    def merge(x: Array) -> Array:
        return jnp.reshape(x, (math.prod(batch), *jnp.shape(x)[len(batch) :]))

    return batch, [jax.tree.map(merge, each) for each in inputs if each is not None]


def _fitted(wanted: Any, got: Any, batch: tuple[int, ...]) -> Any:
    """`got` in the wanted shapes, or None. A value of shape (n, 1) would silently broadcast in a loss."""
    if isinstance(wanted, tuple):
        if not isinstance(got, (tuple, list)) or len(got) != len(wanted):
            return None
        parts = tuple(_fitted(*pair, batch) for pair in zip(wanted, got, strict=True))
        return None if any(part is None for part in parts) else parts
    ((name, shape),) = wanted.items()
    if not isinstance(got, Array):
        return None
    if name == "log_std" and got.shape == shape:  # the same for every observation
        return jnp.broadcast_to(jnp.float32(got), batch + shape)
    fits = got.shape[:1] == (math.prod(batch),) and math.prod(got.shape[1:]) == math.prod(shape)
    return jnp.float32(got).reshape(batch + shape) if fits else None


def _described(wanted: Any, size: int) -> str:
    if isinstance(wanted, tuple):
        return f"({', '.join(_described(part, size) for part in wanted)})"
    ((name, shape),) = wanted.items()
    return f"{name} of shape {(size, *shape)}"


def _outline(value: Any) -> str:
    if isinstance(value, (tuple, list)):
        return f"({', '.join(map(_outline, value))})"
    return f"an array of shape {value.shape}" if isinstance(value, Array) else f"a {type(value).__name__}"

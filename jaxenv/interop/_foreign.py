"""What the environments of other pure-JAX libraries share: an identity, a state, and plain containers."""

import copy
import dataclasses
import inspect
import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _compat, _tracing, _trees
from jaxenv._util._extras import require
from jaxenv._util._messages import describe
from jaxenv.core._frozen import refuse_unknown
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.ops import _threefry
from jaxenv.spaces import Box
from jaxenv.spaces._bounds import widest

_LIBRARIES = (
    *("brax", "craftax", "gymnax", "jaxenv", "jaxmarl", "jumanji"),
    *("mujoco_playground", "navix", "pgx", "xminigrid"),
)


class SourceState(NamedTuple):
    fields: dict[str, Array]  # the arrays of the source's state, by their paths, such as "position.row"
    obs: Any  # kept, since a source cannot always compute it again


class Layout(NamedTuple):
    """The structure, shapes and dtypes that every state has."""

    structure: Any  # of the source's state, with its own classes
    names: tuple[str, ...]  # of the fields, in the order of that structure
    state: SourceState


class Source:
    """Another library's environment. Equal ids and options give the same one, and so share programs."""

    def __init__(self, build: Callable[..., Any], *recipe: Any) -> None:
        # The source outlives any trace that it is made in.
        with _compat.enable_x64(False), jax.ensure_compile_time_eval():
            self.env = build(*recipe)
        self.layouts: dict[Hashable, Layout] = {}
        self._made_from = build, *recipe
        kinds = type(self.env), type(getattr(self.env, "unwrapped", getattr(self.env, "_env", self.env)))
        self.runs_users_code = any(kind.__module__.partition(".")[0] not in _LIBRARIES for kind in kinds)

    def __reduce__(self) -> tuple[Any, ...]:
        return source_of, self._made_from

    def __deepcopy__(self, memo: Any) -> "Source":
        return self

    def __repr__(self) -> str:
        return type(self.env).__name__


_sources: weakref.WeakValueDictionary[Hashable, Source] = weakref.WeakValueDictionary()


def source_of(build: Callable[..., Any], *recipe: Any) -> Source:
    """The source of `build(*recipe)`, which is called once for a recipe of plain data."""
    leaves, structure = jax.tree.flatten(recipe)
    if not all(isinstance(leaf, (int, float, str)) for leaf in leaves):  # an object may have changed since
        return Source(build, *recipe)
    key = structure, *map(repr, leaves)
    return _sources.get((build, key)) or _sources.setdefault((build, key), Source(build, *recipe))


def library(module: str, extra: str) -> Any:
    """Imports a library that makes arrays as it loads. They must be 32-bit, and outlive any trace."""
    with _compat.enable_x64(False), jax.ensure_compile_time_eval():
        return require(module, extra)


def given_source(
    env: Any, kind: type, caller: str, options: Mapping[str, Any], copied: Callable[[Any], Any] = copy.copy
) -> Source:
    """The source of an environment that the user made, as it is now."""
    if not isinstance(env, kind):
        raise TypeError(f"{caller} takes an id or an environment of that library, got {describe(env)}")
    if options:
        raise TypeError(f"{caller} passes {next(iter(options))}= to the constructor, so it needs an id")
    return source_of(copied, env)


def refuse_unknown_options(id: str, options: Mapping[str, Any], kind: type, *others: str) -> None:
    """Raises if an option is neither an argument of `kind` nor one of the `others`."""
    parameters = inspect.signature(kind).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        refuse_unknown(id, options, [*others, *parameters])


class Foreign(Env):
    """A subclass defines `_begin` and `_advance` on the source's own states."""

    source: Source = static()

    def _begin(self, key: Array) -> tuple[Any, Any]:
        """The source's first state, and the observation."""
        raise NotImplementedError

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        """The source's next state, the observation, and the outcome."""
        raise NotImplementedError

    def initial(self, key: Array) -> SourceState:
        return _initial(self, key)

    def transition(self, key: Array, state: SourceState, action: Any) -> tuple[SourceState, Outcome]:
        return _transition(self, key, state, action)

    def observe(self, state: SourceState) -> Any:
        return state.obs

    def _own_params(self) -> dict[str, Any]:
        return {name: value for name, value in self._values().items() if name != "source"}

    @property
    def _layout(self) -> Layout:
        types = tuple((np.shape(leaf), jnp.result_type(leaf)) for leaf in jax.tree.leaves(self))
        key, layouts = (jax.tree.structure(self), types), self.source.layouts
        if key not in layouts:
            with _compat.enable_x64(False):
                theirs, obs = _traced(self._begin)
                layouts[key] = _layout_of(theirs, obs)  # the action space may need it
                try:
                    layouts[key] = _layout_of(self._settled(theirs, layouts[key].state.obs), obs)
                except BaseException:
                    del layouts[key]
                    raise
        return layouts[key]

    def _settled(self, theirs: Any, obs: Any) -> Any:
        """The types of a first state, but where it has a Python int, the type that a step makes of it."""

        def advance(key: Array, theirs: Any, obs: Any) -> Any:
            return self._advance(key, theirs, obs, self.action_space.zeros())[0]

        if not any(leaf.weak_type and leaf.dtype.kind == "i" for leaf in jax.tree.leaves(theirs)):
            return theirs
        after = _traced(advance, theirs, obs)
        return jax.tree.map(lambda first, later: later if first.weak_type else first, theirs, after)

    def _unpacked(self, state: SourceState) -> Any:
        return self._layout.structure.unflatten([state.fields[name] for name in self._layout.names])

    def _packed(self, theirs: Any, obs: Any) -> SourceState:
        def fit(wanted: jax.ShapeDtypeStruct, value: Any) -> Array:
            value = jnp.reshape(jnp.asarray(value), wanted.shape)
            return value if _trees.is_typed_key(value) else jax.lax.convert_element_type(value, wanted.dtype)

        return jax.tree.map(fit, self._layout.state, SourceState(_fields_of(theirs), obs))


# Under `jit`, a source is traced once for all the calls that ask for its shapes. Sources mix 32-bit and
# default dtypes in ways that fail with x64 on, so they run with it off.
@_tracing.jit
def _initial(env: Foreign, key: Array) -> SourceState:
    with _compat.enable_x64(False):
        return env._packed(*env._begin(key))


@_tracing.jit
def _transition(env: Foreign, key: Array, state: SourceState, action: Any) -> tuple[SourceState, Outcome]:
    with _compat.enable_x64(False):
        theirs, obs, outcome = env._advance(key, env._unpacked(state), state.obs, action)
        reward = jax.tree.map(
            lambda like, x: jnp.reshape(jnp.float32(x), like.shape),
            env.reward_space._template(),
            outcome.reward,
        )
        terminated, truncated = (jnp.reshape(flag, ()) != 0 for flag in outcome[1:3])
        info = _trees.strengthen(plain(outcome.info), "info")
        return env._packed(theirs, obs), Outcome(reward, terminated, truncated, info)


def _traced(function: Callable[..., Any], *arguments: Any) -> Any:
    return jax.eval_shape(lambda *arguments: function(jax.random.key(0), *arguments), *arguments)


def _fields_of(theirs: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(theirs)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def _layout_of(theirs: Any, obs: Any) -> Layout:
    fields = _fields_of(theirs)
    types = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), SourceState(fields, obs))
    return Layout(jax.tree.structure(theirs), tuple(fields), types)


def plain(value: Any) -> Any:
    """`value` in dicts and tuples, where it has dataclasses, NamedTuples, other mappings or lists."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: plain(part) for name, part in value.items() if part is not None}
    return tuple(map(plain, value)) if isinstance(value, (tuple, list)) else value


def box_like(array: Any, low: Any, high: Any) -> Box:
    """The space of this array's shape and dtype, between the declared bounds where those fit it."""

    def fitted(bound: Any, side: int) -> Any:
        limits = widest(array.dtype)
        if bound is None or np.size(bound) not in (1, array.size):
            return limits[side]
        numpy = _trees.numpy_for(bound)
        bound = numpy.reshape(numpy.asarray(bound), () if np.size(bound) == 1 else array.shape)
        if jnp.issubdtype(array.dtype, jnp.floating):
            return bound
        return numpy.clip(bound.astype(float), *map(float, limits)).astype(array.dtype)

    return Box(fitted(low, 0), fitted(high, 1), array.shape, array.dtype)


def raw_key(key: Array) -> Array:
    """`key` as `PRNGKey` makes them. Some sources read a batch from its shape, or mix it with such keys."""
    words, shape = jax.random.key_data(key), (_threefry._raw_key_size(),)
    return words if words.shape == shape else jax.random.bits(key, shape, jnp.uint32)

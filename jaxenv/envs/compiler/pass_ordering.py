"""Choose the order of a compiler's passes, to make a small program as cheap as possible.

Passes enable and hinder each other. [Pass ordering](../families/pass-ordering.md) is the manual.

Observation: The view "graph" has a node for each instruction, variable and distinct constant, and control and
    data edges with positions. "counts" has the number of each opcode, and "sequence" the instructions. `info`
    has the `program`'s name, its `cost`, and whether the pass `changed` it.
Actions: Ten passes and "stop", which `env.action_space.names` lists. Every pass keeps the program's meaning.
Reward: The fall in cost. With `reward="relative"` it is divided by what the passes of
    `env.unwrapped.pipeline` gain on the same program, or by 1 if they gain less.
End: At "stop".
Picture: The instructions from left to right, up to 120, each under a block for each unit of its cost. Inputs
    and outputs are yellow, copies grey, sums green, products orange, divisions red, bit operations teal,
    loads blue and stores purple. An arc joins a result to each use.
Reference: CompilerGym's LLVM task (Cummins et al., 2022), with a graph after ProGraML (Cummins et al., 2021).
Differences: The language and the passes are this library's own, not LLVM's: one basic block of 32-bit
    integers, so the graph has no call edges. The cost is a table by opcode, not a count of instructions.
"""

import functools
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import MultiViewEnv, Outcome, View, innermost_state, random, spaces, static
from jaxenv.envs.compiler import _drawing, _generator, _passes, _text, _views
from jaxenv.envs.compiler._arrays import filled_in
from jaxenv.envs.compiler._language import (
    DEFINITIONS,
    MOST_INSTRUCTIONS,
    Instruction,
    Operand,
    Program,
    total_cost,
)
from jaxenv.validate import describe, require, require_between, require_within, require_zeros_from

_MOST_PROGRAMS = 10_000
_NAME = spaces.Text(_text.LONGEST_NAME)
_PIPELINE = (
    "forward-stores",
    "fold-constants",
    "propagate-copies",
    "common-subexpressions",
    "simplify",
    "propagate-copies",
    "factor",
    "reassociate",
    "simplify",
    "propagate-copies",
    "reduce-strength",
    "dead-code",
    "dead-stores",
    "dead-code",
)


class PassOrderingState(NamedTuple):
    """`read` and `regenerate` make one. Each array of instructions is zero from `length` on."""

    opcode: Array  # int32 (max_instructions,): numbered as in the manual's table
    left: Array  # int32 (max_instructions,): the first operand, a constant or an earlier instruction's place
    left_is_variable: Array  # bool (max_instructions,): it is the result of the instruction at that place
    right: Array  # int32 (max_instructions,): the second operand
    right_is_variable: Array  # bool (max_instructions,): likewise
    length: Array  # int32 (): the number of instructions
    name: spaces.TextValue  # the program's name, in up to 64 bytes
    pipeline_gain: Array  # int32 (): what divides a relative reward; 0 until the first step works it out


class PassOrdering(MultiViewEnv):
    """Apply passes to a program, one on each step."""

    _: KW_ONLY
    view: Any = static("graph")  # "graph", "counts" or "sequence", or several of them
    max_instructions: int = static(32, at_least=8, at_most=MOST_INSTRUCTIONS)  # the capacity
    programs: Any = static(None)  # a text or a Path, or up to 10,000, to draw from in place of the generator
    reward: str = static("raw", choices=("raw", "relative"))  # relative is to the pipeline's gain

    max_episode_steps = len(_PIPELINE)
    render_fps = 2
    action_space = spaces.NamedDiscrete(_passes.ACTIONS)

    def __post_init__(self) -> None:
        if self.programs is not None:  # stored as text, so that the environment outlives its files
            object.__setattr__(self, "programs", _as_texts(self.programs, self.max_instructions))

    @property
    def pipeline(self) -> tuple[str, ...]:
        """The names of the passes in the standard order, which just fits the default time limit."""
        return _PIPELINE

    @property
    def views(self) -> tuple[View, ...]:
        size = self.max_instructions
        return (
            View("graph", lambda state: _views.graph(_program(state)), _views.graph_space(size)),
            View("counts", lambda state: _views.counts(_program(state)), _views.counts_space(size)),
            View("sequence", lambda state: _views.sequence(_program(state)), _views.sequence_space(size)),
        )

    @property
    def info_space(self) -> spaces.Dict:
        dearest = self.max_instructions * max(known.cost for known in DEFINITIONS.values())
        cost, changed = spaces.Box(0, dearest, (), np.int32), spaces.Box(False, True, (), bool)
        return spaces.Dict(program=_NAME, cost=cost, changed=changed)

    def initial(self, key: Array) -> PassOrderingState:
        if self.programs is None:
            return _generated(_generator.draw_seed(key, self.max_instructions), self.max_instructions)
        chosen = random.randint(key, (), 0, len(self.programs))
        return jax.tree.map(
            lambda leaf: jnp.asarray(leaf)[chosen], _stack(self.programs, self.max_instructions)
        )

    def transition(
        self, key: Array, state: PassOrderingState, action: Array
    ) -> tuple[PassOrderingState, Outcome]:
        before, gain = _program(state), state.pipeline_gain
        after = _passes.apply(before, action)
        reward = (total_cost(before) - total_cost(after)).astype(jnp.float32)
        if self.reward == "relative":  # not in `initial`, which under auto-reset runs on every step
            gain = filled_in(gain, _pipeline_gain, before)
            reward /= gain.astype(jnp.float32)
        differs = jax.tree.reduce(jnp.logical_or, jax.tree.map(jnp.not_equal, before.code, after.code))
        info = {"changed": differs.any() | (before.length != after.length)}
        return _state(after, state.name, gain), Outcome(reward, action == _passes.STOP, info=info)

    def info(self, state: PassOrderingState) -> dict[str, Any]:
        return {"program": state.name, "cost": total_cost(_program(state))}

    def validate_state(self, state: PassOrderingState) -> None:
        require_within(state, length=(0, self.max_instructions), opcode=(0, len(DEFINITIONS) - 1))
        require_within(state, pipeline_gain=(0, np.inf))
        require_between("state.name.length", state.name.length, 0, _text.LONGEST_NAME)
        require_zeros_from(state, "length", "opcode")
        operands, has_result, _ = np.array(list(DEFINITIONS.values()))[state.opcode].T
        for position, side in enumerate(("left", "right")):
            number, is_variable = getattr(state, side), getattr(state, f"{side}_is_variable")
            is_blank = (number == 0) & ~is_variable
            require(
                is_blank | (position < operands),
                f"state.{side} must be 0 where the opcode takes no such operand",
            )
            users, sources = np.flatnonzero(is_variable), number[is_variable]
            is_earlier = np.all((sources >= 0) & (sources < users))
            require(
                is_earlier and has_result[sources].all(),
                f"a variable in state.{side} must be an earlier result",
            )

    def _fault_in(self, before: Any, action: Any, after: Any, outcome: Outcome) -> Any:
        if type(self) is PassOrdering:  # its views have room for any program, and are slow to build again
            return self._fault_in_action(before, action, outcome)
        return super()._fault_in(before, action, after, outcome)

    def render(self, state: PassOrderingState) -> Array:
        return _drawing.picture(_program(state))

    def read(self, text: Any) -> PassOrderingState:
        """The state, for `reset_to`, of a program in a str, in bytes, or in the file at a `Path`."""
        return _read(text, self.max_instructions)

    def write(self, state: Any) -> str:
        """The program of one state, wrapped or not, as text that `read` takes."""
        state = innermost_state(state)
        if not isinstance(state, PassOrderingState):
            raise TypeError(f"write takes a state of PassOrdering, got {describe(state)}")
        if np.ndim(state.length):
            raise ValueError(
                f"write takes one state, got a batch of shape {np.shape(state.length)}. Pick a lane with "
                "jax.tree.map(lambda leaf: leaf[lane], jaxenv.innermost_state(state))."
            )
        state = jax.tree.map(np.asarray, state)
        return _text.write(bytes(state.name.bytes[: state.name.length]).decode(), _program(state))

    def regenerate(self, name: str) -> PassOrderingState:
        """The first state, for `reset_to`, of the generated program that `info["program"]` named."""
        return _generated(_generator.seed_of(name, self.max_instructions), self.max_instructions)


def _program(state: PassOrderingState) -> Program:
    left, right = Operand(state.left, state.left_is_variable), Operand(state.right, state.right_is_variable)
    return Program(Instruction(state.opcode, left, right), state.length)


def _state(program: Program, name: spaces.TextValue, pipeline_gain: Any) -> PassOrderingState:
    opcode, left, right = program.code
    fields = opcode, left.number, left.is_variable, right.number, right.is_variable
    return PassOrderingState(*fields, program.length, name, pipeline_gain)


@functools.partial(jax.jit, static_argnums=1)
def _generated(seed: Array, capacity: int) -> PassOrderingState:
    return _state(_generator.generate(seed, capacity), _NAME.pad(_generator.name_of(seed)), jnp.int32(0))


@jax.jit
def _pipeline_gain(program: Program) -> Array:
    actions = np.array([_passes.ACTIONS.index(name) for name in _PIPELINE], np.int32)
    optimised, _ = jax.lax.scan(
        lambda before, action: (_passes.apply(before, action), None), program, actions
    )
    return jnp.maximum(total_cost(program) - total_cost(optimised), 1)


def _read(source: Any, capacity: int) -> PassOrderingState:
    """A state of NumPy arrays, which are constants even while tracing."""
    name, program = _text.read(source, capacity, "unnamed")
    return _state(program, _NAME._encode(name, "the program's name"), np.int32(0))


def _as_texts(programs: Any, capacity: int) -> tuple[str, ...]:
    """The programs as `write` prints them, each with its name."""
    is_several = isinstance(programs, tuple)
    if is_several and not 1 <= len(programs) <= _MOST_PROGRAMS:
        raise ValueError(
            f"PassOrdering.programs takes 1 to {_MOST_PROGRAMS:,} programs, got {len(programs):,}"
        )
    texts = []
    for number, source in enumerate(programs if is_several else [programs]):
        try:
            texts.append(_text.write(*_text.read(source, capacity, f"unnamed-{number}")))
        except (TypeError, ValueError) as error:
            raise type(error)(f"PassOrdering.programs{f'[{number}]' * is_several}: {error}") from None
    return tuple(texts)


@functools.lru_cache(maxsize=4)
def _stack(texts: tuple[str, ...], capacity: int) -> PassOrderingState:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *(_read(text, capacity) for text in texts))

"""No task's results hang on an accelerator's coarse matrix products, or on the order of its threads."""

import jax
import jax.numpy as jnp
import pytest

import jaxenv
from tests.support import TASKS, Clock, accelerator_forms, key, tasks_that_are, tiered

PRODUCTS = ("dot_general", "conv_general_dilated")
SCATTERS = ("scatter-add", "scatter-sub", "scatter-mul")
HIGHEST = (jax.lax.Precision.HIGHEST,) * 2


def is_inexact(equation):
    name, options = equation.primitive.name, equation.params
    if name not in PRODUCTS + SCATTERS or not jnp.issubdtype(equation.outvars[0].aval.dtype, jnp.inexact):
        return False
    return options["precision"] != HIGHEST if name in PRODUCTS else not options["unique_indices"]


def walk(jaxpr, callers_file=None):
    """Yields each equation, and the file that wrote it. Within a `jit` of JAX's own, that is the caller's."""
    for equation in jaxpr.eqns:
        frames = getattr(equation.source_info.traceback, "frames", ())
        file = next((frame.file_name for frame in frames if "/jax/" not in frame.file_name), callers_file)
        yield equation, file
        for option in jax.tree.leaves(list(equation.params.values())):
            if hasattr(inner := getattr(option, "jaxpr", option), "eqns"):
                yield from walk(inner, file)


def inexact_in(env):
    """The inexact operations in all that an accelerator would compute for it, each with its file."""
    task = env.unwrapped

    def everything(env):
        state, first = env.reset(key())
        state, timestep = env.step(key(), state, env.action_space.zeros())
        names = [view.name for view in getattr(task, "views", ())]
        views = names and task.with_params(view=names).observe(jaxenv.innermost_state(state))
        tables = task.tables() if hasattr(task, "tables") else None
        return first, timestep, env.render(state), views, tables and tables.transition_matrix()

    with accelerator_forms():
        jaxpr = jax.make_jaxpr(everything)(env).jaxpr
    return {(each.primitive.name, file) for each, file in walk(jaxpr) if is_inexact(each)}


ONLY_TRACED = tasks_that_are("only_traced")
IN_CI = [id for id in TASKS if id not in ONLY_TRACED[1:]]


@pytest.mark.parametrize("id", tiered(TASKS, quick=["MaxCut-v0", "Blackjack-v1"], slow=IN_CI))
def test_it_has_no_coarse_matrix_product_and_no_sum_in_an_unfixed_order(id):
    found = inexact_in(jaxenv.make(id))
    # MJX sums over a body's children and contacts by scatters of its own.
    assert [(name, file) for name, file in found if name in PRODUCTS or "/mujoco/mjx/" not in file] == []


def in_a_loop(function):
    return lambda x: jax.lax.fori_loop(0, 2, lambda _, x: jax.jit(function)(x), x)


@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (lambda x: jnp.eye(2) @ x, ["dot_general"]),
        (lambda x: jnp.convolve(x, x, "same"), ["conv_general_dilated"]),
        (in_a_loop(lambda x: x.at[jnp.array([0, 0])].add(x)), ["scatter-add"]),
        (lambda x: jax.lax.cond(x[0] > 0, abs, lambda x: x.at[jnp.array([0, 0])].mul(x), x), ["scatter-mul"]),
        (lambda x: jax.lax.platform_dependent(x, cpu=abs, default=lambda x: jnp.eye(2) @ x), ["dot_general"]),
        (lambda x: jnp.matmul(jnp.eye(2), x, precision="highest"), []),
        (lambda x: jnp.float32(jnp.bincount(jnp.int32(x), length=2)), []),
    ],
)
@pytest.mark.parametrize("method", ["initial", "transition", "render"])
def test_a_planted_fault_is_found(method, function, wanted):
    def planted(name, state):
        return state._replace(tag=function(state.tag)) if name == method else state

    class Planted(Clock):
        def initial(self, key):
            return planted("initial", super().initial(key))

        def transition(self, key, state, action):
            return super().transition(key, planted("transition", state), action)

        def render(self, state):
            return jnp.full((4, 4, 3), planted("render", state).tag[0], jnp.uint8)

    assert inexact_in(Planted()) == {(name, __file__) for name in wanted}

"""Every registered task compiles for an H100 within its family's budget, and lowers for a TPU."""

import jax
import pytest

import jaxenv
from jaxenv.agents import PPO
from jaxenv.envs import _FAMILIES
from jaxenv.run import _gpu
from tests.support import FAMILY_OF, key, tasks_that_are, tiered

LANES, PICTURES = 4096, 16
OTHER_SIZES = {"Go19x19-v0", "GardnerChess-v0"}
EXCEPTIONS = {id for family in _FAMILIES for id in getattr(family, "GPU_BUDGET_OF", ())}
IN_CI = [*tasks_that_are("typical"), *EXCEPTIONS - OTHER_SIZES]
# One for each kind of network and of picture. An update's other kernels are those of its steps.
SOME = ["CartPole-v1", "MinAtar/Freeway-v1", "TSP-v0", "TicTacToe-v0", "smax/2s3z-v0"]

each_id = pytest.mark.parametrize("id", tiered(list(FAMILY_OF), slow=IN_CI))
in_some = pytest.mark.parametrize("id", tiered(list(FAMILY_OF), slow=SOME))


def assert_within_budget(id, program, launches, record_property):
    family = next(family for family in _FAMILIES if id in family.IDS)
    kernels, waits = (family.GPU_BUDGET | getattr(family, "GPU_BUDGET_OF", {}).get(id, {}))[program]
    record_property(program, tuple(launches))  # for --junitxml, from which to set a budget
    assert 0 < launches.kernels <= kernels
    assert launches.waits <= waits
    assert launches.sparse_waits <= (2 if program == "update" else 1)  # one a step


def assert_lowers_for_a_tpu(function, *arguments):
    leaves, structure = jax.tree.flatten(arguments)
    flat = jax.jit(lambda leaves: jax.tree.leaves(function(*structure.unflatten(leaves))))
    # The export refuses a call of a library that a TPU lacks, such as LAPACK, and a callback.
    assert jax.export.export(flat, platforms=["tpu"])(leaves).platforms == ("tpu",)


@each_id
def test_a_step(id, record_property):
    env = jaxenv.make_vec(id, LANES)
    state, action = jax.eval_shape(lambda: (env.reset(key())[0], env.action_space.zeros()))
    assert_lowers_for_a_tpu(env.step, key(), state, action)
    assert_within_budget(id, "step", _gpu.step_launches(jaxenv.make(id), LANES), record_property)


@in_some
def test_a_picture(id, record_property):
    env = jaxenv.make_vec(id, PICTURES)
    state = jax.eval_shape(env.reset, key())[0]
    assert_lowers_for_a_tpu(env.render, state)
    assert_within_budget(id, "render", _gpu.compiled(env.render, state).in_all(), record_property)


@in_some
def test_an_update_of_ppo(id, record_property):
    env = jaxenv.make(id)
    has_rivals = env.agents.kind == "turn_based" and not env.unwrapped.shares_reward
    env = jaxenv.wrappers.AgainstOpponent(env) if has_rivals else env
    agent = PPO(env, num_envs=256, num_steps=2, num_epochs=1, num_minibatches=1)
    state = jax.eval_shape(agent.init, key())
    assert_lowers_for_a_tpu(agent.update, state)
    assert_within_budget(id, "update", _gpu.compiled(agent.update, state).in_all(), record_property)

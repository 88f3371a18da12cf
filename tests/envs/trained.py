"""PPO's policies for the MuJoCo and DM Control tasks. Each is trained once for all tests."""

import functools

import jaxenv
from benchmarks.locomotion import TASKS, on_the_host
from jaxenv.agents import PPO
from tests.support import key, tasks_that_are


@functools.cache
def trained(id):
    """The agent and its state. Only the tasks with a target score get the whole of their training."""
    is_costly = "humanoid" in id.lower() or id in tasks_that_are("on_mjx")
    env, settings = jaxenv.make(id), {} if id in TASKS else {"total_steps": 100_000 if is_costly else 500_000}
    agent = (PPO.tuned if PPO.presets.keys() & jaxenv.lineage(env) else PPO)(env, **settings)
    return agent, agent.train(key())[0]


@functools.cache
def trained_policy(id):
    return on_the_host(*trained(id))

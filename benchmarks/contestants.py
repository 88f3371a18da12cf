"""Each library's batched, auto-resetting environment, used as its own examples use it."""

from typing import Any

import jax

import jaxenv
from benchmarks.timing import Contestant, cores


def ours(task: str, lanes: int, **params: Any) -> Contestant:
    env = jaxenv.make_vec(task, lanes, **params)

    def reset(key):
        state, timestep = env.reset(key)
        return state, timestep.obs

    def step(key, state, action):
        state, timestep = env.step(key, state, action)
        return state, timestep.obs, timestep.reward

    return Contestant(reset, step)


def from_gymnax(env: Any, params: Any, lanes: int) -> Contestant:
    def reset(key):
        obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, lanes), params)
        return state, obs

    def step(key, state, action):
        keys = jax.random.split(key, lanes)
        obs, state, reward, *_ = jax.vmap(env.step, (0, 0, 0, None))(keys, state, action, params)
        return state, obs, reward

    return Contestant(reset, step)


def from_pgx(env: Any, lanes: int) -> Contestant:
    from pgx.experimental import auto_reset

    def reset(key):
        state = jax.vmap(env.init)(jax.random.split(key, lanes))
        return state, state.observation

    def step(key, state, action):
        state = jax.vmap(auto_reset(env.step, env.init))(state, action, jax.random.split(key, lanes))
        return state, state.observation, state.rewards

    return Contestant(reset, step)


def from_jumanji(env: Any, lanes: int) -> Contestant:
    from jumanji.wrappers import AutoResetWrapper, VmapWrapper

    # Its VmapAutoResetWrapper is the same pair of wrappers under another name.
    env = VmapWrapper(AutoResetWrapper(env))

    def reset(key):
        state, timestep = env.reset(jax.random.split(key, lanes))
        return state, timestep.observation

    def step(key, state, action):  # its states hold their own keys
        state, timestep = env.step(state, action)
        return state, timestep.observation, timestep.reward

    return Contestant(reset, step)


def envpools_batch(task: str, lanes: int) -> Any:
    """With a thread for each core that this process may use."""
    import envpool

    return envpool.make_gymnasium(task, num_envs=lanes, num_threads=cores())


def draw_actions(task: str, lanes: int, total_steps: int) -> jax.Array:
    steps = max(1, min(total_steps // lanes, 20_000))
    return jax.jit(jaxenv.make(task).action_space.expand((steps, lanes)).sample)(jax.random.key(2))

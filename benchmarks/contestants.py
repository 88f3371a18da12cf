"""Each library's batched, auto-resetting environment, used as its own examples use it."""

import importlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from benchmarks.timing import Contestant, cores


def ours(task: str, lanes: int, **params: Any) -> Contestant:
    env = jaxenv.make_vec(task, lanes, **params)

    def shown(state, obs):
        if not env.unwrapped.shares_reward:
            return obs
        # As JaxMARL's Hanabi does, it shows every seat its view. Only the mover has legal moves.
        seats, inner = np.arange(len(env.agents.names)), jaxenv.innermost_state(state)
        views = [jax.vmap(env.unwrapped.observe_as, (0, None))(inner, seat) for seat in seats]
        return obs | {"observation": views}

    def reset(key):
        state, timestep = env.reset(key)
        return state, shown(state, timestep.obs)

    def step(key, state, action):
        state, timestep = env.step(key, state, action)
        return state, shown(state, timestep.obs), timestep.reward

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


def from_xminigrid(id: str, lanes: int) -> Contestant:
    import xminigrid
    from xminigrid.wrappers import GymAutoResetWrapper

    env, params = xminigrid.make(id)
    env = GymAutoResetWrapper(env)

    def reset(key):
        timestep = jax.vmap(env.reset, (None, 0))(params, jax.random.split(key, lanes))
        return timestep, timestep.observation

    def step(key, timestep, action):  # its states hold their own keys, and it has no action 6, "done"
        timestep = jax.vmap(env.step, (None, 0, 0))(params, timestep, action.clip(max=5))
        return timestep, timestep.observation, timestep.reward

    return Contestant(reset, step)


def from_jaxmarl(name: str, lanes: int) -> Contestant:
    """SMAX's map follows a slash in `name`. Its global state is left out, since ours is not asked for."""
    import jaxmarl
    from jaxmarl.environments.smax import map_name_to_scenario

    name, _, map_name = name.partition("/")
    env = jaxmarl.make(name, **{"scenario": map_name_to_scenario(map_name)} if map_name else {})
    masks_of = env.get_avail_actions if map_name else getattr(env, "get_legal_moves", None)

    def shown(state, obs):
        obs = {agent: obs[agent] for agent in env.agents}
        if masks_of is None:
            return obs
        masks = jax.vmap(masks_of)(state)
        return obs | {"action_mask": jnp.stack([masks[agent] != 0 for agent in env.agents], 1)}

    def reset(key):
        obs, state = jax.vmap(env.reset)(jax.random.split(key, lanes))
        return state, shown(state, obs)

    def step(key, state, action):
        by_agent = {agent: action[:, index] for index, agent in enumerate(env.agents)}
        obs, state, reward, *_ = jax.vmap(env.step)(jax.random.split(key, lanes), state, by_agent)
        return state, shown(state, obs), summed([reward[agent] for agent in env.agents])

    return Contestant(reset, step)


def from_craftax(id: str, lanes: int) -> Contestant:
    """With the optimistic resets of its baselines: a sixteenth as many new worlds as lanes, on every step."""
    from craftax.craftax_env import make_craftax_env_from_name

    env, worlds = make_craftax_env_from_name(id, auto_reset=False), max(lanes // 16, 1)

    def reset(key, count=lanes):
        return jax.vmap(env.reset)(jax.random.split(key, count))[::-1]

    def step(key, state, action):
        step_key, reset_key = jax.random.split(key)
        obs, state, reward, done, _ = jax.vmap(env.step)(jax.random.split(step_key, lanes), state, action)
        world = done.cumsum() % worlds
        fresh = jax.tree.map(lambda leaf: leaf[world], reset(reset_key, worlds))
        return *jaxenv.ops.select(done, fresh, (state, obs)), reward

    return Contestant(reset, step)


def summed(rewards) -> jax.Array:
    return sum(leaf.reshape(len(leaf), -1).sum(1) for leaf in jax.tree.leaves(rewards))


def of_peer(package: str, id: str, lanes: int) -> Contestant:
    if package == "gymnax":
        return from_gymnax(*importlib.import_module(package).make(id), lanes)
    if package in ("pgx", "jumanji"):
        wrap = from_pgx if package == "pgx" else from_jumanji
        return wrap(importlib.import_module(package).make(id), lanes)
    return {"xminigrid": from_xminigrid, "jaxmarl": from_jaxmarl, "craftax": from_craftax}[package](id, lanes)


def mask_in(state: Any, obs: Any) -> jax.Array | None:
    """The legal actions, wherever a library keeps them. pgx's MinAtar has a mask that allows all."""
    if isinstance(obs, dict):
        return obs.get("action_mask")
    if type(state).__module__.startswith("pgx.minatar"):
        return None
    return getattr(state, "legal_action_mask", getattr(obs, "action_mask", None))


def envpools_batch(task: str, lanes: int) -> Any:
    """With a thread for each core that this process may use."""
    import envpool

    return envpool.make_gymnasium(task, num_envs=lanes, num_threads=cores())


def draw_actions(task: str, lanes: int, total_steps: int) -> jax.Array:
    steps = max(1, min(total_steps // lanes, 20_000))
    return jax.jit(jaxenv.make(task).action_space.expand((steps, lanes)).sample)(jax.random.key(2))

"""Makes the pictures in this folder: `python -m docs.pictures.make`."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from docs.pictures import (
    scenes_arcade,
    scenes_box2d,
    scenes_bsuite,
    scenes_classic_control,
    scenes_combinatorial,
    scenes_compiler,
    scenes_craftax,
    scenes_crowds,
    scenes_dm_control,
    scenes_games,
    scenes_minatar,
    scenes_minigrid,
    scenes_mpe,
    scenes_mujoco,
    scenes_toy_text,
)
from jaxenv import render

HERE = Path(__file__).parent


def episode(env, policy, seed, steps, pause):
    """The states of one episode, with the last one held for `pause` more frames."""
    key, step = jax.random.key(seed), jax.jit(env.step)
    state, timestep = env.reset(key)
    states = [state]
    while len(states) <= steps and not timestep.done:
        state, timestep = step(
            jax.random.fold_in(key, len(states)), state, policy(timestep.obs, len(states) - 1)
        )
        states.append(state)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states, *[state] * pause)


def returns_by_cross_entropy(key, rounds, population):
    """The mean return in each round of a search for a linear CartPole policy."""
    env = jaxenv.make("CartPole-v1")

    def score(weights, key):
        return jaxenv.evaluate(env, lambda key, obs: jnp.int32(obs @ weights > 0), key, 1).returns[0]

    def improve(belief, key):
        tried = belief[0] + belief[1] * jax.random.normal(key, (population, 4))
        scores = jax.vmap(score)(tried, jax.random.split(key, population))
        best = tried[jnp.argsort(scores)[population // 2 :]]
        return (best.mean(0), best.std(0) + 0.02), scores.mean()

    return jax.lax.scan(improve, (jnp.zeros(4), jnp.ones(4)), jax.random.split(key, rounds))[1]


def main():
    families = (
        scenes_classic_control,
        scenes_toy_text,
        scenes_minatar,
        scenes_box2d,
        scenes_bsuite,
        scenes_compiler,
        scenes_combinatorial,
        scenes_minigrid,
        scenes_games,
        scenes_arcade,
        scenes_mpe,
        scenes_crowds,
        scenes_mujoco,
        scenes_dm_control,
        scenes_craftax,
    )
    for name, env, policy, seed, steps, pause in (scene for family in families for scene in family.scenes()):
        states = episode(env, policy, seed, steps, pause)
        if name == "cartpole":  # one sweep, once the swing has settled, so that the loop closes
            states = jax.tree.map(lambda leaf: leaf[200:500], states)
        if name in ("hopper", "walker2d"):  # 125 steps a second are more than a GIF plays
            states = jax.tree.map(lambda leaf: leaf[::3], states)
        if name.startswith(("humanoid", "dm-control")) and env.unwrapped.render_fps > 50:
            states = jax.tree.map(lambda leaf: leaf[::2], states)
        print(name, render.gif(env, states, HERE / f"{name}.gif"))

    batch = jaxenv.make_vec("Pendulum-v1", 8)
    policy = lambda key, obs: jax.vmap(scenes_classic_control.swing_up, (0, None))(obs, 0)  # noqa: E731
    states = jaxenv.rollout(batch, policy, jax.random.key(1), 90, keep_states=True).trajectory.states
    print("batch", render.gif(batch, states, HERE / "batch.gif", columns=4))

    keys, search = jax.random.split(jax.random.key(0), 8), jax.vmap(returns_by_cross_entropy, (0, None, None))
    returns = {f"{size} policies a round": search(keys, 20, size) for size in (64, 8)}
    title = "CartPole-v1 by the cross-entropy method"
    print("curve", render.curve(np.arange(20), returns, HERE / "curve.svg", title=title, xlabel="Rounds"))


if __name__ == "__main__":
    main()

"""The episodes that `make.py` draws for MiniGrid."""

import jax
import numpy as np

import jaxenv

# By picture, the id and the seed.
SCENES = {
    "empty": ("Empty-6x6", 0),
    "four-rooms": ("FourRooms", 1),
    "door-key": ("DoorKey-8x8", 0),
    "lava-gap": ("LavaGapS7", 0),
    "crossing": ("LavaCrossingS9N3", 0),
    "dynamic-obstacles": ("Dynamic-Obstacles-8x8", 0),
    "dist-shift": ("DistShift1", 0),
    "unlock": ("Unlock", 0),
    "unlock-pickup": ("UnlockPickup", 0),
    "key-corridor": ("KeyCorridorS4R3", 0),
    "go-to-door": ("GoToDoor-8x8", 0),
    "fetch": ("Fetch-8x8-N3", 2),
    "memory": ("MemoryS9", 2),
    "maze": ("Maze", 3),
    "text-map": ("TextMap", 0),
}
WIDEST = 8192  # the most states that the search keeps at one depth


def shortest_solution(env, seed):
    """Searches breadth first, with the keys that `episode` in make.py steps with."""
    key, count = jax.random.key(seed), env.action_space.n
    step = jax.jit(jax.vmap(env.transition, (None, 0, 0)))
    states = jax.tree.map(lambda leaf: np.asarray(leaf)[None], env.initial(key))
    ways, known = [()], set()
    while ways:
        parents, actions = np.divmod(np.arange(WIDEST * count) % (len(ways) * count), count)
        states = jax.tree.map(lambda leaf, parents=parents: leaf[parents], states)
        states, outcome = jax.device_get(step(jax.random.fold_in(key, len(ways[0]) + 1), states, actions))
        kept = []
        for i in range(len(ways) * count):
            if outcome.reward[i] > 0:
                return *ways[parents[i]], actions[i]
            situation = states.x[i], states.y[i], states.direction[i], states.things[i].tobytes()
            if not outcome.terminated[i] and situation not in known and len(kept) < WIDEST:
                known.add(situation)
                kept.append(i)
        ways = [(*ways[parents[i]], actions[i]) for i in kept]
        states = jax.tree.map(lambda leaf, kept=kept: leaf[kept], states)
    raise ValueError(f"no solution of {env} from seed {seed}")


def scene(picture, name, seed):
    env = jaxenv.make(f"MiniGrid-{name}-v0")
    actions = shortest_solution(env.unwrapped, seed)
    return picture, env, lambda obs, step: actions[step], seed, len(actions), 4


def scenes():
    return [scene(picture, *choice) for picture, choice in SCENES.items()]

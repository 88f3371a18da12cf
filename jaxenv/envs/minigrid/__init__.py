"""MiniGrid (Chevalier-Boisvert et al., 2023): grid worlds that the agent sees from where it stands.

The observation is a dict of `image`, `direction` and `mission`. The actions are turn left 0, turn right 1,
forward 2, pick up 3, drop 4, toggle 5 and done 6; any other is a [fault](../guide/faults.md). Success earns
`1 - 0.9 * steps / max_steps`, and an episode is truncated after `max_steps`.
[MiniGrid](../families/minigrid.md) explains the image, the other views and text maps.

In the pictures the red arrow is the agent, a dot on it is what it carries, and the cells that it sees are
lighter.
"""

from jaxenv.envs.minigrid._ids import MINIGRID

IDS = {id: path for id, (path, _) in MINIGRID.items()}
PRESETS = {id: params for id, (_, params) in MINIGRID.items()}
TRAITS = {
    "typical": ["MiniGrid-DoorKey-5x5-v0"],
    "without_floats": list(IDS),
    "only_a_layout": [id for id in IDS if not any(name in id for name in ("DoorKey", "Dynamic", "Maze"))],
}
GPU_BUDGET = {"step": (105, 0), "render": (9, 0), "update": (600, 0)}

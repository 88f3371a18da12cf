"""MiniGrid's ids, each with its class and the parameters that it stands for."""

from typing import Any

_RANDOM_START = {"agent_start_pos": None}

# By class, its ids' names. The first is the one that most of the conformance tests use.
_NAMES: dict[str, dict[str, dict[str, Any]]] = {
    "empty:Empty": {
        **{f"Empty-{n}x{n}": {"size": n} for n in (5, 6, 8, 16)},
        **{f"Empty-Random-{n}x{n}": {"size": n, **_RANDOM_START} for n in (5, 6)},
    },
    "four_rooms:FourRooms": {"FourRooms": {}},
    "door_key:DoorKey": {f"DoorKey-{n}x{n}": {"size": n} for n in (5, 6, 8, 16)},
    "lava_gap:LavaGap": {f"LavaGapS{n}": {"size": n} for n in (5, 6, 7)},
    "crossing:Crossing": {
        f"{name}CrossingS{n}N{rivers}": {"size": n, "num_crossings": rivers, "obstacle_type": obstacle}
        for name, obstacle in (("Lava", "lava"), ("Simple", "wall"))
        for n, rivers in ((9, 1), (9, 2), (9, 3), (11, 5))
    },
    "dynamic_obstacles:DynamicObstacles": {
        **{f"Dynamic-Obstacles-{n}x{n}": {"size": n, "n_obstacles": n // 2} for n in (5, 6, 8, 16)},
        **{
            f"Dynamic-Obstacles-Random-{n}x{n}": {"size": n, "n_obstacles": n // 2, **_RANDOM_START}
            for n in (5, 6)
        },
    },
    "dist_shift:DistShift": {"DistShift1": {"strip2_row": 2}, "DistShift2": {"strip2_row": 5}},
    "unlock:Unlock": {"Unlock": {}},
    "unlock_pickup:UnlockPickup": {"UnlockPickup": {}},
    "key_corridor:KeyCorridor": {
        f"KeyCorridorS{n}R{rows}": {"room_size": n, "num_rows": rows}
        for n, rows in ((3, 1), (3, 2), (3, 3), (4, 3), (5, 3), (6, 3))
    },
    "go_to_door:GoToDoor": {f"GoToDoor-{n}x{n}": {"size": n} for n in (5, 6, 8)},
    "fetch:Fetch": {f"Fetch-{n}x{n}-N{k}": {"size": n, "numObjs": k} for n, k in ((5, 2), (6, 2), (8, 3))},
    "memory:Memory": {
        **{f"MemoryS{n}": {"size": n} for n in (7, 9, 11, 13)},
        **{f"MemoryS{n}Random": {"size": n, "random_length": True} for n in (13, 17)},
    },
    "maze:Maze": {"Maze": {}},
    "text_map:TextMap": {"TextMap": {}},
}

MINIGRID: dict[str, tuple[str, dict[str, Any]]] = {
    f"MiniGrid-{name}-v0": (path, params) for path, names in _NAMES.items() for name, params in names.items()
}

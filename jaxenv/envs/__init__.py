"""The built-in environments, in a folder for each family. Their modules are imported by `make`.

A family's `__init__.py` lists its ids as `IDS = {id: "module:Class"}`. Where a class has many ids, `PRESETS`
has the parameters that each stands for. Where they are too many to list, `parse` reads the rest, which are of
the first id's class, and `PATTERN` shows them in an error.

`TRAITS = {trait: ids}` tells the shared tests where to spend less:

- `typical`: stands for its family in the costly checks. Without it, the first id does.
- `without_floats`: its state has no floats, whose bits could differ from one program to another.
- `only_a_layout`: the typical task's code steps, observes and draws it.
- `slow_to_compile`: each program takes many seconds.
- `only_traced`: the shared tests compile nothing of it, and its family's do the rest.
- `on_mjx`: MJX steps it, which does not pass the checks of `shard_map`.

`GPU_BUDGET` has the most (kernels, waits) of a task's `step`, `render` and learner's `update` on a GPU, and
`GPU_BUDGET_OF` the exceptions by id.
"""

import importlib

_FAMILIES = [
    importlib.import_module(f"{__name__}.{name}")
    for name in (
        "classic_control",
        "toy_text",
        "minatar",
        "bsuite",
        "compiler",
        "combinatorial",
        "minigrid",
        "games",
        "arcade",
        "mpe",
        "smax",
        "overcooked",
        "hanabi",
        "rware",
        "foraging",
        "box2d",
        "mujoco",
        "dm_control",
        "craftax",
    )
]
_BUILT_IN = {id: f"{family.__name__}.{path}" for family in _FAMILIES for id, path in family.IDS.items()}
_PRESETS = {id: params for family in _FAMILIES for id, params in getattr(family, "PRESETS", {}).items()}
_BY_PATTERN = {next(iter(family.IDS)): family for family in _FAMILIES if hasattr(family, "parse")}

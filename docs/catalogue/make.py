"""Writes the pages in this folder from the registry: `python -m docs.catalogue.make`.

The words come from the source: a family's docstring, the labelled fields of an environment's module
docstring, and the comment at the end of the line of each parameter and state field.
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import jax

import jaxenv
from jaxenv.cli._output import plain
from jaxenv.core._params import Rule, rule_of
from jaxenv.envs import _BUILT_IN, _PRESETS

HERE = Path(__file__).parent
TITLES = {
    "classic_control": "Classic control",
    "toy_text": "Toy text",
    "minatar": "MinAtar",
    "compiler": "Compiler",
    "combinatorial": "Combinatorial",
    "minigrid": "MiniGrid",
    "games": "Games",
    "arcade": "Arcade",
    "mpe": "Particles (MPE)",
    "smax": "SMAX",
    "overcooked": "Overcooked",
    "hanabi": "Hanabi",
    "rware": "Warehouse (RWARE)",
    "foraging": "Foraging (LBF)",
    "box2d": "Box2D",
    "mujoco": "MuJoCo",
    "dm_control": "DM Control",
    "craftax": "Craftax",
}
FIELDS = ("Observation", "Actions", "Reward", "End", "Picture", "Reference", "Differences")
NOTICE = "<!-- Written by make.py from the environments' source. Edit that, and run it again. -->"


def pages() -> dict[str, str]:
    """Each page's text, by its file's name."""
    families: dict[str, dict[str, list[str]]] = {}
    for id, factory in _BUILT_IN.items():
        module = factory.partition(":")[0]
        families.setdefault(module.rpartition(".")[0], {}).setdefault(module, []).append(id)
    texts, index = {}, ["| Ids | Family | Task |", "|---|---|---|"]
    for family, modules in families.items():
        title, page = TITLES.get(last(family), last(family)), f"{dashed(family)}.md"
        sections = [section(module, ids) for module, ids in modules.items()]
        texts[page] = document(title, inspect.getdoc(importlib.import_module(family)), *sections)
        for module, ids in modules.items():
            links = ", ".join(f"[`{id}`]({page}#{name_of(ids[0]).lower()})" for id in ids)
            index.append(row(links, title, described(module)[0].partition(". ")[0].rstrip(".")))
    return texts | {"README.md": document("Catalogue", "\n".join(index))}


def section(module: str, ids: list[str]) -> str:
    summary, fields = described(module)
    envs = [jaxenv.make(id) for id in ids]
    spaces = [
        row(f"`{id}`", f"`{env.observation_space}`", f"`{env.action_space}`", env.max_episode_steps or "none")
        for id, env in zip(ids, envs, strict=True)
    ]
    parts = [
        f"## {name_of(ids[0])}",
        f"![{name_of(ids[0])}](../pictures/{picture_of(module)}.gif)",
        summary,
        "\n".join(["| Id | Observation space | Action space | Time limit |", "|---|---|---|--:|", *spaces]),
        "\n".join(f"- **{name}:** {text}" for name, text in fields.items()),
        parameters(ids, [env.unwrapped for env in envs]),
        state_fields(envs[0].unwrapped),
    ]
    return "\n\n".join(parts)


def described(module: str) -> tuple[str, dict[str, str]]:
    """A module's summary, and its labelled fields."""
    text = importlib.import_module(module).__doc__
    summary, *rest = (" ".join(part.split()) for part in re.split(rf"\n({'|'.join(FIELDS)}): ", text))
    if tuple(rest[::2]) != FIELDS:
        raise ValueError(f"the docstring of {module} must have the fields {', '.join(FIELDS)}, in that order")
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def parameters(ids: list[str], envs: list[jaxenv.Env]) -> str:
    rows = ["| Parameter | Default | Values | Meaning |", "|---|---|---|---|"]
    for field in dataclasses.fields(envs[0]):
        by_value: dict[str, list[str]] = {}
        for id, env in zip(ids, envs, strict=True):
            short = (
                re.sub(r"^(MiniGrid|dm_control/\w+|rware|Foraging)-|^\w+/|-v\d$", "", id)
                if id in _PRESETS
                else id
            )
            by_value.setdefault(f"`{shown(getattr(env, field.name))}`", []).append(short)
        by_id = "; ".join(f"{value} in {', '.join(names)}" for value, names in by_value.items())
        default = by_id if len(by_value) > 1 else next(iter(by_value))
        if all(value == f"`{names[0]!r}`" for value, names in by_value.items()):
            default = "as in the id"
        rows.append(
            row(f"`{field.name}`", default, allowed(rule_of(field)), comment(type(envs[0]), field.name))
        )
    return "\n".join(rows)


def state_fields(env: jaxenv.Env) -> str:
    kind = type(jax.eval_shape(env.initial, jax.random.key(0)))
    rows = [row(f"`{name}`", comment(kind, name)) for name in kind._fields]
    heading = f"State, for `reset_to`: `{kind.__name__}`."
    if not kind.__doc__.startswith(f"{kind.__name__}("):  # which is what a NamedTuple has for want of one
        heading += " " + " ".join(kind.__doc__.split())
    return "\n".join([heading, "", "| Field | Holds |", "|---|---|", *rows])


def allowed(rule: Rule) -> str:
    limits = {"above": rule.above, "at least": rule.at_least, "at most": rule.at_most}
    words = [f"{name} {limit:,}" for name, limit in limits.items() if limit is not None]
    words += [" or ".join(f"`{choice!r}`" for choice in rule.choices)] if rule.choices else []
    return ", ".join(["static" if rule.is_static else "traced", *words])


def comment(owner: type, name: str) -> str:
    for kind in (kind for kind in owner.__mro__ if kind.__module__.startswith("jaxenv")):
        if found := re.search(rf"^    {name}: .*?  # ([^#\n]*)", inspect.getsource(kind), re.MULTILINE):
            return found[1].strip()
    raise ValueError(f"{owner.__name__}.{name} needs a comment at the end of its line")


def shown(value: object) -> str:
    return repr(plain(value))


def name_of(id: str) -> str:
    if id in _PRESETS:  # one of many ids of a class
        return _BUILT_IN[id].rpartition(":")[2]
    return id.rpartition("/")[2].rpartition("-v")[0]


def last(module: str) -> str:
    return module.rpartition(".")[2]


def dashed(module: str) -> str:
    return last(module).replace("_", "-")


def picture_of(module: str) -> str:
    family = module.rpartition(".")[0]  # in these two, a module's name alone would say too little
    return f"{dashed(family)}-" * (last(family) in ("dm_control", "craftax")) + dashed(module)


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def document(title: str, *parts: str) -> str:
    return "\n\n".join([NOTICE, f"# {title}", *parts]) + "\n"


if __name__ == "__main__":
    for name, text in pages().items():
        (HERE / name).write_text(text, encoding="utf-8")

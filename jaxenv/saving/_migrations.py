"""What older files hold in another form, rewritten as nodes of today's."""

from typing import Any

import numpy as np

from jaxenv.run.rollout import Trajectory
from jaxenv.saving import _manifest
from jaxenv.saving._archive import Archive
from jaxenv.saving._manifest import Node

COMPUTED: Any = object()  # a node's key for an array that is not in the file. No manifest can hold it
_NOTHING = {"kind": "value", "value": None}
_OLD_GO = ("mover", "waiter", "moves", "borders", "seen", "move_count", "passed", "player", "over")


def migrated(archive: Archive, node: Node, like: Any) -> Node:
    if not _manifest.is_container(node):
        return node
    wanted = container.children if (container := _manifest.as_container(like)) else {}
    parts = {at: migrated(archive, x, wanted.get(at)) for at, x in _manifest.children(node).items()}

    def is_old(name: str, fields: tuple[str, ...], gained: str) -> bool:
        has_fields = node["kind"] == "namedtuple" and tuple(parts) == fields
        return has_fields and (node["name"] == name if like is None else gained in wanted)

    if is_old("Trajectory", Trajectory._fields[:-1], "states"):
        parts = _with_states_as_a_field(parts, None if like is None else wanted)
    elif is_old("GoState", _OLD_GO, "chains"):
        parts = _with_named_chains(archive, parts)
    else:
        return node | {"children": list(parts.values())}
    return node | {"keys": list(parts), "children": list(parts.values())}


def _with_states_as_a_field(parts: dict[str, Node], wanted: dict[str, Any] | None) -> dict[str, Node]:
    """A trajectory's states were in its `info`."""
    parts = parts | {"states": _NOTHING}
    info = _manifest.children(parts["info"]) if parts["info"]["kind"] == "dict" else {}
    # Where `like` keeps no states, the entry is the task's own.
    if "states" in info and (wanted is None or wanted["states"] is not None):
        parts["states"] = info.pop("states")
        rest = {"kind": "dict", "keys": list(info), "children": list(info.values())}
        parts["info"] = rest if info or (wanted or {}).get("info") is not None else _NOTHING
    return parts


def _with_named_chains(archive: Archive, parts: dict[str, Node]) -> dict[str, Node]:
    """Go's `borders` followed from the stones, and so do its `chains`."""
    from jaxenv.envs.games import _chains

    def words_of(side: str) -> Any:
        nodes = _manifest.array_nodes(parts[side])
        return np.stack([archive.array(each["entry"], each["dtype"], each["shape"]) for each in nodes], -1)

    try:
        chains = _chains.named_in_batch(
            round((parts["seen"]["shape"][-1] / 2) ** 0.5), *map(words_of, _OLD_GO[:2])
        )
    except (LookupError, TypeError, ValueError) as error:
        raise archive.damaged(f"a state of Go in it is malformed ({error})") from None
    node: Any = parts["borders"] | {"shape": list(chains.shape), COMPUTED: chains}
    renamed = {"chains" if name == "borders" else name: part for name, part in parts.items()}
    return renamed | {"chains": node, "history": _NOTHING}

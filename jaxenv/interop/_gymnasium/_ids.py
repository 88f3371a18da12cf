"""Our ids in Gymnasium's registry, without importing Gymnasium.

`gymnasium.make("jaxenv:...")` imports jaxenv, which does nothing if that was done before. So the ids are
entered at once if Gymnasium is there, and otherwise when something else imports it.
"""

import re
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def publish_when_imported(list_ids: Callable[[], Iterable[str]]) -> None:
    if "gymnasium" in sys.modules:
        publish(list_ids())
    else:
        sys.meta_path.insert(0, _AfterGymnasium(list_ids))


def publish(ids: Iterable[str]) -> None:
    """Enters `ids`, if a Gymnasium that is recent enough has been imported."""
    gymnasium: Any = sys.modules.get("gymnasium")
    if not hasattr(getattr(gymnasium, "vector", None), "AutoresetMode"):
        return
    for id in ids:
        name = "jaxenv/" + re.sub(r"[^\w.-]", ".", id)  # Gymnasium allows one slash, after the namespace
        # Not by `gymnasium.register`, which refuses some pairs of our ids, and may add another namespace.
        gymnasium.registry[name] = gymnasium.envs.registration.EnvSpec(
            name,
            entry_point="jaxenv.interop._outbound:_for_gymnasium_make",
            vector_entry_point="jaxenv.interop:to_gymnasium_vector",
            kwargs={"id_or_env": id},
        )


class _AfterGymnasium:
    """An import hook that ignores every other module, and leaves finding Gymnasium to the usual finders."""

    def __init__(self, list_ids: Callable[[], Iterable[str]]) -> None:
        self._list_ids = list_ids

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)) is not None:
                spec.loader = spec.loader and _Loader(spec.loader, self._list_ids)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for Gymnasium's own loader until the module is run."""

    def __init__(self, loader: Any, list_ids: Callable[[], Iterable[str]]) -> None:
        self._loader, self._list_ids = loader, list_ids

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        publish(self._list_ids())

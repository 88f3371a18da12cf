"""Finding an MJCF file, and having MuJoCo compile it."""

import hashlib
import importlib.util
import os
import tempfile
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from jaxenv._util._extras import require
from jaxenv._util._messages import describe

_LAST_XML = threading.Lock()  # MuJoCo keeps one for the whole process
_DM_CONTROL = "dm_control:"


class ModelFile(str):
    """A file's name, with the model that it held when it was read.

    It equals another only if their models are the same, so JAX never reuses a program for an edited file.
    """

    compiled: Any  # mujoco.MjModel
    xml: str  # as MuJoCo writes it
    _digest: bytes

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and getattr(other, "_digest", self._digest) == self._digest

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (str(self),)

    def __deepcopy__(self, memo: Any) -> "ModelFile":
        return self


def load(file: Any) -> ModelFile:
    """The model in a file, or an error that says why no task can be made of it."""
    if isinstance(file, ModelFile):
        return file
    return read(file)


def read(file: Any, edit: Callable[[Any], None] | None = None) -> ModelFile:
    """As `load`, but always from the disk. `edit` may change the `MjSpec` before it is compiled."""
    name, path = _locate(file)
    mujoco = require("mujoco", "mujoco")
    model = ModelFile(name)
    model.compiled, model.xml = _compile(name, path, edit)
    # The compiled model also holds what came from included files and assets.
    contents = np.zeros(mujoco.mj_sizeModel(model.compiled), np.uint8)
    mujoco.mj_saveModel(model.compiled, None, contents)
    model._digest = hashlib.sha256(contents.data).digest()
    if not model.compiled.nu:
        raise ValueError(f"{name} has no actuators, so a task on it would have no actions")
    if not (timestep := model.compiled.opt.timestep) > 0:
        raise ValueError(f"{name} has a timestep of {timestep}, which must be above 0")
    return model


def _compile(name: str, path: Path, edit: Callable[[Any], None] | None) -> tuple[Any, str]:
    """The `MjModel`, and the XML that MuJoCo writes for it."""
    mujoco = require("mujoco", "mujoco")
    # Without a handler, MuJoCo writes its warnings to a file in the working directory.
    handler, remarks = mujoco.get_mju_user_warning(), list[str]()
    mujoco.set_mju_user_warning(remarks.append)
    try:
        if edit:
            edit(spec := mujoco.MjSpec.from_file(str(path)))
            compiled, xml = spec.compile(), spec.to_xml()
        else:  # an `MjSpec` reads only files named *.xml
            with _LAST_XML, tempfile.TemporaryDirectory() as folder:
                compiled, written = mujoco.MjModel.from_xml_path(str(path)), Path(folder, "model.xml")
                mujoco.mj_saveLastXML(str(written), compiled)
                xml = written.read_text("utf-8", "replace")
    except ValueError as error:
        raise ValueError(f"{name} is not a valid MJCF model: {' '.join(str(error).split())}") from None
    finally:
        mujoco.set_mju_user_warning(handler)
    if remarks and name == str(path):  # a user cannot mend another package's files
        warnings.warn(f"{name}: {'; '.join(remarks)}", stacklevel=2)
    return compiled, xml


def _locate(file: Any) -> tuple[str, Path]:
    """A name for the file that is good in any working directory, and its path."""
    if not isinstance(file, (str, os.PathLike)):
        raise TypeError(f"xml_file must be the path of an MJCF file, got {describe(file)}")
    if isinstance(file, str) and file.lstrip().startswith("<"):
        raise ValueError("xml_file must be the path of an MJCF file, not its text. Write it to a file first.")
    if isinstance(file, str) and file.startswith(_DM_CONTROL):
        return file, _in_dm_control(file.removeprefix(_DM_CONTROL))
    if isinstance(file, str) and Path(file).name == file:
        packaged = Path(require("gymnasium", "mujoco").__file__).parent / "envs/mujoco/assets" / file
        if packaged.is_file():
            if Path(file).is_file() and Path(file).read_bytes() != packaged.read_bytes():
                warnings.warn(
                    f"{file!r} is Gymnasium's model. For the one in the working directory, write './{file}'.",
                    stacklevel=2,
                )
            return file, packaged
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise FileNotFoundError(
            f"xml_file {os.fspath(file)!r} is not a Gymnasium model, nor a file at {path}"
        )
    return str(path), path


def _in_dm_control(name: str) -> Path:
    """Found without importing the package, which then needs none of its dependencies."""
    package = importlib.util.find_spec("dm_control")
    if package is None or package.origin is None:
        raise ModuleNotFoundError(
            'this needs the models of dm-control: pip install "jaxenv[dm-control]". From Python 3.13 on, '
            "where its dependency labmaze does not build, also run: pip install --no-deps dm-control",
            name="dm_control",
        )
    folder = Path(package.origin).parent / "suite"
    if not (folder / name).is_file():
        known = ", ".join(sorted(path.name for path in folder.glob("*.xml")))
        raise FileNotFoundError(f"dm-control has no model {name!r}. It has {known}.")
    return folder / name

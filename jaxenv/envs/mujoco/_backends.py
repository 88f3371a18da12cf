"""The two back ends that step a model, behind one type of state, and the choice between them."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.physics import rigid
from jaxenv.physics._mjcf import ModelFile
from jaxenv.physics.mjx import _model, _physics
from jaxenv.physics.mjx._physics import MujocoState
from jaxenv.physics.mjx._scaling import Scales


@dataclasses.dataclass(frozen=True)
class Mjx:
    """Many more features than `Rigid`, at many times the cost."""

    file: ModelFile = dataclasses.field(repr=False)
    reason: str

    name: ClassVar[str] = "mjx"
    fields: ClassVar[tuple[str, ...]] = _physics.POSES + _physics.FORCES

    def poses(self, names: tuple[str, ...], qpos: Array) -> dict[str, Array]:
        return _physics.poses(self.file, names, qpos)

    def collides(self, qpos: Array) -> Array:
        return _physics.collides(self.file, qpos)

    def at_rest(self, names: tuple[str, ...], scales: Scales, qpos: Array, qvel: Array) -> MujocoState:
        return _physics.at_rest(self.file, names, qpos, qvel)

    def advance(
        self, frames: int, ls_iterations: int | None, scales: Scales, state: MujocoState, ctrl: Array
    ) -> tuple[MujocoState, Array]:
        with _physics.explaining_shard_map(scales, state, ctrl):
            return _physics.advance(self.file, frames, ls_iterations, scales, state, ctrl)


@dataclasses.dataclass(frozen=True)
class Rigid:
    """jaxenv's own engine."""

    model: rigid.Model = dataclasses.field(repr=False)
    reason: str

    name: ClassVar[str] = "rigid"
    fields: ClassVar[tuple[str, ...]] = tuple(name for name in rigid.FIELDS if name != "ncon")

    def poses(self, names: tuple[str, ...], qpos: Array) -> dict[str, Array]:
        return self._derive(names, qpos)

    def collides(self, qpos: Array) -> Array:
        return self._derive(("ncon",), qpos)["ncon"] > 0

    def at_rest(self, names: tuple[str, ...], scales: Scales, qpos: Array, qvel: Array) -> MujocoState:
        forces = {
            name: jnp.zeros(shape, jnp.float32) for name, shape in rigid.force_shapes(self.model).items()
        }
        derived = {name: forces[name] for name in names if name in forces}
        others = tuple(name for name in names if name not in forces)
        derived |= self._derive(others, qpos, qvel, changes=rigid.Changes(scales.mass))
        return MujocoState(qpos, qvel, jnp.zeros(0, jnp.float32), jnp.zeros_like(qvel), derived)

    def advance(
        self, frames: int, ls_iterations: int | None, scales: Scales, state: MujocoState, ctrl: Array
    ) -> tuple[MujocoState, Array]:
        gravity = None if scales.gravity is None else scales.gravity * np.float32(self.model.mj.opt.gravity)
        changes = rigid.Changes(scales.mass, scales.friction, scales.damping, gravity)
        qpos, qvel, last, diverged = rigid.step(self.model, frames, state.qpos, state.qvel, ctrl, changes)
        derived = self._derive(tuple(state.derived), *last, ctrl, changes)
        after = MujocoState(qpos, qvel, state.act, last.qacc, derived)
        return after, diverged | _physics.any_unsound(derived, last.qacc)

    def _derive(self, names: tuple[str, ...], *inputs: Any, **options: Any) -> dict[str, Array]:
        found = rigid.derive(self.model, names, *inputs, **options) if names else {}
        return {name: x.reshape(len(x), 3, 3) if name.endswith("mat") else x for name, x in found.items()}


@functools.lru_cache(maxsize=32)
def choose(file: ModelFile, wanted: str | None) -> Rigid | Mjx:
    """The back end for a model, or an error that says why it cannot be simulated."""
    lacking, reason = [], f"backend={wanted!r} was given"
    if wanted != "mjx":
        lacking = rigid.unsupported(file.compiled, file.xml)
        if wanted and lacking:
            raise ValueError(f"{file} uses a feature that the rigid back end lacks: {'; '.join(lacking)}")
        if wanted or not (lacking or rigid.stops_short(file.compiled)):
            return Rigid(_specialised(file), reason if wanted else "it supports all that the model uses")
        reason = f"the rigid back end lacks {'; '.join(lacking)}"
        if not lacking:
            reason = (
                f"the model asks for {'; '.join(rigid.stops_short(file.compiled))}, "
                "where backend='rigid' would solve to the optimum"
            )
    if features := _model.lacking(file):
        way_out = f"Nor can it run on jaxenv's own engine, since {reason}."
        if not lacking and not wanted:
            way_out = "With backend='rigid', jaxenv's own engine would solve it to the optimum."
        raise ValueError(f"{file} uses a feature that is not supported on MJX: {features}. {way_out}")
    return Mjx(file, reason)


@functools.lru_cache(maxsize=32)
def _specialised(file: ModelFile) -> rigid.Model:
    return rigid.specialise(file.compiled)

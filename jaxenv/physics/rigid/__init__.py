"""MuJoCo's dynamics for trees of rigid bodies, specialised to the model, with the lanes on the last axis."""

from jaxenv.physics.rigid._lanes import FIELDS, Stepped, derive, step
from jaxenv.physics.rigid._model import Model, specialise
from jaxenv.physics.rigid._parameters import Changes

__all__ = ["FIELDS", "Changes", "Model", "Stepped", "derive", "specialise", "step"]

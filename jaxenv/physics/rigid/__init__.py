"""MuJoCo's dynamics for trees of rigid bodies, specialised to the model, with the lanes on the last axis.

The stages are those of MuJoCo's Computation chapter, and `_forward` puts them together: `_kinematics`,
`_inertia`, `_forces`, `_collision`, `_constraints` (with `_pairs`), `_solver`, and then `_integration` and
`_derived`. They compute with `_scalars`, which `_programs` and `_kernels` turn into loops over the lanes.
"""

from jaxenv.physics.rigid._derived import force_shapes
from jaxenv.physics.rigid._lanes import FIELDS, Stepped, derive, step
from jaxenv.physics.rigid._model import Model, specialise
from jaxenv.physics.rigid._parameters import Changes
from jaxenv.physics.rigid._supported import stops_short, unsupported

__all__ = [
    "FIELDS",
    "Changes",
    "Model",
    "Stepped",
    "derive",
    "force_shapes",
    "specialise",
    "step",
    "stops_short",
    "unsupported",
]

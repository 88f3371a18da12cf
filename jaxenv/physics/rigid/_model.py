"""What the stages need of a `mujoco.MjModel`, as constants."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np

from jaxenv._util._extras import require
from jaxenv.physics._mujoco import major_version
from jaxenv.physics.rigid._algebra import TINY, exact
from jaxenv.physics.rigid._scalars import Vector

WORLD = -1  # in place of a link's index
FREE, SLIDE, HINGE = 0, 2, 3  # MuJoCo's mjtJoint
PLANE, SPHERE, CAPSULE = 0, 2, 3  # MuJoCo's mjtGeom


class Link(NamedTuple):
    """A joint and what it moves rigidly. Link `i` is joint `i`. At rest, its axes are the world's."""

    kind: int
    parent: int
    root: int  # the link whose anchor is the origin of this tree
    dofs: range
    qpos: int  # its first index in qpos
    axis: Vector
    anchor: Vector  # in the world, at rest


class Softness(NamedTuple):
    """A constraint's `solref` and `solimp`, as MuJoCo reads them."""

    stiffness: Any
    damping: Any
    least: Any  # the impedance at the surface
    most: Any  # and from a depth of `width` on
    width: Any
    midpoint: Any
    power: Any


class Pair(NamedTuple):
    """Two geoms that can touch. The normal points from the first to the second."""

    geoms: tuple[int, int]
    margin: float
    softness: Softness
    rough: tuple[int, ...]  # the geoms whose larger friction counts; none for a frictionless contact


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """`specialise` makes one. Keep it: programs are compiled anew for another."""

    mj: Any  # the mujoco.MjModel
    rest: Any  # the mujoco.MjData of qpos0, with free bodies unturned
    links: list[Link]
    link_of: list[int]  # for each body
    on_planes: list[Pair]
    between_geoms: list[Pair]
    tendons: Vector  # (ntendon, nv): each degree of freedom's share in the length
    is_runge_kutta: bool
    # From MuJoCo 4, RK4 corrects an angular velocity for how far its stage has turned.
    corrects_turning: bool

    def enables(self, *flags: str) -> bool:
        return enables(self.mj, *flags)

    def chain(self, link: int) -> list[int]:
        """The link and those above it."""
        return [] if link == WORLD else [link, *self.chain(self.links[link].parent)]

    def link_of_geom(self, geom: int) -> int:
        return self.link_of[self.mj.geom_bodyid[geom]]


def specialise(mj: Any) -> Model:
    """For a `mujoco.MjModel` in which `unsupported` finds nothing. Do not change it afterwards."""
    mujoco = require("mujoco", "mujoco")
    rest = mujoco.MjData(mj)
    for start in mj.jnt_qposadr[mj.jnt_type == FREE]:
        rest.qpos[start + 3 : start + 7] = 1, 0, 0, 0
    mujoco.mj_kinematics(mj, rest)

    link_of = [WORLD]
    for body in range(1, mj.nbody):
        last = int(mj.body_jntadr[body] + mj.body_jntnum[body] - 1)
        link_of.append(last if mj.body_jntnum[body] else link_of[mj.body_parentid[body]])

    tendons = np.zeros((mj.ntendon, mj.nv))
    for tendon, (first, count) in enumerate(zip(mj.tendon_adr, mj.tendon_num, strict=True)):
        parts = slice(first, first + count)
        np.add.at(tendons[tendon], mj.jnt_dofadr[mj.wrap_objid[parts]], mj.wrap_prm[parts])

    pairs = [_pair(mj, *geoms) for geoms in colliding_geoms(mj)]
    return Model(
        mj,
        rest,
        _links(mj, rest, link_of),
        link_of,
        [pair for pair in pairs if mj.geom_type[pair.geoms[0]] == PLANE],
        [pair for pair in pairs if mj.geom_type[pair.geoms[0]] != PLANE],
        exact(tendons),
        mj.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4,
        major_version(mujoco) >= 4,
    )


def enables(mj: Any, *flags: str) -> bool:
    bits = require("mujoco", "mujoco").mjtDisableBit
    return not any(mj.opt.disableflags & int(getattr(bits, f"mjDSBL_{flag}")) for flag in flags)


def _links(mj: Any, rest: Any, link_of: list[int]) -> list[Link]:
    links: list[Link] = []
    for joint, (kind, body) in enumerate(zip(mj.jnt_type, mj.jnt_bodyid, strict=True)):
        parent = link_of[mj.body_parentid[body]] if joint == mj.body_jntadr[body] else joint - 1
        root = joint if parent == WORLD else links[parent].root
        # Past the slides that carry a whole tree, so that how far it has come costs no precision.
        while parent == WORLD and mj.jnt_type[root] == SLIDE and root < link_of[body]:
            root += 1
        first = int(mj.jnt_dofadr[joint])
        dofs = range(first, first + (6 if kind == FREE else 1))
        place = exact(rest.xaxis[joint]), exact(rest.xanchor[joint])
        links.append(Link(int(kind), parent, root, dofs, int(mj.jnt_qposadr[joint]), *place))
    return links


def colliding_geoms(mj: Any) -> list[tuple[int, int]]:
    """The pairs that pass MuJoCo's filters, the simpler shape first."""
    if not enables(mj, "CONSTRAINT", "CONTACT"):
        return []
    weld, pairs, spares_parents = mj.body_weldid, [], enables(mj, "FILTERPARENT")
    for a, b in itertools.combinations(np.flatnonzero(mj.geom_contype | mj.geom_conaffinity).tolist(), 2):
        one, other = sorted(mj.geom_bodyid[[a, b]].tolist())
        matches = mj.geom_contype[a] & mj.geom_conaffinity[b] or mj.geom_contype[b] & mj.geom_conaffinity[a]
        upper, lower = sorted((weld[one], weld[other]))
        is_child = spares_parents and upper != 0 and weld[mj.body_parentid[lower]] == upper
        if matches and upper != lower and not is_child and (one << 16) + other not in mj.exclude_signature:
            pairs.append((a, b) if mj.geom_type[a] <= mj.geom_type[b] else (b, a))
    return pairs


def _pair(mj: Any, first: int, second: int) -> Pair:
    """The geom of higher priority decides, or else both are mixed."""
    both = [first, second]
    ruling = [geom for geom in both if mj.geom_priority[geom] == mj.geom_priority[both].max()]
    shares = getattr(mj, "geom_solmix", np.ones(mj.ngeom))[ruling]  # MuJoCo 4 mixes evenly
    shares = np.where(shares < TINY, 0, shares)
    shares = shares / shares.sum() if shares.any() else np.full(len(ruling), 1 / len(ruling))
    solrefs = mj.geom_solref[ruling]
    solref = shares @ solrefs if (solrefs[:, 0] > 0).all() else solrefs.min(0)
    rough = tuple(ruling) if mj.geom_condim[ruling].max() > 1 else ()
    mixed = softness(mj, solref, shares @ mj.geom_solimp[ruling])
    return Pair((first, second), float(mj.geom_margin[both].sum()), mixed, rough)


def softness(mj: Any, solref: Any, solimp: Any) -> Softness:
    least, most, midpoint = np.clip(solimp[[0, 1, 3]], 1e-4, 0.9999)
    if solref[0] > 0:
        time = max(solref[0], 2 * mj.opt.timestep) if enables(mj, "REFSAFE") else solref[0]
        stiffness, damping = 1 / max(TINY, (most * time * solref[1]) ** 2), 2 / (most * time)
    else:
        stiffness, damping = -solref[0] / most**2, -solref[1] / most
    width = solimp[2]
    if width <= TINY:
        least = most = (least + most) / 2
        width = 1
    return Softness(*map(float, (stiffness, damping, least, most, width, midpoint, max(solimp[4], 1))))

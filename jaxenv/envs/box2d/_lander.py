"""The lander's bodies and joints, with Gymnasium's figures."""

from jaxenv.physics.planar import Joint, Limb, Model, Vector, box, polygon

DT = 1 / 50
PIXEL = 1 / 30  # Gymnasium gives lengths in these
LEG_HALF_SIZE = Vector(2, 8) * PIXEL

_CORNERS = tuple(
    Vector(*pixels) * PIXEL for pixels in ((-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17))
)
HULL = polygon(_CORNERS, density=5)


def _leg(side: int) -> Limb:
    # Gymnasium counts the stops from the 0.05 that a leg is built at.
    spring = Joint(side, least_bend=0.35, most_bend=0.85, motor_speed=0.3, motor_torque=40.0)
    return Limb(box(LEG_HALF_SIZE, Vector(20 * side, -18) * PIXEL, density=1), LEG_HALF_SIZE, spring)


LANDER = Model(
    HULL,
    _CORNERS,
    limbs=(_leg(1), _leg(-1)),  # the right one first
    friction=(0.1 * 0.2) ** 0.5,  # Box2D's mean of the ground's and a leg's
    edge_width=2.0,
    dt=DT,
)

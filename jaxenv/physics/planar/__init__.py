"""A solver for rigid bodies in the plane, after Box2D."""

"""Pictures: a canvas to draw states on, GIFs of rollouts, and learning curves."""

from jaxenv.render._canvas import Canvas
from jaxenv.render._curve import Curve, curve
from jaxenv.render._gif import Gif, gif

__all__ = ["Canvas", "Curve", "Gif", "curve", "gif"]

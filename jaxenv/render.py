"""Pictures: a canvas to draw states on, GIFs of rollouts, and learning curves."""

from jaxenv.draw._canvas import Canvas
from jaxenv.recording._curve import Curve, curve
from jaxenv.recording._gif import Gif, gif

__all__ = ["Canvas", "Curve", "Gif", "curve", "gif"]

"""Polynomial sine and cosine, several times faster on CPU than `jnp.sin` and `jnp.cos`.

For float32 angles up to 10,000 radians in size, the absolute error is below 3e-7, in the derivatives too.
Larger angles lose accuracy, but results stay in [-1, 1]. Other dtypes are served by `jax.numpy`.
"""

from jaxenv.ops._fastmath import cos, sin, sincos, wrap_angle

__all__ = ["cos", "sin", "sincos", "wrap_angle"]

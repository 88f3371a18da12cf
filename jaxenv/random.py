"""Random draws for hot paths.

These take the same keys and arguments as their namesakes in `jax.random` and, `randint` apart, give the
same bits (under JAX's default `jax_threefry_partitionable`). Scaling a uniform to `minval` and `maxval` can
differ by one rounding, since the compiler is free to fuse its multiply and add. These draws are faster on
CPU because they fuse with the code that uses them. Keys other than Threefry's are served by `jax.random`.
"""

from jaxenv.ops._random import bernoulli, bits, fold_in, normal, randint, split, uniform

__all__ = ["bernoulli", "bits", "fold_in", "normal", "randint", "split", "uniform"]

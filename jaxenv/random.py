"""Random draws for hot paths.

These take the same keys as their namesakes in `jax.random`. `randint`, `choice`, `categorical` and
`permutation` need fewer hashes, so their values differ. The rest give the same bits (under JAX's default
`jax_threefry_partitionable`), though scaling a uniform to `minval` and `maxval` can differ by one rounding,
since the compiler is free to fuse its multiply and add. These draws are faster on CPU because they fuse with
the code that uses them. The bits of keys other than Threefry's come from `jax.random`.
"""

from jaxenv.ops._choosing import categorical, choice, permutation
from jaxenv.ops._random import bernoulli, bits, fold_in, normal, randint, split, uniform

__all__ = [
    "bernoulli",
    "bits",
    "categorical",
    "choice",
    "fold_in",
    "normal",
    "permutation",
    "randint",
    "split",
    "uniform",
]

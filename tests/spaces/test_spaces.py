"""What every space promises, on drawn spaces."""

import pickle

import gymnasium.spaces as reference
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import Phase, example, given, settings

import jaxenv
from jaxenv.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from tests.spaces.drawn import EVERY_KIND, NESTED, any_space, garbage, repadded, roomier
from tests.support import assert_same, key


@pytest.mark.slow
@settings(max_examples=12, phases=[Phase.explicit, Phase.generate])  # shrinking would compile for minutes
@given(any_space)
@example(EVERY_KIND)
@example(NESTED)
def test_samples_lie_in_the_space_and_survive_flattening_whatever_their_padding_and_capacity(space):
    @jax.jit
    def draw(key):
        return jax.vmap(space.sample)(jax.random.split(key, 6)), space.expand((2, 3)).sample(key)

    @jax.jit
    def use(samples):
        vectors = space.flatten(samples)
        inside = jax.vmap(space.contains)(samples).all() & space.expand(6).contains(samples)
        return inside, vectors, jax.vmap(space.flatten)(samples), space.unflatten(vectors)

    one_by_one, batch = jax.device_get(draw(key()))
    for samples in (one_by_one, jax.tree.map(lambda leaf: leaf.reshape(6, *leaf.shape[2:]), batch)):
        inside, vectors, mapped_vectors, restored = use(samples)
        assert inside
        assert (vectors.shape, vectors.dtype) == ((6, space.flat_size), np.float32)
        assert_same(mapped_vectors, vectors)
        assert_same(restored, samples)
        assert_same(repadded(samples, np.zeros_like), samples)

        dirty = repadded(samples, garbage)
        assert_same(use(dirty), (inside, vectors, vectors, restored))
        data = space.decode(samples)
        np.testing.assert_equal(space.decode(dirty), data)
        assert_same(space.expand(6).encode(data), samples)
        roomy = roomier(space).expand(6)
        np.testing.assert_equal(roomy.decode(roomy.encode(data)), data)


@given(any_space)
@example(EVERY_KIND)
@example(NESTED)
def test_zeros_and_samples_have_the_spaces_shape_and_dtype(space):
    for x64 in (False, True):
        with jax.enable_x64(x64):
            for value in (jax.eval_shape(lambda: space.zeros()), jax.eval_shape(lambda: space.sample(key()))):
                assert jax.tree.map(lambda leaf: leaf.shape, value) == space.shape
                assert jax.tree.map(lambda leaf: leaf.dtype, value) == space.dtype
                assert not any(leaf.weak_type for leaf in jax.tree.leaves(value))


@given(any_space, any_space)
def test_spaces_are_equal_exactly_when_they_read_alike(a, b):
    assert (a == b) == (repr(a) == repr(b))
    twin = pickle.loads(pickle.dumps(a))
    assert twin == a != a.expand(2)
    assert hash(twin) == hash(a)


def test_reprs_are_readable():
    assert repr(Dict(b=Discrete(2), a=Tuple([Box(-1, [1, 2]), MultiBinary(3), MultiDiscrete([2, 3])]))) == (
        "Dict({'a': Tuple((Box(-1.0, [1.0, 2.0], (2,), float32), MultiBinary(3), MultiDiscrete([2, 3]))), "
        "'b': Discrete(2)})"
    )


@pytest.mark.parametrize(
    ("space", "inside", "outside"),
    [
        (Box(0, 0.1, (1,)), [[0], [0.1]], [[0.11], [-1], [np.nan], 0.05, [0, 0], "a", None]),
        (Box(0, 255, (), np.uint8), [0, 255], [256, -1, 0.5]),
        (Discrete(3), [0, 2, np.uint8(1)], [3, -1, 1.0, [1], 2**32]),
        (MultiDiscrete([2, 3]), [[1, 2]], [[2, 2], [0, -1], [0]]),
        (MultiBinary(2), [[0, 1], [True, False]], [[0, 2], [0, 257]]),
        (Dict(a=Discrete(2)), [{"a": 1}], [{"a": 2}, {}, {"a": 1, "b": 1}, (1,)]),
        (Tuple([Discrete(2)] * 2), [(1, 0)], [(1, 2), (1,), 1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_contains(space, inside, outside):
    assert [value for value in inside + outside if value in space] == inside


def test_flattening_is_gymnasiums():
    def build(module):
        parts = [module.Discrete(3), module.MultiDiscrete([2, 3]), module.MultiBinary(2)]
        return module.Dict({"b": module.Tuple(parts), "a": module.Box(-1, 1, (2, 2))})

    value = jax.device_get(jax.jit(build(jaxenv.spaces).sample)(key()))
    assert jnp.array_equal(build(jaxenv.spaces).flatten(value), reference.flatten(build(reference), value))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Box(1, 0), ValueError, "low must not exceed high"),
        (lambda: Box([0, 0], [1, 1, 1]), ValueError, "do not broadcast"),
        (lambda: Box([0, 0], 1, (3,)), ValueError, r"do not broadcast to shape \(3,\)"),
        (lambda: Box(np.nan, 1), ValueError, "low must be numbers"),
        (lambda: Box(0, 256, (), np.uint8), ValueError, "high=256 does not fit"),
        (lambda: Discrete(0), ValueError, "n must be at least 1"),
        (lambda: Discrete(2.0), TypeError, "n must be an int"),
        (lambda: MultiDiscrete([2, 0]), ValueError, "nvec must lie between 1"),
        (lambda: Dict(a=3), TypeError, r"Dict\['a'\] must be a space"),
        (lambda: Discrete(3).unflatten(np.zeros(4)), ValueError, "vectors of length 3"),
        (lambda: Box(0, 1, (3,)).flatten(np.zeros(4)), ValueError, r"shape ends in \(3,\)"),
        (lambda: Discrete(3).sample(key(), np.ones(4, bool)), ValueError, r"mask must have shape \(3,\)"),
        (lambda: Discrete(3).expand(3).sample(key(), np.ones(3, bool)), ValueError, r"shape \(3, 3\)"),
        (lambda: Discrete(3).sample(key(), np.ones(3)), TypeError, "mask must be bools"),
        (lambda: MultiDiscrete([2, 3]).sample(key(), ([1, 1],)), ValueError, "mask must have 2 arrays"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_small_codes_keep_their_dtype():
    space = MultiDiscrete([255, 3], shape=(40, 2), dtype=np.uint8)
    drawn = space.expand(2).sample(key())
    assert (drawn.dtype, space.flat_size, space.nvec[0].tolist()) == (np.uint8, 40 * 258, [255, 3])
    assert space.expand(2).contains(drawn)
    np.testing.assert_array_equal(space.unflatten(space.flatten(drawn)), drawn, strict=True)
    assert repr(space) == "MultiDiscrete([255, 3], shape=(40, 2), dtype=uint8)"
    assert space != MultiDiscrete([255, 3], shape=(40, 2))
    with pytest.raises(ValueError, match="between 1 and 255"):
        MultiDiscrete([256], dtype=np.uint8)
    with pytest.raises(TypeError, match="dtype must be int32 or uint8"):
        MultiDiscrete([2], dtype=np.float32)

"""Saving and loading: exact round trips, `like`, the stored format, and bad input."""

import collections
import io
import json
import pickle
import re
import struct
import sys
import zipfile
from typing import NamedTuple

import flax.struct
import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

import jaxenv
from jaxenv import load, load_metadata, save
from jaxenv._util import _memory
from tests.support import ROOT, Clock, assert_same, compilations, key

DTYPES = [
    *("bool", "int4", "int8", "uint8", "int16", "int32", "uint32"),
    *("float8_e4m3fn", "float8_e5m2", "bfloat16", "float16", "float32", "complex64"),
]
IMPLS = ["threefry2x32", "rbg", "unsafe_rbg"]


class Point(NamedTuple):
    x: object
    y: object


@flax.struct.dataclass
class Learner:
    weights: object
    step: object
    name: str = flax.struct.field(pytree_node=False, default="a")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved"


def exactly(tree):
    """Equal only for trees of the same types, order and bits."""
    if isinstance(tree, dict):
        return type(tree), [(name, exactly(child)) for name, child in tree.items()]
    if isinstance(tree, (tuple, list)):
        return type(tree), [exactly(child) for child in tree]
    if isinstance(tree, jax.Array) and jnp.issubdtype(tree.dtype, jax.dtypes.prng_key):
        return tree.dtype, exactly(jax.random.key_data(tree))
    if isinstance(tree, (jax.Array, np.ndarray, np.generic, float, complex)):
        array = np.asarray(tree)
        return type(tree), array.dtype, array.shape, getattr(tree, "weak_type", None), array.tobytes()
    return type(tree), tree


def round_trip(path, tree, like=None):
    save(path, tree)
    return load(path, like)


def rewrite(path, change):
    """Applies `change(manifest, members)` and leaves a sound zip file."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"manifest.json": json.dumps(manifest), **members}.items():
            archive.writestr(name, content)


def spread(count, axis_type=AxisType.Auto):
    mesh = Mesh(np.array(jax.devices()[:count]), ("lanes",), axis_types=(axis_type,))
    return NamedSharding(mesh, PartitionSpec("lanes"))


def random_bits(dtype, shape, seed):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    limit = {"bool": 2, "int4": 8}.get(dtype, 256)
    return np.random.default_rng(seed).integers(limit, size=size, dtype=np.uint8).view(dtype).reshape(shape)


numpy_arrays = st.builds(
    random_bits,
    st.sampled_from(DTYPES),
    st.sampled_from([(), (0,), (3,), (2, 0), (2, 3)]),
    st.integers(0, 99),
)
leaves = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.complex_numbers(), st.text()),
    *(numpy_arrays, numpy_arrays.map(jax.device_put)),
)
trees = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.lists(parts, max_size=3),
        st.lists(parts, max_size=3).map(tuple),
        st.dictionaries(st.text() | st.integers(), parts, max_size=3),
    ),
    max_leaves=8,
)


# Round trips.


@given(st.lists(trees, min_size=3, max_size=3))
def test_any_tree_comes_back_bit_for_bit(tmp_path_factory, tree):
    path = tmp_path_factory.mktemp("tree") / "saved"
    assert exactly(round_trip(path, tree)) == exactly(tree)
    assert exactly(load(path, like=tree)) == exactly(tree)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_keeps_its_bits(path, dtype):
    arrays = [random_bits(dtype, shape, 0) for shape in [(), (0, 2), (40, 50)]]
    tree = [*arrays, *map(jax.device_put, arrays), arrays[0][()], arrays[2].T, arrays[2][::2, ::3]]
    assert exactly(round_trip(path, tree)) == exactly(tree)


def test_numpy_only_dtypes_odd_keys_and_odd_numbers_come_back(path):
    tree = {
        "": np.array(["a", "βγ"]),
        "../a/b\0\n": np.array(["2020-01-02"], "datetime64[D]"),
        1: np.array([(1, 2.5)], [("a", "i2"), ("b", "f8")]),
        "1": np.arange(3, dtype=">i4"),
        "tangent": np.zeros(2, jax.dtypes.float0),
        "kind": [2**80, -0.0, struct.unpack(">d", bytes.fromhex("fff8000000000123"))[0]],
    }
    assert exactly(round_trip(path, tree)) == exactly(tree)


@pytest.mark.parametrize("impl", IMPLS)
def test_typed_keys_of_any_shape_come_back(path, impl):
    one = jax.random.key(3, impl=impl)
    tree = [one, jax.random.split(one, (2, 3)), jax.random.split(one, 0), jax.random.PRNGKey(1)]
    assert exactly(round_trip(path, tree)) == exactly(tree)
    assert exactly(load(path, jax.eval_shape(lambda: tree))) == exactly(tree)


def test_keys_of_ones_own_implementation_need_like(path):
    unused = dict.fromkeys(["split", "random_bits", "fold_in"])
    impl = jax.extend.random.define_prng_impl(key_shape=(3,), seed=None, name="own", tag="own", **unused)
    keys = jax.random.wrap_key_data(jnp.arange(6, dtype=jnp.uint32).reshape(2, 3), impl=impl)
    assert exactly(round_trip(path, keys, like=keys)) == exactly(keys)
    with pytest.raises(ValueError, match=r"implementation .*own.* Pass like"):
        load(path)


def test_64_bit_data_is_never_narrowed(path):
    wide = np.array([1 + 2**-40]), np.array([2**40 + 1])
    with jax.enable_x64(True):
        tree = jax.tree.map(jnp.asarray, wide)
        assert exactly(round_trip(path, tree)) == exactly(tree)
    assert exactly(load(path)) == exactly(wide)
    assert exactly(load(path, like=tree)) == exactly(wide)
    with pytest.raises(ValueError, match=r"tree\[0\] is float64\[1\] in the file, but float32\[1\]"):
        load(path, like=jax.tree.map(jnp.asarray, wide))
    with pytest.raises(ValueError, match="needs jax_enable_x64"):
        load(path, like=tuple(jax.ShapeDtypeStruct((1,), a.dtype, sharding=spread(1)) for a in wide))


def test_weak_types_come_back_as_saved_so_a_resumed_jit_does_not_compile(path):
    tree = [jnp.asarray(2), jnp.full((2, 3), 0.5) * -0.0, jnp.asarray(1j), jnp.float32(2), 0.1]
    assert [leaf.weak_type for leaf in tree[:4]] == [True, True, True, False]
    scale = jax.jit(lambda tree: [leaf * jnp.float16(3) for leaf in tree])
    expected = scale(tree)
    save(path, tree)
    loaded = [load(path), load(path, jax.eval_shape(lambda: tree))]
    with compilations() as seen:
        assert [exactly(scale(each)) for each in loaded] == [exactly(expected)] * 2
    assert seen == []
    with jax.enable_x64(True):
        assert exactly(load(path)) == exactly(tree)


def test_a_python_counter_in_like_takes_the_array_that_jit_made_of_it(path):
    stepped = jax.jit(lambda learner: learner.replace(step=learner.step + 1))(Learner(jnp.ones(2), 0))
    assert exactly(round_trip(path, stepped, Learner(jnp.zeros(2), 0)).step) == exactly(stepped.step)


def test_a_rollout_comes_back_in_its_own_classes_and_goes_on_with_like(path):
    env = jaxenv.make_vec(Clock(), 3)
    result = jaxenv.rollout(env, None, key(), 5)
    evaluation = jaxenv.Evaluation(jnp.ones(2), jnp.ones(2, int), jnp.ones(2, bool))
    loaded, loaded_evaluation = round_trip(path, (result, evaluation))
    assert exactly(loaded._replace(state=None)) == exactly(result._replace(state=None))
    assert exactly(loaded_evaluation) == exactly(evaluation)
    state = round_trip(path, result.state, like=jax.eval_shape(env.reset, key())[0])
    step, action = jax.jit(env.step), jnp.zeros(3, int)
    assert_same(step(key(1), state, action), step(key(1), result.state, action))
    with pytest.raises(TypeError, match="state"):
        step(key(1), load(path), action)


def test_other_named_tuples_come_back_as_look_alikes_of_one_class(path):
    first = round_trip(path, Point(1, Point(2, 3)))
    assert repr(first) == "Point(x=1, y=Point(x=2, y=3))"
    assert type(first) is not Point
    assert type(load(path)) is type(first)
    assert type(load(path, Point(0, Point(0, 0))).y) is Point
    assert round_trip(path, collections.namedtuple("TimeStep", "a")(1))._fields == ("a",)


def test_registered_pytrees_take_their_class_from_like_and_are_dicts_without_it(path):
    def build(value):
        weights = {"w": jnp.full(2, value, jnp.float32)}
        adam = optax.chain(optax.clip(1.0), optax.adam(0.1)).init(weights)
        ordered = collections.OrderedDict(b=weights, a=None)
        return Learner(weights, 3), jax.tree.map(lambda leaf: leaf + value, adam), ordered, Clock(pay=value)

    assert_same(round_trip(path, build(2), like=build(0)), build(2))
    learner, _, _, clock = load(path)
    assert (list(learner), learner["step"], clock) == (["weights", "step"], 3, {"pay": 2})


def test_like_may_have_renamed_classes_and_reordered_fields(path):
    moved = collections.namedtuple("Moved", "y x")
    assert exactly(round_trip(path, Point(1, 2), moved(0, 0))) == exactly(moved(y=2, x=1))


def test_like_chooses_between_numpy_and_jax(path):
    tree = [np.ones(2, np.float32), jnp.ones(2)]
    assert exactly(round_trip(path, tree, like=tree[::-1])) == exactly(tree[::-1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"a": Point(np.zeros(3, "f4"), [1])},
            "tree['a'].x is float32[2] in the file, but float32[3] in like",
        ),
        ({"a": Point(np.zeros(2, "i4"), [1])}, "tree['a'].x is float32[2] in the file, but int32[2] in like"),
        ({"a": Point(None, [1])}, "tree['a'].x is float32[2] in the file, but None in like"),
        ({"a": Point(0.0, [1])}, "tree['a'].x is float32[2] in the file, but 0.0 in like"),
        ({"a": Point(np.zeros(2, "f4"), [])}, "tree['a'].y[0] is in the file, but not in like"),
        ({"a": Point(np.zeros(2, "f4"), (1,))}, "tree['a'].y is a list of 1 in the file, but a tuple"),
        ({"a": Point(np.zeros(2, "f4"), [1.0])}, "tree['a'].y[0] is 1 in the file, but 1.0 in like"),
        ({"a": collections.namedtuple("Point", "z y")(0, 0)}, "tree['a'].z is in like, but not in the file"),
        ({"a": (0, 0)}, "tree['a'] is a Point(x, y) in the file, but a tuple"),
        ({"k": np.zeros(2, "u4")}, "tree['k'] is key<threefry2x32>[] in the file, but uint32[2]"),
        ({"k": lambda: jax.random.key(0, impl="rbg")}, "tree['k'] is key<threefry2x32>[] in the file"),
        ({"k": lambda: jax.random.split(key())}, "tree['k'] is key<threefry2x32>[] in the file"),
        ({3: 0}, "tree[3] is in like, but not in the file"),
    ],
)
def test_a_difference_from_like_is_named(path, changes, message):
    tree = {"a": Point(jnp.zeros(2), [1]), "k": key()}
    like = tree | {name: value() if callable(value) else value for name, value in changes.items()}
    with pytest.raises(ValueError, match=re.escape(f"{path} does not match like: {message}")):
        round_trip(path, tree, like)


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
@pytest.mark.parametrize("count", [1, 2])
def test_what_was_saved_on_eight_devices_lands_on_the_sharding_of_like(path, count, axis_type):
    tree = [jnp.arange(16).reshape(8, 2), jax.random.split(key(), 8), jnp.full((8, 2), 0.5)]
    save(path, jax.device_put(tree, spread(8, axis_type)))
    sharding = spread(count, axis_type)
    abstract = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding) for leaf in tree]
    for like in (jax.device_put(tree, sharding), abstract):
        loaded = load(path, like)
        assert exactly(loaded) == exactly(tree)
        assert all(leaf.sharding.is_equivalent_to(sharding, leaf.ndim) for leaf in loaded)


def test_eval_shape_under_an_explicit_mesh_gives_the_sharding(path):
    sharding = spread(2, AxisType.Explicit)
    save(path, np.ones(4, np.float32))
    with jax.set_mesh(sharding.mesh):
        like = jax.eval_shape(lambda: jnp.zeros(4, out_sharding=sharding.spec))
        assert load(path, like).sharding == sharding


def test_an_array_that_like_does_not_bind_to_a_device_stays_free_to_join_sharded_ones(path):
    loaded = round_trip(path, jnp.ones(8), like=jnp.zeros(8))
    assert len((loaded + jax.device_put(jnp.ones(8), spread(8))).devices()) == 8


def test_metadata_comes_back_as_json_has_it(path):
    save(path, None, metadata={"step": jnp.int32(3), "sizes": (1, np.float32(0.5)), "more": {"é": None}})
    assert exactly(load_metadata(path)) == exactly({"step": 3, "sizes": [1, 0.5], "more": {"é": None}})
    save(str(path), None)
    assert load_metadata(str(path)) == {}
    assert list(path.parent.iterdir()) == [path]


# The format.


# A trajectory as it was stored before it had `states`.
FormerTrajectory = collections.namedtuple(
    "Trajectory", "obs action reward terminated truncated final_obs info extras"
)


def format_1_tree(trajectory=jaxenv.Trajectory):
    """What tests/stored/format-1.npz holds. Neither may ever change."""
    flags = jnp.array([True, False])
    return {
        "values": [None, True, -(2**70), "naïve", 0.1, float("nan"), 1 - 2j],
        "numpy": (np.array([[1, 2**40]]), np.float32(1.5), np.array(["a", "bc"]), np.zeros((0, 3), np.uint8)),
        "jax": [jnp.array([1.5, -2], dtype) for dtype in ("float32", "bfloat16", "float8_e4m3fn")],
        "weak": jnp.asarray(3),
        "keys": [
            jax.random.wrap_key_data(jnp.array([[0, 1], [2, 3]], jnp.uint32), impl="threefry2x32"),
            jax.random.wrap_key_data(jnp.array([4, 5, 6, 7], jnp.uint32), impl="rbg"),
        ],
        7: jaxenv.Rollout(
            trajectory(1, 2, 3, flags, ~flags, 4, {"a": 5}, None),
            6,
            jaxenv.TimeStep(7, 8, flags, ~flags, 9, {}),
            jaxenv.Evaluation(10, 11, flags),
        ),
        "named": Point(1, 2),
        "object": Learner(3, 4),
    }


def test_a_file_of_format_1_opens_whole():
    stored, expected = ROOT / "tests/stored/format-1.npz", format_1_tree()
    assert load_metadata(stored) == {"step": 12, "note": "format 1"}
    with_like, without = load(stored, like=expected), load(stored)
    assert exactly(with_like) == exactly(expected)
    assert (repr(without.pop("named")), without.pop("object")) == (
        "Point(x=1, y=2)",
        {"weights": 3, "step": 4},
    )
    del expected["named"], expected["object"]
    assert exactly(without) == exactly(expected)


def test_what_is_written_as_format_1_is_what_format_1_has_always_been(path):
    save(path, format_1_tree(FormerTrajectory), metadata={"step": 12, "note": "format 1"})
    with np.load(path) as new, np.load(ROOT / "tests/stored/format-1.npz") as old:
        assert json.loads(new["manifest.json"]) == json.loads(old["manifest.json"])
        assert exactly([new[name] for name in old.files[1:]]) == exactly(
            [old[name] for name in old.files[1:]]
        )


def test_a_newer_format_asks_for_an_upgrade(path):
    save(path, 1)
    rewrite(path, lambda manifest, _: manifest.update(version=2, tree="new", metadata="new"))
    for read in (load, load_metadata):
        with pytest.raises(ValueError, match=r"format version 2.*pip install --upgrade jaxenv"):
            read(path)


def test_names_in_a_file_are_neither_imported_nor_run(path):
    name = "this.s; raise SystemExit"
    save(path, [Point(1, 2), Learner(1, 2)])
    rewrite(path, lambda manifest, _: [node.update(name=name) for node in manifest["tree"]["children"]])
    assert type(load(path)[0]).__name__ == name
    assert "this" not in sys.modules


# Bad files.


def test_a_file_cut_at_any_length_is_refused(path):
    save(path, 1)
    save(
        path, [np.frombuffer(path.read_bytes(), np.uint8)], compress=False
    )  # cut, it ends like a whole archive
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=re.escape(f"{path} is {'truncated' if length else 'empty'}")):
            load(path)


@pytest.mark.parametrize("compress", [True, False])
def test_a_flipped_bit_anywhere_is_refused_or_harmless(path, compress):
    tree = {
        "a": np.random.default_rng(0).integers(2**31, size=1100, dtype=np.int32)
    }  # past zipfile's read-ahead
    save(path, tree, compress=compress)
    whole, refusals = path.read_bytes(), []
    for position in [*range(600), 3000, *range(len(whole) - 200, len(whole))]:
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        path.write_bytes(flipped)
        try:
            assert exactly(load(path)) == exactly(tree)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 600
    assert [text for text in refusals if not (text.startswith(str(path)) and "damaged" in text)] == []


def write_zip(file, name, text):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: np.savez(file, a=np.ones(2)),
        lambda file: np.save(file, np.ones(2)),
        lambda file: pickle.dump({"a": 1}, file),
        lambda file: file.write(b"step,return\n1,2\n"),
        lambda file: write_zip(file, "manifest.json", '{"format": "other", "version": 1}'),
        lambda file: write_zip(file, "manifest.json", "[]"),
    ],
)
@pytest.mark.parametrize("read", [load, load_metadata])
def test_a_foreign_file_is_refused(path, write, read):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=re.escape(f"{path} was not written by jaxenv.save")):
        read(path)


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def huge_header():
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**15,)})
    return file.getvalue()


@pytest.mark.parametrize(
    "lie",
    [
        lambda manifest, _: manifest.update(version="1"),
        lambda manifest, _: manifest.pop("tree"),
        lambda manifest, _: manifest.update(tree=[]),
        lambda manifest, _: manifest["tree"].update(kind="set"),
        lambda manifest, _: manifest["tree"].update(keys=["x"]),
        lambda manifest, _: manifest["tree"].update(keys=["x", "x"]),
        lambda manifest, _: manifest["tree"].update(keys=["x", "y=print()"]),
        lambda manifest, _: manifest["tree"]["children"][0].update(shape=[10**15]),
        lambda manifest, _: manifest["tree"]["children"][0].update(dtype="int32"),
        lambda manifest, _: manifest["tree"]["children"][0].update(entry=1),
        lambda manifest, _: manifest["tree"]["children"][0].update(kind="number"),
        lambda manifest, _: manifest["tree"]["children"][0].update(kind="value", value=1),
        lambda manifest, _: manifest["tree"]["children"][1].update(impl="rbg"),
        lambda manifest, _: manifest["tree"]["children"][1].update(key_shape=[2]),
        lambda _, members: members.pop("0.npy"),
        lambda _, members: members.update({"0.npy": huge_header()}),
        lambda _, members: members.update({"0.npy": members["0.npy"] + b"more"}),
        lambda _, members: members.update({"0.npy": as_npy(np.array([print, print]))}),
    ],
)
def test_a_manifest_that_lies_is_refused(path, lie):
    save(path, Point(jnp.ones(2), key()))
    rewrite(path, lie)
    with pytest.raises(ValueError, match=re.escape(f"{path} is truncated or damaged")):
        load(path)


def test_a_file_larger_than_memory_is_refused_but_shows_its_metadata(path, monkeypatch):
    save(path, jnp.zeros(1024), metadata={"a": 1})
    monkeypatch.setattr(_memory, "_capacity", lambda: 2048)
    with pytest.raises(
        MemoryError, match=re.escape(f"Loading {path} needs 4.0 KiB, but memory holds 2.0 KiB")
    ):
        load(path)
    assert load_metadata(path) == {"a": 1}


# Bad calls.


def cycle():
    parts = []
    parts.append(parts)
    return {"parts": parts}


def deleted():
    array = jnp.ones(2) + 1
    array.delete()
    return array


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda path: save(path, {"a": [print]}), TypeError, "tree['a'][0] is of type builtin_function"),
        (lambda path: save(path, Point(1, {2})), TypeError, "tree.y is of type set"),
        (lambda path: save(path, np.array([None])), TypeError, "of object"),
        (lambda path: save(path, np.ma.array([1], mask=True)), TypeError, "MaskedArray"),
        (lambda path: save(path, {(1, 2): 3}), TypeError, "must be strings or ints, got (1, 2)"),
        (lambda path: save(path, cycle()), ValueError, "contains itself"),
        (lambda path: save(path, [deleted()]), ValueError, "tree[0] has been deleted"),
        (lambda path: jax.jit(lambda x: save(path, [x]))(1), TypeError, "tree[0] is traced"),
        (lambda path: jax.jit(lambda x: save(path, [x]))(key()), TypeError, "tree[0] is traced"),
        (lambda path: jax.jit(lambda x: save(path, 1, metadata={"a": x}))(1), TypeError, "['a'] is traced"),
        (lambda path: save(path, 1, metadata=[1]), TypeError, "metadata must be a dict"),
        (lambda path: save(path, 1, metadata={1: 1}), TypeError, "keys of metadata must be strings"),
        (lambda path: save(path, 1, metadata={"a": np.ones(2)}), TypeError, "metadata['a'] is float64[2]"),
        (lambda path: save(path, 1, metadata={"a": key()}), TypeError, "metadata['a'] is key"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(path, call, error, message):
    save(path, "old")
    with pytest.raises(error, match=f"cannot save {re.escape(str(path))}: .*{re.escape(message)}"):
        call(path)
    assert load(path) == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("function", [save, load])
def test_swapped_arguments_are_refused(path, function):
    with pytest.raises(TypeError, match=r"takes a path first.*got a dict"):
        function({"a": 1}, path)


@pytest.mark.parametrize("call", [lambda path: save(path, 1), load, load_metadata])
def test_a_missing_path_or_a_folder_is_named(path, call):
    with pytest.raises(FileNotFoundError, match=re.escape(str(path / "file"))):
        call(path / "file")
    with pytest.raises(IsADirectoryError, match=f"not of a folder.*{re.escape(str(path.parent))}"):
        call(path.parent)


@pytest.mark.parametrize(
    ("stored", "info", "states", "needs_like"),
    [
        ({"a": 1, "states": (2, 3)}, {"a": 1}, (2, 3), False),
        ({"states": (2, 3)}, None, (2, 3), False),
        ({"a": 1}, {"a": 1}, None, False),
        (None, None, None, False),
        ({"states": (2, 3)}, {}, (2, 3), True),
        ({"states": 4}, {"states": 4}, None, True),
    ],
)
def test_a_trajectory_stored_with_its_states_in_info_has_them_as_a_field(
    stored, info, states, needs_like, tmp_path
):
    old = {"runs": [FormerTrajectory(*range(6), stored, None)]}
    new = {"runs": [jaxenv.Trajectory(*range(6), info, None, states)]}
    jaxenv.save(path := tmp_path / "old.npz", old)
    for opened in (jaxenv.load(path, new), *([] if needs_like else [jaxenv.load(path)])):
        assert opened == new
        assert isinstance(opened["runs"][0], jaxenv.Trajectory)
    assert jaxenv.load(path, old) == old  # a user's own class of those fields


def test_a_file_is_compressed_unless_that_is_turned_off(tmp_path):
    cells = np.random.default_rng(0).random((1000, 10, 10, 4)) < 0.03
    save(small := tmp_path / "small.npz", cells)
    save(large := tmp_path / "large.npz", cells, compress=False)
    assert 10 * small.stat().st_size < cells.nbytes < large.stat().st_size
    for path in (small, large):
        assert_same(load(path), cells)

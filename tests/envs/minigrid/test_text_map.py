"""Levels from text maps."""

import collections
import re

import jax
import numpy as np
import pytest
from minigrid.core.world_object import Ball, Box, Door, Goal, Key, Lava, Wall

import jaxenv

CLEAN = "# # # #\n> Kr . G\n~ # # #"


def make(desc, **params):
    return jaxenv.make("MiniGrid-TextMap-v0", desc=desc, **params)


def test_each_symbol_is_the_originals_object():
    symbols = {
        "#": Wall(),
        "~": Lava(),
        "G": Goal(),
        "Gb": Goal("blue"),
        "K": Key("yellow"),
        "Kr": Key("red"),
        "Bg": Ball("green"),
        "Xp": Box("purple"),
        "Oy": Door("yellow", is_open=True),
        "De": Door("grey"),
        "Lb": Door("blue", is_locked=True),
    }
    env = make(" ".join([*symbols, ".", "<"]), view="full_image", mission="fetch the clé")
    image = jax.jit(env.reset)(jax.random.key(0))[1].obs[:, 0]
    assert image.tolist() == [*(list(held.encode()) for held in symbols.values()), [1, 0, 0], [10, 0, 2]]
    env = env.with_params(view="mission")
    assert env.observation_space.decode(jax.jit(env.reset)(jax.random.key(0))[1].obs) == "fetch the clé"


@pytest.mark.parametrize(
    "desc",
    [
        "\ufeff\r\n  # # # #\r\n\r\n  > kR . g \r\n  ~ # # #\r\n",
        "####\n>\tKr\t.\tG\n~###",
        CLEAN.encode(),
        CLEAN.splitlines(),
        [line.split() for line in CLEAN.splitlines()],
        np.array([line.split() for line in CLEAN.splitlines()]),
    ],
)
def test_a_map_as_people_save_it_reads_like_the_clean_one(desc):
    assert make(desc) == make(CLEAN) == make(desc).with_params(max_steps=None)


@pytest.mark.parametrize(
    ("desc", "message"),
    [
        ("###\n\n#>?\n###", "has '?' in row 2, column 3"),
        ("# # #\n> Kr Kz", "has 'KZ' in row 2, column 3"),
        ("####\n>KrG", "has 'R' in row 2, column 3"),
        ("# #r\n> G", "has '#R' in row 1, column 2"),
        ("###\n>G\n###", "ragged at row 2, column 3"),
        ("###\n>.G.", "ragged at row 2, column 4"),
        (">" + "." * 32, "row 1, column 33; the limit is 32"),
        (">" + "\n." * 32, "row 33, column 1; the limit is 32"),
        (">" + "K" * 29 + ("\n" + "K" * 30) * 2, "one thing too many in row 3, column 6"),
        (">\t\tG\n.\t\t.", "nothing between two tabs in row 1, column 2"),
        ("#.G", "has no start"),
        (" \n", "is empty"),
    ],
)
def test_a_bad_map_is_refused_with_its_row_and_column(desc, message):
    with pytest.raises(ValueError, match=f"^TextMap.desc .*{re.escape(message)}"):
        make(desc)


def test_every_start_is_equally_likely():
    env = make("v.@^").unwrapped
    states = jax.jit(jax.vmap(env.initial))(jax.random.split(jax.random.key(0), 12_000))
    poses, counts = np.unique(np.stack([states.x, states.direction], 1), axis=0, return_counts=True)
    assert poses.tolist() == [[0, 1], [2, 0], [2, 1], [2, 2], [2, 3], [3, 3]]
    np.testing.assert_allclose(counts, [4000, 1000, 1000, 1000, 1000, 4000], atol=5 * 52)


def test_the_edges_of_the_widest_map_are_walls():
    env = make(">" + "." * 31, view="image").unwrapped
    poses = np.int32([(31, 0), (31, 1), (0, 2), (0, 3)])

    def walk(x, direction):
        start = env.initial(jax.random.key(0))._replace(x=x, direction=direction)
        state, timestep = env.step(jax.random.key(0), start, 2)
        return state.x, state.y, timestep.obs[3, 5]

    x, y, ahead = jax.jit(jax.vmap(walk))(*poses.T)
    assert (x.tolist(), y.tolist(), ahead.tolist()) == ([31, 31, 0, 0], [0] * 4, [list(Wall().encode())] * 4)


@pytest.mark.parametrize(
    "maps",
    [
        ["\ufeff>.\r\n\r\n.g\r\n", b"G.\n.<"],
        [[">.", ".G"], ["G.", ".<"]],
        [["> .", ". G"], ["G .", ". <"]],
        [[[">", "."], [".", "G"]], [["G", "."], [".", "<"]]],
    ],
)
def test_a_list_of_maps_reads_alike_in_any_spelling(maps):
    env = make(maps, view="full_image")
    assert env == make([">.\n.G", "G.\n.<"], view="full_image") == env.with_params(max_steps=None)
    assert env.observation_space.shape == (2, 2, 3)


def test_each_map_of_a_list_is_equally_likely_and_padded_with_walls():
    maps = ["@\nG", "> Kr ~\nG Lr v", [">..G"]]
    padded = ["@###\nG###", "> Kr ~ #\nG Lr v #", ">..G\n####"]

    def images(desc, count):
        env = make(desc, view="full_image")
        images = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.key(0), count))[1].obs
        return collections.Counter(image.tobytes() for image in np.asarray(images))

    found, alone = images(maps, 6000), [images(each, 100) for each in padded]
    expected = {image: 2000 / len(starts) for starts in alone for image in starts}
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[image] for image in expected], list(expected.values()), atol=5 * 37)


def test_a_bad_map_of_a_list_is_refused_by_its_index():
    with pytest.raises(ValueError, match=r"TextMap\.desc\[1\] has no start"):
        make([">.\n.G", "..\n.G"])

"""Levels of a maze from arrays and from text, their edits and their shortest paths."""

import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.support import assert_same, compilations, key, mesh_of

MAZE = jaxenv.make("MiniGrid-Maze-v0").unwrapped
ROOMY = MAZE.with_params(max_width=5, max_height=4, max_objects=4, allow_lava=True)
NARROW = MAZE.with_params(max_width=4)
SMALL = {"walls": [[0, 1, 0], [0, 0, 0]], "agent_pos": (0, 0), "agent_dir": 1, "goal_pos": (2, 0)}
FURNISHED = """
    >  .  #  .
    Kr .  Lr G
    ~  Ob #  Gb
"""
KEY, OPEN_DOOR, NOTHING = (5, 0, 0), (4, 2, 0), (0,) * 5


def test_a_small_level_is_padded_with_walls():
    arrays = MAZE.to_arrays(MAZE.from_arrays(**SMALL))
    assert_array_equal(arrays.pop("walls"), np.pad(SMALL["walls"], ((0, 11), (0, 10)), constant_values=1))
    assert {name: part.tolist() for name, part in arrays.items()} == {
        "agent_pos": [0, 0],
        "agent_dir": 1,
        "goal_pos": [2, 0],
    }
    assert_same(MAZE.from_arrays(**SMALL), MAZE.from_text("v#G\n..."))


def test_a_level_is_the_same_in_every_maze_that_is_wide_enough():
    closed = ">...\n####\n...G"
    assert_same(NARROW.from_text(closed), MAZE.from_text(closed))
    assert MAZE.shortest_path(NARROW.from_text(closed)) == np.inf
    assert MAZE.to_arrays(jax.jit(NARROW.initial)(key()))["walls"][:, 4:].all()


def test_objects_and_lava_are_those_of_the_text_map():
    level = ROOMY.from_text(FURNISHED)
    arrays = ROOMY.to_arrays(level)
    assert arrays["objects"].tolist() == [[0, 1, *KEY], [2, 1, 4, 0, 2], [1, 2, *OPEN_DOOR], [3, 2, 8, 2, 0]]
    assert np.argwhere(arrays["lava"]).tolist() == [[2, 0]]
    assert_same(ROOMY.from_arrays(**arrays), level)
    text_map = jaxenv.make("MiniGrid-TextMap-v0", desc=FURNISHED, agent_view_size=5, see_through_walls=True)
    # Fetch the key, unlock the door and walk to the goal.
    actions = np.int32([1, 3, 2, 0, 2, 5, 2, 2])

    def play(env, start):
        return jax.jit(lambda: jax.lax.scan(lambda *both: env.step(key(), *both), start, actions))()

    (state, ours), (_, expected) = play(ROOMY, level), play(text_map, text_map.reset(key())[0])
    assert_array_equal(ours.obs["image"][:-1], expected.obs["image"][:-1])
    assert ours.terminated.tolist() == expected.terminated.tolist() == [False] * 7 + [True]
    ended = ROOMY.to_arrays(state)
    assert (ended["agent_pos"].tolist(), ended["objects"][0].tolist()) == ([2, 1], [-1, -1, *KEY])
    assert_same(ROOMY.from_arrays(**ended), state._replace(steps=level.steps))


def test_levels_of_any_size_compile_nothing_and_share_one_program():
    env = jaxenv.make("MiniGrid-Maze-v0")
    start = jax.jit(env.reset_to)
    start(first := key(), MAZE.from_arrays(**SMALL))
    with compilations() as compiled:
        for side in (3, 8, 13):
            start(first, MAZE.from_arrays(**SMALL | {"walls": np.zeros((side, side), bool)}))
            start(first, MAZE.from_text(">" + "." * (side - 2) + "G"))
    assert not compiled


def test_traced_parts_and_batches_give_the_same_levels():
    levels = jax.jit(jax.vmap(jax.vmap(ROOMY.initial)))(jax.random.split(key(), (2, 3)))
    arrays = ROOMY.to_arrays(levels)
    assert_same(ROOMY.from_arrays(**arrays), levels)
    assert_same(jax.jit(jax.vmap(lambda arrays: ROOMY.from_arrays(**arrays)))(arrays), levels)
    turned = jax.jit(lambda direction: MAZE.from_arrays(**SMALL | {"agent_dir": direction}))(np.arange(2))
    assert_same(turned, MAZE.from_text([">#G\n...", "v#G\n..."]))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\r\n  v#G\r\n\r\n  ...\r\n",
        "V # g\n. . .",
        b"v#G\n...",
        ["v#G", "..."],
        np.array(["v#G", "..."]),
    ],
)
def test_a_map_as_people_save_it_reads_like_the_clean_one(text):
    assert_same(MAZE.from_text(text), MAZE.from_arrays(**SMALL))
    assert_same(MAZE.from_text([text]), MAZE.from_arrays(**SMALL | {"agent_dir": [1]}))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"walls": np.zeros((2, 6))}, "too many columns: 6, where the maze's max_width is 5"),
        ({"walls": np.zeros((5, 3))}, "too many rows: 5, where the maze's max_height is 4"),
        ({"objects": [NOTHING] * 5}, "objects besides its goal: 5, where the maze's max_objects is 4"),
        ({"walls": [0, 1]}, "walls must have shape (..., height, width), got (2,)"),
        ({"walls": [[0, 2, 0]]}, "walls has 2, which is neither 0 nor 1"),
        ({"walls": "v#G"}, "walls must be an array of bools"),
        ({"walls": [[0], [0, 0]]}, "walls must be an array of bools"),
        ({"agent_pos": (0.5, 0)}, "agent_pos must be an array of integers"),
        ({"goal_pos": None}, "goal_pos must be an array of integers"),
        ({"agent_pos": (0, 0, 0)}, "agent_pos must have shape (..., 2)"),
        ({"agent_pos": (1, 0)}, "agent_pos has [1, 0], in a wall"),
        ({"agent_pos": (2, 0)}, "agent_pos has [2, 0], in the cell of the goal"),
        ({"agent_pos": (2**32, 0)}, "agent_pos has [4294967296, 0], outside"),
        ({"goal_pos": [(2, 0), (0, 2)]}, "goal_pos has [0, 2] in level 1, outside the 3 columns and 2 rows"),
        ({"agent_dir": 4}, "agent_dir has 4, not from 0 to 3"),
        ({"agent_dir": [0] * 3, "goal_pos": [(2, 0)] * 2}, "got agent_dir (3,), goal_pos (2,)"),
        ({"lava": np.zeros((3, 2))}, "lava must have the shape of walls"),
        ({"lava": SMALL["walls"]}, "lava has [1, 0], a cell that is also a wall"),
        ({"lava": [[1, 0, 0], [0, 0, 0]]}, "agent_pos has [0, 0], in a wall or in lava"),
        ({"objects": [(0, 1, 2, 0, 0)]}, "an unknown object"),
        ({"objects": [(0, 1, 5, 0, 1)]}, "an unknown object"),
        ({"objects": [(0, 1, *KEY), (0, 1, *OPEN_DOOR)]}, "objects has [0, 1, 4, 2, 0], in the cell of"),
        ({"objects": [(0, 0, *KEY)]}, "agent_pos has [0, 0], in the cell of"),
        ({"objects": [(-1, -1, *KEY)] * 2}, "a second object in the agent's hand"),
        ({"objects": [(-1, -1, *OPEN_DOOR)]}, "outside"),
    ],
)
def test_bad_arrays_are_refused_by_name(parts, message):
    with pytest.raises((TypeError, ValueError), match=f"^Maze.from_arrays: .*{re.escape(message)}"):
        ROOMY.from_arrays(**SMALL | parts)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MAZE.from_text([">.\n.G", ">G" + "\n.." * 13]), "text[1] has too many rows: 14"),
        (lambda: MAZE.from_text(">KG"), "max_objects is 0"),
        (lambda: MAZE.from_text(">~G"), "allow_lava=True"),
        (lambda: MAZE.from_text(">.."), "has no goal"),
        (lambda: MAZE.from_text("@.G"), "has several starts"),
        (lambda: MAZE.from_text([">.\n.G", ">?\n.G"]), "text[1] has '?' in row 1, column 2"),
        (lambda: MAZE.from_arrays(**SMALL, lava=np.zeros((2, 3))), "allow_lava=True"),
        (
            lambda: jax.jit(lambda walls: MAZE.from_arrays(**SMALL | {"walls": walls}))(np.eye(14)),
            "max_width",
        ),
        (lambda: MAZE.to_arrays(ROOMY.from_text(">G")), "state.terrain must have shape (1, 13), got (2, 4)"),
        (lambda: NARROW.shortest_path(MAZE.from_text(">...G")), "past the maze's max_width of 4"),
        (lambda: NARROW.reset_to(key(), MAZE.from_text(">...G")), "past the maze's max_width of 4"),
        (lambda: MAZE.with_params(max_height=7).reset_to(key(), MAZE.from_text(">G")), "max_height=7"),
        (lambda: MAZE.mutate(jax.random.split(key()), MAZE.from_text(">G")), "mutate takes one key"),
        (lambda: MAZE.shortest_path(SMALL), "takes a level or a state"),
        (lambda: MAZE.mutate(key(), MAZE.from_text(">G"), -1), "num_edits must be at least 0"),
        (lambda: jax.jit(MAZE.mutate)(key(), MAZE.from_text(">G"), 1.5), "num_edits must be one int"),
        (lambda: MAZE.with_params(max_width=2, max_height=2, num_walls=3), "num_walls must be at most 2"),
        (lambda: MAZE.reset_to(key(), MAZE.from_text(">G")._replace(x=1)), "cannot stand on the goal"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(call, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        call()


def test_a_shortest_path_counts_turns_and_goes_round_what_is_in_its_way():
    fewest = {
        ">G\n..": 1,
        "<G\n..": 3,
        "^#G\n...": 8,
        ">OG\n...": 2,
        ">DG\n...": 7,
        ">~G\n...": 7,
        ">KG\n.#.": np.inf,
        "> . . . G\nGb . . . .": 2,
        "G#..>\n.#...": np.inf,  # the edges do not wrap round
    }
    assert ROOMY.shortest_path(ROOMY.from_text(list(fewest))).tolist() == list(fewest.values())


def test_edits_keep_a_level_valid_and_move_only_walls_and_the_goal():
    levels = ROOMY.from_text([FURNISHED] * 200)
    edited = ROOMY.mutate(key(), levels, 30)
    before, after = ROOMY.to_arrays(levels), ROOMY.to_arrays(edited)
    assert_same(ROOMY.from_arrays(**after), edited)
    assert {name for name in before if (before[name] != after[name]).any()} == {"walls", "goal_pos"}
    assert len(np.unique(after["goal_pos"], axis=0)) == 20 - 6  # all but the agent's, the objects' and lava
    assert_same(ROOMY.mutate(key(), levels, 0), levels)


def test_a_goal_with_nowhere_to_go_stays():
    levels = ROOMY.from_text([">G\n##"] * 200)
    assert_array_equal(ROOMY.mutate(key(), levels).things, levels.things)


def test_edits_and_paths_pass_the_checks_of_shard_map():
    def fewest(keys):
        return MAZE.shortest_path(MAZE.mutate(keys[0], MAZE.from_text([">.\n.G"]), 3))

    sharded = jax.shard_map(fewest, mesh=mesh_of(8), in_specs=jax.P("lanes"), out_specs=jax.P("lanes"))
    assert jax.eval_shape(sharded, jax.random.split(key(), 8)).shape == (8,)


@pytest.mark.parametrize("kind", ["threefry2x32", "rbg"])
def test_a_raw_key_makes_the_edits_of_its_typed_key(kind):
    levels = ROOMY.from_text([FURNISHED] * 200)
    with jax.default_prng_impl(kind):
        assert_same(*(ROOMY.mutate(make(0), levels, 30) for make in (jax.random.PRNGKey, jax.random.key)))

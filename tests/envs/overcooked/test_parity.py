"""Both start from one of our states, and then take the same actions."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from docs.pictures.scenes_crowds import cook, together
from jaxenv.envs.overcooked._kitchen import COOKED, POT
from jaxenv.envs.overcooked._layouts import LAYOUTS
from tests.envs.samples import by_value, disagreements
from tests.support import deep, key

pytestmark = pytest.mark.slow

EVERY_OPTION = {
    "agent_view_size": 2,
    "random_reset": True,
    "start_cooking_interaction": True,
    "negative_rewards": True,
    "sample_recipe_on_delivery": True,
    "indicate_successful_delivery": True,
    "op_ingredient_permutations": [0, 2, 3],
}
CROWDED = "WPLPW\n0AAA1\n2A A3\nWBXRW"


def original(layout, recipes=None, **options):
    from jaxmarl.environments.overcooked_v2 import OvercookedV2
    from jaxmarl.environments.overcooked_v2.layouts import Layout

    return OvercookedV2(layout if layout in LAYOUTS else Layout.from_string(layout, recipes), **options)


def as_theirs(theirs, state):
    from jaxmarl.environments.overcooked_v2.common import Agent, Position
    from jaxmarl.environments.overcooked_v2.overcooked import State

    cooks = Agent(pos=Position(x=state.x, y=state.y), dir=state.direction, inventory=state.held)
    grid = jnp.stack([jnp.int32(theirs.layout.static_objects), state.items, state.timers], -1)
    return State(
        jnp.bool_(False), jnp.int32(0), cooks, grid, state.recipe, state.delivered, state.permutations
    )


def compare(layout, lanes, steps, **options):
    env, theirs = (
        jaxenv.make("overcooked/cramped_room-v2", layout=layout, **options),
        original(layout, **options),
    )
    task, rng, met = env.unwrapped, np.random.default_rng(0), collections.Counter()

    def stacked(by_agent):
        return jnp.stack([by_agent[name] for name in theirs.agents])

    @jax.jit
    @jax.vmap
    def step(key, state, their_state, action):
        state, timestep = env.step(key, state, action)
        _, after, reward, done, info = theirs.step_env(
            key, their_state, dict(zip(theirs.agents, action, strict=True))
        )
        is_drawn = after.new_correct_delivery & task.sample_recipe_on_delivery
        after = after.replace(recipe=jnp.where(is_drawn, state.inner.recipe, after.recipe))
        found = timestep.obs, timestep.reward, timestep.info["shaped_reward"], timestep.done
        expected = (
            stacked(theirs.get_obs(after)),
            stacked(reward),
            stacked(info["shaped_reward"]),
            done["__all__"],
        )
        return state, after, found, expected, timestep.info["deliveries"]

    state = jax.jit(jax.vmap(env.reset))(jax.random.split(key(), lanes))[0]
    if task.random_reset:  # which seldom puts the right soup in a pot
        is_ready = (np.arange(lanes) % 4 == 0)[:, None, None] & (task._kitchen.fixtures == POT)
        items = jnp.where(is_ready, state.inner.recipe[:, None, None] | COOKED, state.inner.items)
        state = state._replace(inner=state.inner._replace(items=items, timers=state.inner.timers * ~is_ready))
    their_state = jax.jit(jax.vmap(lambda state: as_theirs(theirs, state)))(state.inner)
    for time in range(steps):
        before = jax.device_get(state.inner)
        each = [type(before)(*(field[lane] for field in before)) for lane in range(lanes)]
        action = np.array(
            [together(cook, task, own, rng, (0.1, 0.6, 1)[lane % 3]) for lane, own in enumerate(each)]
        )
        state, their_state, *rest = step(jax.random.split(key(time + 1), lanes), state, their_state, action)
        found, expected, deliveries = jax.device_get(rest)
        jax.tree.map(assert_array_equal, found, expected)
        assert_array_equal(deliveries > 0, their_state.new_correct_delivery)
        task.validate_state(each[time % lanes])
        met.update([*found[1][:, 0], *(f"shaped {value:.0f}" for value in found[2].flat)])
        met["new recipe"] += (before.recipe != state.inner.recipe).sum()
    assert env.observation_space.expand(lanes).contains(found[0])
    return +met


def test_whole_episodes_in_the_cramped_room_equal_the_originals():
    met = compare("cramped_room", 6, 400)
    assert met[20] >= 10
    assert met.keys() >= {"shaped 3", "shaped 5"}


def test_a_crowded_map_of_ones_own_with_every_option_equals_the_original():
    met = compare(CROWDED, 48, 60, recipes=[[0, 0, 0], [0, 0, 3]], **EVERY_OPTION)
    assert met.keys() >= {20, -20, -5, "shaped 3", "shaped 5", "new recipe"}


@pytest.mark.parametrize("layout", [deep(name) for name in [*LAYOUTS, CROWDED]])
def test_every_layout_equals_the_originals(layout):
    assert compare(layout, 300, 24, random_reset=True).keys() >= {20, "shaped 3", "shaped 5"}


def test_the_layouts_are_the_originals():
    from jaxmarl.environments.overcooked_v2.layouts import overcooked_v2_layouts

    assert LAYOUTS.keys() == overcooked_v2_layouts.keys()
    for name, theirs in overcooked_v2_layouts.items():
        kitchen = jaxenv.make(f"overcooked/{name}-v2").unwrapped._kitchen
        assert_array_equal(
            np.array([0, 1, 4, 5, 6, 7, *range(9, 20)])[kitchen.fixtures + 1], theirs.static_objects
        )
        assert kitchen.starts.tolist() == [y * theirs.width + x for x, y in theirs.agent_positions]
        assert sorted(map(list, kitchen.recipes)) == sorted(theirs.possible_recipes)
        assert kitchen.ingredients == theirs.num_ingredients


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ("WPWLW\n0A1AW\n2AW 3\nW W W\nWBWXR", EVERY_OPTION),
        deep("two_rooms", {"random_reset": True}),
        deep("cramped_room_v2", {"random_agent_positions": True}),
        deep("cramped_room", {}),
    ],
)
def test_starts_agree_in_distribution(layout, options):
    def summary(state):
        cooks = state.agents
        places = {"cell": 10 * cooks.pos.y + cooks.pos.x, "direction": cooks.dir, "held": cooks.inventory}
        shuffled = {"order": state.ingredient_permutations} if "op_ingredient_permutations" in options else {}
        return by_value(grid=state.grid, recipe=state.recipe, **places, **shuffled)

    theirs, keys = original(layout, **options), jax.random.split(key(), 8192)
    env = jaxenv.make("overcooked/cramped_room-v2", layout=layout, **options).unwrapped
    both = jax.jit(jax.vmap(lambda key: (as_theirs(theirs, env.initial(key)), theirs.reset(key)[1])))(keys)
    assert disagreements(*map(summary, jax.device_get(both))) == []

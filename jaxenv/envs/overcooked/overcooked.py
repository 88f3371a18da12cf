"""Put three ingredients in a pot, let them cook, fetch a plate, and carry the soup to the window.

Observation: For each cook, planes of small whole numbers over the kitchen, or over the cells within
    `agent_view_size`: itself (place, direction, item), the other cooks, the fixtures, the items that lie
    about, the recipe where it is shown, and the pots' timers.
Actions: Right 0, down 1, left 2, up 3, stay 4, and interact 5 with what the cook faces. Cooks who would share
    a cell or swap stay where they are.
Reward: For all cooks, 20 for each soup of the recipe, and -5 for a press of the button.
    `info["shaped_reward"]` has each cook's own for steps on the way: 3 for a useful ingredient or plate, and
    5 for starting or fetching the right soup. `info["deliveries"]` counts the step's right soups.
End: At the time limit.
Picture: The cooks point where they face. Pots are black, the window green, and the recipe is on a pale sign.
Reference: JaxMARL 0.2.0's `overcooked_v2`.
Differences: The time limit truncates, and the planes are uint8. A map must be closed, and the cooks must
    reach a pot, plates, a window and an ingredient. The `featurized` observation is left out, and
    `reset_to` stands in for `initial_state_buffer`.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, Outcome, random, spaces, static
from jaxenv.envs._lanewise import total
from jaxenv.envs.overcooked import _drawing, _kitchen, _rules, _sight, _starts
from jaxenv.envs.overcooked._kitchen import Kitchen, OvercookedState
from jaxenv.ops import Packed, jit_method, lanes_last
from jaxenv.validate import require, require_within


class Overcooked(Env):
    """The cooks of one kitchen, who share a reward."""

    _: KW_ONLY
    layout: Any = static("cramped_room")  # a layout's name, or a map as a string or a list of rows
    recipes: Any = static(None)  # lists of three ingredients; None for the layout's, or all that a map allows
    agent_view_size: int | None = static(None, at_least=1, at_most=32)  # cells seen each way; None for all
    random_agent_positions: bool = static(False)  # each cook starts anywhere in its room
    random_reset: bool = static(False)  # that, and with things in hands, on counters and in pots
    start_cooking_interaction: bool = static(False)  # a pot waits for an empty hand, full or not
    negative_rewards: bool = static(False)  # a wrong soup costs 20
    sample_recipe_on_delivery: bool = static(False)  # the recipe is drawn again after each right soup
    indicate_successful_delivery: bool = static(False)  # one more plane marks the window after a right soup
    op_ingredient_permutations: Any = static(None)  # ingredients that each cook sees shuffled, for other-play

    max_episode_steps = 400
    render_fps = 8
    action_names = ("right", "down", "left", "up", "stay", "interact")

    def __post_init__(self) -> None:
        object.__setattr__(self, "layout", _kitchen.as_layout(self.layout))
        kinds, shuffled = range(self._kitchen.ingredients), self.op_ingredient_permutations or ()
        if not isinstance(shuffled, tuple) or len(set(shuffled).intersection(kinds)) != len(shuffled):
            raise ValueError(
                f"Overcooked.op_ingredient_permutations must be a list of different ingredients from 0 to "
                f"{kinds[-1]}, got {shuffled!r}"
            )

    @property
    def sparse_reset(self) -> Any:  # type: ignore[override]
        return (self.random_reset or self.random_agent_positions or self._sight.is_permuted) and "cpu"

    @property
    def possible_recipes(self) -> Any:
        """int32 (recipes, 3): the ingredients of each that can be ordered."""
        return np.array(self._kitchen.recipes, np.int32)

    @property
    def _kitchen(self) -> Kitchen:
        return _kitchen.kitchen_of(self.layout, self.recipes)

    @property
    def _sight(self) -> _sight.Sight:
        options = self.indicate_successful_delivery, bool(self.op_ingredient_permutations)
        return _sight.Sight(self._kitchen, self.agent_view_size, *options)

    @property
    def _full_sight(self) -> Any:
        return self._sight._replace(reach=None, is_permuted=False, is_global=True)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, self._sight.highest, (len(self._kitchen.starts), *self._sight.shape), np.uint8)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self.action_names), shape=len(self._kitchen.starts))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (len(self._kitchen.starts),))

    @property
    def global_state_space(self) -> spaces.Box:
        highest = np.tile(self._sight.highest, self._kitchen.fixtures.size)
        return spaces.Box(0, highest, highest.shape, np.uint8)

    @jit_method
    def initial(self, key: Array) -> OvercookedState:
        order_key, permutation_key, cooks_key, clutter_key = random.split(key, 4)
        state = _starts.tidy(order_key, self._kitchen)
        if self.op_ingredient_permutations:
            state = _starts.with_permutations(permutation_key, state, self.op_ingredient_permutations)
        if self.random_agent_positions or self.random_reset:
            state = _starts.with_cooks_anywhere(cooks_key, state, self._kitchen)
        if self.random_reset:
            state = _starts.with_clutter(clutter_key, state, self._kitchen, self.start_cooking_interaction)
        return state

    @jit_method
    def transition(
        self, key: Array, state: OvercookedState, action: Array
    ) -> tuple[OvercookedState, Outcome]:
        state, reward, info = self._play(state, action)
        if self.sample_recipe_on_delivery:
            state = state._replace(
                recipe=jnp.where(state.delivered, _starts.order(key, self._kitchen), state.recipe)
            )
        return state, Outcome(reward, False, info=info)

    @lanes_last
    def _play(self, state: OvercookedState, action: Array) -> tuple[OvercookedState, Array, dict[str, Array]]:
        rules = _rules.Rules(self._kitchen.fixtures, self.start_cooking_interaction, self.negative_rewards)
        state, earned = _rules.stepped(rules, state, action)
        info = {"shaped_reward": jnp.float32(earned.shaped), "deliveries": total(earned.delivers)}
        return state, jnp.broadcast_to(total(earned.reward), action.shape), info

    @jit_method
    def observe(self, state: OvercookedState) -> Array:
        return self._planes(state).unpacked(np.uint8).reshape(-1, *self._sight.shape)

    @jit_method
    def observe_globally(self, state: OvercookedState) -> Array:
        """The first cook's planes of the whole kitchen, flat, with the recipe and the buttons' timers."""
        return self._all_planes(state).unpacked(np.uint8).ravel()

    @lanes_last
    def _planes(self, state: OvercookedState) -> Packed:
        return _sight.planes(self._sight, state)

    @lanes_last
    def _all_planes(self, state: OvercookedState) -> Packed:
        return _sight.planes(self._full_sight, state)

    def validate_state(self, state: OvercookedState) -> None:
        kitchen = self._kitchen
        fixtures, (height, width) = kitchen.fixtures, kitchen.fixtures.shape
        longest = np.select(
            [fixtures == _kitchen.POT, fixtures == _kitchen.BUTTON],
            [_kitchen.COOKING_STEPS, _kitchen.BUTTON_STEPS],
        )
        require_within(state, x=(0, width - 1), y=(0, height - 1), direction=(0, 3))
        require_within(
            state, held=(0, (4 << 2 * kitchen.ingredients) - 1), items=(0, (4 << 2 * kitchen.ingredients) - 1)
        )
        require(
            (state.timers >= 0) & (state.timers <= longest),
            "state.timers must be at most 20 in a pot, 10 at a button, and else 0",
        )
        require(fixtures[state.y, state.x] == _kitchen.FLOOR, "the cooks must stand on the floor")
        require(
            len(set(state.y * width + state.x)) == len(state.x), "the cooks must stand in different cells"
        )
        can_hold = np.isin(fixtures, (_kitchen.COUNTER, _kitchen.POT))
        require(can_hold | (state.items == 0), "state.items must be 0 but on counters and in pots")
        require(state.recipe in kitchen.orders, f"state.recipe must be one of {kitchen.orders.tolist()}")
        is_whole = np.sort(state.permutations) == np.arange(kitchen.ingredients)
        require(is_whole, "each row of state.permutations must have every ingredient once")

    def render(self, state: OvercookedState) -> Array:
        return _drawing.picture(self._kitchen, state)

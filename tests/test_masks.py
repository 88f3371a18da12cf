"""`jaxenv.masks`, as a user's wrapper or learner calls it."""

import jax
import numpy as np
from numpy.testing import assert_array_equal

from jaxenv import masks, spaces
from tests.support import key

MASK = np.array([False, True, False, True])


def test_a_mask_is_found_in_an_observation_and_in_its_space():
    space = spaces.Box(0, 1, (4,), bool)
    assert masks.mask_of({"action_mask": MASK}) is MASK
    assert masks.mask_of(spaces.Dict(action_mask=space)) == space
    assert masks.mask_of({"board": MASK}) is masks.mask_of(MASK) is masks.mask_of(space) is None


def test_the_mask_and_the_mover_outlive_a_change_to_the_rest():
    rest, kept = masks.split_mask({"board": 5, "action_mask": 6, "current_player": 1})
    assert rest == masks.join_mask(rest, {}) == {"board": 5}
    assert masks.join_mask(7, kept) == {"observation": 7, "action_mask": 6, "current_player": 1}
    assert masks.split_mask({"current_player": 1}) == ({"current_player": 1}, {})


def test_a_sample_is_any_of_the_legal_actions():
    def drawn(obs):
        keys = jax.random.split(key(), 64)
        return np.unique(
            jax.jit(jax.vmap(lambda key: masks.sample_legal(spaces.Discrete(4), key, obs)))(keys)
        )

    assert_array_equal(drawn({"action_mask": MASK}), [1, 3])
    assert_array_equal(drawn(MASK), [0, 1, 2, 3])

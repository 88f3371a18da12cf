"""The pictures show the state, at every size."""

import jax
import numpy as np
import pytest

from jaxenv.render import Canvas
from tests.envs.bsuite.support import make
from tests.support import key

pytestmark = pytest.mark.slow


def places(picture, color):
    """The (right, down) of the pixels that are all but exactly of one color."""
    rgb = list(bytes.fromhex(Canvas.PALETTE[color][1:]))
    return np.argwhere(np.abs(np.int32(picture) - rgb).max(-1) < 30)[:, ::-1]


@pytest.mark.parametrize(
    ("name", "params", "change", "direction"),
    [
        ("Catch", {"rows": 1024, "columns": 1024}, {"ball_row": 1023, "ball_column": 1023}, (1, 1)),
        ("Catch", {"rows": 2, "columns": 1}, {"ball_row": 1}, (0, 1)),
        ("DeepSea", {"size": 1024}, {"row": 1024, "column": 1023}, (1, 1)),
        ("DeepSea", {"size": 1}, {"row": 1}, (0, 1)),
        ("MemoryChain", {"num_bits": 1024}, {"steps": 6}, (1, 0)),
        ("UmbrellaChain", {"chain_length": 1}, {"steps": 1}, (1, 0)),
        ("DiscountingChain", {}, {"steps": 100, "chain": 0}, (1, -1)),
        ("CartpoleSwingup", {"x_threshold": 50}, {"x": -40.0, "theta": 0.0}, (-1, -1)),
    ],
    ids=str,
)
def test_the_red_part_is_in_sight_and_moves_with_the_state(name, params, change, direction):
    env = make(name, **params)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(env.initial, key()))
    start = zeros._replace(theta=np.float32(np.pi)) if name == "CartpoleSwingup" else zeros
    moved = start._replace(
        **{field: getattr(start, field).dtype.type(value) for field, value in change.items()}
    )
    before, after = map(jax.jit(env.render), (start, moved))
    assert 192 <= before.shape[1] <= 290
    shift = places(after, "red").mean(0) - places(before, "red").mean(0)
    assert tuple(np.sign(shift) * (np.abs(shift) > 5)) == direction


@pytest.mark.parametrize("arms", [1, 11, 65_536])
def test_the_ball_is_on_the_yellow_bar_after_a_pull_of_the_best_arm(arms):
    env = make("SimpleBandit", num_actions=arms)
    start = env.initial(key())
    best = np.int32(env.tables().expected_reward().argmax())
    before, after = map(jax.jit(env.render), (start, start._replace(last_arm=best)))
    assert len(places(before, "red")) == 0
    assert abs(places(after, "red")[:, 0].mean() - places(after, "yellow")[:, 0].mean()) < 1

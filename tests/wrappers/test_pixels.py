"""Pictures as observations."""

import gymnasium
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxenv import spaces
from jaxenv.wrappers import AddRenderObservation
from tests.support import key, quick_jit
from tests.wrappers.twins import Masked, Mixed, Painted, Twin, assert_like_gymnasium


class PaintedMixed(Mixed):
    render = Masked.render


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "options"),
    [
        (Painted(), {}),
        (Painted(), {"render_only": False, "obs_key": "numbers"}),
        (PaintedMixed(), {"render_only": False, "render_key": "picture"}),
    ],
)
def test_pictures_are_observed_as_in_gymnasium(env, options):
    assert_like_gymnasium(env, lambda wrappers, env: wrappers.AddRenderObservation(env, **options))


def first_view(env):
    state, timestep = quick_jit(env.reset)(key())
    assert env.observation_space == spaces.Box(0, 255, timestep.obs.shape, timestep.obs.dtype)
    return np.asarray(timestep.obs), state.inner


@pytest.mark.parametrize("shape", [(3, 5), (4, 7), (9, 10)])
def test_a_resized_pixel_is_the_mean_of_the_area_under_it(shape):
    obs, state = first_view(AddRenderObservation(Painted(), shape=shape))
    fine = np.asarray(Painted().render(state)).repeat(shape[0], 0).repeat(shape[1], 1)
    # Half a level of rounding for each axis.
    assert_allclose(obs, fine.reshape(shape[0], 6, shape[1], 10, 3).mean((1, 3)), rtol=0, atol=1)


def test_grayscale_is_gymnasiums_but_rounded_to_the_nearest():
    obs, state = first_view(AddRenderObservation(Painted(), grayscale=True))
    theirs = gymnasium.wrappers.AddRenderObservation(Twin(Painted(), [state]))
    excess = obs.astype(int) - gymnasium.wrappers.GrayscaleObservation(theirs).reset()[0]
    assert set(excess.ravel()) == {0, 1}


def test_white_stays_white():
    class White(Painted):
        def render(self, state):
            return np.full((160, 240, 3), 255, np.uint8)

    obs, _ = first_view(AddRenderObservation(White(), shape=(84, 84), grayscale=True))
    assert obs.shape == (84, 84)
    assert (obs == 255).all()


def test_the_mask_stays_beside_a_picture_that_replaces_the_observation():
    env = AddRenderObservation(Masked())
    shapes = {"observation": (2, 5, 3), "action_mask": (3,), "current_player": ()}
    assert (
        env.observation_space.shape
        == jax.tree.map(np.shape, jax.eval_shape(env.reset, key())[1].obs)
        == shapes
    )

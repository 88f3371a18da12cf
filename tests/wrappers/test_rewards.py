"""Clipped, scaled and transformed rewards."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import spaces
from jaxenv.spaces import Box
from jaxenv.wrappers import ClipReward, ScaleReward, TransformReward
from tests.support import Clock, Duet
from tests.wrappers.twins import assert_like_gymnasium, record


def test_rewards_are_gymnasiums():
    def wrap(wrappers, env):
        return wrappers.ClipReward(wrappers.TransformReward(env, lambda reward: reward**2 - 3), -2, 4)

    assert_like_gymnasium(
        Clock(),
        lambda wrappers, env: ScaleReward(wrap(wrappers, env), 0.25),
        lambda env: gymnasium.wrappers.TransformReward(wrap(gymnasium.wrappers, env), lambda r: r / 4),
    )


def test_the_reported_return_stays_each_agents_own():
    env = ScaleReward(ClipReward(Duet(), max_reward=[5, 1.5]), -2)
    env = TransformReward(env, lambda reward: {"each": reward, "team": jnp.sum(reward)})
    env = ClipReward(env, min_reward=-4)
    assert env.reward_space == spaces.Dict(each=Box(-4, np.inf, (2,)), team=Box(-4, np.inf, ()))
    steps = record(jaxenv.make_vec(env, 2))[1]
    assert (steps.reward["each"][1:] == [-2, -3]).all()
    assert (steps.reward["team"][1:] == -4).all()
    assert_array_equal(steps.info["episode_return"], steps.final_obs[..., :1] * [1, 2])


@pytest.mark.parametrize(
    ("env", "space"),
    [
        (ClipReward(Clock(), -1, 1), Box(-1, 1, ())),
        (ClipReward(Duet(), [-1, 1]), Box([0, 1], 2)),
        (ClipReward(Duet(), 3), Box(3, 3, (2,))),
        (ScaleReward(Duet(), -3), Box(-6, 0, (2,))),
        (ScaleReward(Clock(), 0), Box(0, 0, ())),
        (ScaleReward(ClipReward(Clock(), 1), 2).with_params(min_reward=4), Box(8, np.inf, ())),
    ],
)
def test_the_reward_space_follows(env, space):
    assert env.reward_space == space


def test_functions_of_two_dataclasses_with_the_same_fields_are_told_apart():
    class Times(struct.PyTreeNode):
        by: float

        def __call__(self, reward):
            return reward * self.by

    class Plus(Times):
        def __call__(self, reward):
            return reward + self.by

    times, plus = TransformReward(Clock(), Times(2.0)), TransformReward(Clock(), Plus(2.0))
    assert times != plus
    assert jax.tree.structure(times) != jax.tree.structure(plus)
    assert jax.tree.structure(times) == jax.tree.structure(TransformReward(Clock(), Times(3.0)))

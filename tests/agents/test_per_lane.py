"""Learners train with a parameter for each lane, and are scored on given tasks."""

import dataclasses

import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import Task, task_of
from jaxenv.agents import DQN, PPO, PQN, AlphaZero, parts
from tests.support import Clock, deep, key, sharding_of

SMALL = {"num_envs": 8, "num_steps": 8, "total_steps": 128, "hidden_sizes": (4,)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (PPO, {"sharding": sharding_of(8), "recurrent": True}),
        deep(PQN, {}),
        deep(DQN, {"learning_starts": 0}),
    ],
)
def test_each_lane_trains_with_its_own_value(kind, settings):
    pay = 100 * np.arange(8)
    agent = kind(Clock(longest=1), per_lane={"pay": pay}, **SMALL, **settings)
    state, metrics = agent.train(key())
    assert task_of(state.env_state).params["pay"].tolist() == pay.tolist()
    assert 350 <= metrics["episode_return"][-1] <= 352  # the mean pay, and an action of up to 2
    scores = agent.evaluate(state, key(), 3, starts=Task({"pay": [10, 20]}))
    assert (scores.returns // 10).tolist() == [[1] * 3, [2] * 3]


def test_static_seeds_become_arrays_before_anything_is_traced():
    agent = PPO(jaxenv.make("bsuite/SimpleBandit-v0"), **SMALL)
    seeded = agent.replace(per_lane={"mapping_seed": range(8)})
    assert task_of(seeded.init(key()).env_state).params["rewards"].shape == (8, 11)


@pytest.mark.parametrize(
    ("build", "gained"),
    [
        (lambda: PPO(Clock()), "per_lane"),
        (lambda: jaxenv.make("bsuite/DeepSea-v0").unwrapped, "action_map"),
        (lambda: jaxenv.make("bsuite/DiscountingChain-v0").unwrapped, "bonus_chain"),
        (lambda: jaxenv.make("bsuite/SimpleBandit-v0").unwrapped, "rewards"),
    ],
)
def test_what_was_stored_without_the_parameter_opens(build, gained, tmp_path):
    like = build()
    children = jax.tree.leaves_with_path(like, is_leaf=lambda part: part is not like)
    fields = {path[0].name: child for path, child in children}
    del fields[gained]
    earlier = jax.tree_util.register_dataclass(
        dataclasses.make_dataclass("Earlier", fields), list(fields), []
    )
    jaxenv.save(tmp_path / "a", earlier(**fields))
    assert jaxenv.load(tmp_path / "a", like) == like


def test_values_that_do_not_fit_are_refused_at_once():
    with pytest.raises(ValueError, match=r"per_lane\['pay'\] must start with the batch shape \(8,\)"):
        PPO(Clock(), per_lane={"pay": [1, 2]}, **SMALL)
    with pytest.raises(TypeError, match="AlphaZero searches one game"):
        AlphaZero(jaxenv.make("TicTacToe"), per_lane={})


def test_a_learner_of_ones_own_may_use_the_names_of_self_plays_settings():
    class Convolutional(PPO):
        channels: tuple = parts.static((16, 32))
        epsilon: float = 3.0

    assert Convolutional(Clock()).channels == (16, 32)

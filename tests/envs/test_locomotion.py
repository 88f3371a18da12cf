"""PPO's tuned settings learn to move, and what they learn holds in the originals."""

import pytest

from benchmarks.locomotion import returns_in_the_original
from tests.envs.trained import trained, trained_policy
from tests.support import key

TARGETS = {
    "HalfCheetah-v5": 4000,
    "Hopper-v5": 2400,
    "Walker2d-v5": 2500,
    "Ant-v5": 2000,
    "dm_control/walker-walk-v0": 850,
}


@pytest.mark.deep
@pytest.mark.parametrize("id", TARGETS)
def test_a_tuned_policy_reaches_its_target_and_scores_within_a_tenth_of_that_in_the_original(id):
    agent, state = trained(id)
    score = float(agent.evaluate(state, key(1), 256).returns.mean())
    assert score >= TARGETS[id]
    assert returns_in_the_original(id, trained_policy(id), 128).mean() == pytest.approx(score, rel=0.1)

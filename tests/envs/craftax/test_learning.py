import pytest

import jaxenv
from benchmarks.craftax_scores import returns, trained
from tests.envs.craftax.original import CLASSIC, FULL
from tests.envs.samples import disagreements


@pytest.mark.deep
@pytest.mark.parametrize(("id", "least"), [(CLASSIC, 3.5), (FULL, 3.5)])  # random play earns 1.5
def test_a_tuned_policy_beats_random_play_and_scores_the_same_in_the_original(id, least):
    agent, (state,), _ = trained(jaxenv.make(id), id, 1)
    own, theirs = (returns(jaxenv.make(each), agent, state, 256) for each in (id, f"craftax:{id}"))
    assert own.mean() > least
    assert disagreements({"return": own}, {"return": theirs}) == []

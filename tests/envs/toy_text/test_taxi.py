import collections

import gymnasium
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs.toy_text.taxi import TaxiState
from tests.envs.toy_text.oracle import steered, tables_of


def test_the_action_mask_of_every_observation_is_gymnasiums():
    theirs = gymnasium.make("Taxi-v4").unwrapped
    masks = jax.jit(jaxenv.make("Taxi-v4").unwrapped.action_mask)(np.arange(500).reshape(20, 25))
    assert_array_equal(masks.reshape(500, 6), [theirs.action_mask(obs) for obs in range(500)])


def test_the_action_mask_refuses_what_is_not_an_observation():
    taxi = jaxenv.make("Taxi-v4").unwrapped
    for wrong in (1.5, TaxiState(False, 0, 1, 2)):
        with pytest.raises(TypeError, match="action_mask takes observations"):
            taxi.action_mask(wrong)


@pytest.mark.parametrize("is_rainy", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_fickle_passengers_tables_list_all_that_gymnasium_can_do(is_rainy):
    params = {"is_rainy": is_rainy, "fickle_passenger": True, "fickle_probability": 0.45}
    tables, (theirs, decisions) = tables_of("Taxi-v4", **params), steered("Taxi-v4", **params)
    theirs = theirs.unwrapped
    assert_allclose(tables.initial, np.outer([0.55, 0.45], theirs.initial_state_distrib).ravel(), rtol=1e-6)
    listed = np.stack(tables[:4], -1).tolist()
    for row, action in np.ndindex(1000, 6):
        surplus = collections.Counter()
        for probability, *result in listed[row][action]:
            surplus[tuple(result)] += probability
        rates = [outcome[0] for outcome in theirs.P[row % 500][action]]
        for place, rate in enumerate(rates):
            for whim in (0.1, 0.5, 0.9):
                theirs.fickle_step, theirs.s = divmod(row, 500)
                decisions.queue = [sum(rates[:place]) + rate / 2, whim]
                obs, reward, terminated, *_ = theirs.step(action)
                surplus[500 * theirs.fickle_step + obs, reward, terminated] -= rate / 3
        assert max(map(abs, surplus.values())) < 2**-22


@pytest.mark.parametrize("name", ["rainy_probability", "fickle_probability"])
@pytest.mark.parametrize("value", [-0.1, 1.1, float("nan")])
def test_an_impossible_probability_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"Taxi.{name} must be"):
        jaxenv.make("Taxi-v4", **{name: value})


def test_the_tables_have_gradients_in_both_probabilities():
    taxi = jaxenv.make("Taxi-v4", is_rainy=True, fickle_passenger=True).unwrapped

    def entries(rainy, fickle):
        tables = taxi.with_params(rainy_probability=rainy, fickle_probability=fickle).tables()
        return tables.probability[0, 0, :3], tables.initial[500:].sum()

    drifts, fickle_starts = jax.jit(jax.jacfwd(entries, (0, 1)))(0.7, 0.2)
    assert_allclose(drifts, [[1, -0.5, -0.5], [0, 0, 0]])
    assert_allclose(fickle_starts, [0, 1], rtol=1e-5)

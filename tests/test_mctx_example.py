import numpy as np
import pytest

from tests.support import key


@pytest.mark.slow
def test_the_search_beats_random_moves_from_both_seats():
    from examples.mctx_search import match

    returns = np.asarray(match("ConnectFour-v0", key(), 64, 64))
    # Random moves earn 0.11 as the first player, with a standard error of 0.18 over 32 games.
    assert min(returns[::2].mean(), returns[1::2].mean()) > 0.7

import pytest

import jaxenv
from tests.support import key


@pytest.mark.slow
def test_the_search_beats_random_moves_from_both_seats():
    from examples.mctx_search import GumbelSearch

    assert jaxenv.match(jaxenv.make("ConnectFour-v0"), GumbelSearch(64), None, key(), 64).score > 0.9

"""The benchmark runs, and times what it says. Nothing here is judged by its time."""

import numpy as np
import pytest

from tests.test_benchmarks import printed_rows

pytestmark = pytest.mark.slow


def test_it_prints_a_row_with_the_ratio_to_pgx():
    (row,) = printed_rows("games", "--tasks", "TicTacToe-v0", "--lanes", "8", "--total-steps", "256")
    own, pgx, ratio, _ = map(float, row[3:])
    assert row[:3] == ["TicTacToe-v0", "8", "18, 18"]
    assert ratio == pytest.approx(own / pgx, rel=0.02, abs=0.06)


@pytest.mark.parametrize("library", ["jaxenv", "pgx"])
def test_the_recorded_actions_are_legal_in_the_timed_scan_of_a_game_of_chance(library):
    from benchmarks import games, legal_play, timing

    contestant = games.contestants_for("LeducPoker-v0", 8)[library]

    def reset(key):
        state, obs = contestant.reset(key)
        return (state, obs), obs

    def step(key, carry, action):
        state, obs, _ = contestant.step(key, carry[0], action)
        return (state, obs), obs, ~carry[1]["action_mask"][np.arange(8), action]

    actions = legal_play.legal_actions("LeducPoker-v0", contestant, 64)
    run, _ = timing.compile_scan(timing.Contestant(reset, step), actions)
    assert not run()[2].any()


@pytest.mark.deep
def test_the_benchmark_of_tree_search_prints_its_ratios():
    steps, search = printed_rows(
        "tree_search", "--tasks", "Go9x9-v0", "--lanes", "4", "--share-of-steps", "0"
    )
    own, *peers, ratio = map(float, steps[2:6])
    assert ratio == pytest.approx(min(peers) / own, rel=0.02, abs=0.06)
    state, node = (int(cell.split(" / ")[0].replace(",", "")) for cell in search[5:])
    assert node == state + 82 * 6 * 4 + 5 * 4  # mctx keeps six numbers for each action, and five for the node

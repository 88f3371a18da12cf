"""Every hand of both pokers: the rules, what each seat knows, and the deal."""

import collections
import functools
import itertools

import jax
import numpy as np
import pyspiel
import pytest
from scipy import stats

from tests.envs.games.original import NAMES, VIEWS, at, cards_of, deal, game, position_of, start, successors
from tests.support import key

DECKS = {"KuhnPoker-v0": (3, 2), "LeducPoker-v0": (6, 3)}  # the cards, and how many are dealt

both = pytest.mark.parametrize("id", DECKS)


def deals(id):
    return list(itertools.permutations(range(DECKS[id][0]), DECKS[id][1]))


@functools.cache
def every_position(id):
    """Pairs of our position and OpenSpiel's."""
    env, cards, pairs = game(id), np.array(deals(id), np.int32), []
    first = at(start(env), np.zeros(len(cards), int)).state
    first = first._replace(**dict(zip(first._fields, cards.T, strict=False)))
    position = jax.device_get(jax.jit(jax.vmap(functools.partial(restarted, env)))(first))
    originals = [pyspiel.load_game(NAMES[id]).new_initial_state() for _ in cards]
    while True:
        for original, hand in zip(originals, cards_of(position.state).tolist(), strict=True):
            deal(original, iter(hand[2:] if original.history() else hand))
        pairs += [(at(position, lane), original) for lane, original in enumerate(originals)]
        if position.timestep.terminated.all():
            return pairs
        position, parents, actions = successors(env, position)
        originals = [originals[parent].child(action) for parent, action in zip(parents, actions, strict=True)]


def as_bytes(tree):
    return b"".join(leaf.tobytes() for leaf in jax.tree.leaves(tree))


def restarted(env, state):
    return position_of(env, *env.reset_to(key(), state))


@both
def test_every_hand_is_played_and_paid_as_in_openspiel(id):
    for (_, timestep, views), original in every_position(id):
        assert (timestep.terminated, timestep.reward.tolist()) == (original.is_terminal(), original.returns())
        assert np.array_equal(views, [VIEWS[id](original, seat) for seat in range(2)])
        if not original.is_terminal():
            assert timestep.obs["action_mask"].nonzero()[0].tolist() == original.legal_actions()
            assert timestep.obs["current_player"] == original.current_player()


@pytest.mark.parametrize(("id", "count"), [("KuhnPoker-v0", 12), ("LeducPoker-v0", 936)])
def test_what_the_mover_is_shown_tells_apart_exactly_the_information_states(id, count):
    pairs = {
        (as_bytes(position.timestep), original.information_state_string())  # with the mask and `info`
        for position, original in every_position(id)
        if not original.is_terminal()
    }
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs}) == count


@both
def test_no_seat_is_shown_a_hidden_card_while_it_waits_or_after_the_end(id):
    shown = collections.defaultdict(set)
    for (_, timestep, views), original in every_position(id):
        for seat in range(2):
            leaves = views[seat], timestep.obs["action_mask"], timestep.info
            shown[seat, *known(original, seat)].add(as_bytes(leaves))
    assert {len(sights) for sights in shown.values()} == {1}
    assert len(shown) < 2 * len(every_position(id))


def known(original, seat):
    """The history without the other seat's card."""
    history = original.history()
    del history[1 - seat]
    return history


@both
def test_every_deal_is_equally_likely(id):
    dealt = np.concatenate([cards_of(start(game(id), seed).state) for seed in range(100)])
    counts = collections.Counter(map(tuple, dealt.tolist()))
    assert sorted(counts) == deals(id)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3

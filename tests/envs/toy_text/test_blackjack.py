import collections
import functools
import itertools

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.envs.toy_text.blackjack import deck, is_bust, is_natural, sum_hand, usable_ace
from numpy.testing import assert_allclose

import jaxenv
from jaxenv.envs.toy_text.blackjack import BlackjackState
from tests.envs.toy_text.oracle import dealers_hands, episodes, keys_and_draws, steered, tables_of
from tests.support import key

LAYOUT = 2, 32, 11, 2
every_rule = pytest.mark.parametrize(
    ("natural", "sab"),
    [
        (False, True),
        (True, False),
        *(pytest.param(both, both, marks=pytest.mark.slow) for both in (False, True)),
    ],
)


def row_of(hand, shown):
    return np.ravel_multi_index((int(is_natural(hand)), sum_hand(hand), shown, usable_ace(hand)), LAYOUT)


@functools.cache
def hands_in_play():
    """The hands of two or three cards that are not bust, which between them have every total."""
    hands = (itertools.combinations_with_replacement(range(1, 11), size) for size in (2, 3))
    return list({row_of(hand, 0): hand for hand in itertools.chain(*hands) if not is_bust(hand)}.values())


@every_rule
def test_the_tables_list_what_gymnasium_does_with_every_card(natural, sab):
    tables = tables_of("Blackjack-v1", natural=natural, sab=sab)
    env, decisions = steered("Blackjack-v1", natural=natural, sab=sab)
    theirs = env.unwrapped
    assert len(hands_in_play()) == 18 + 10 + 1  # hard 4 to 21, soft 12 to 21, and the natural
    for hand, shown, action in itertools.product(hands_in_play(), range(1, 11), (0, 1)):
        surplus = collections.Counter()
        for probability, *result in zip(*(f[row_of(hand, shown), action] for f in tables[:4]), strict=True):
            surplus[tuple(result)] += float(probability)
        for probability, cards in (
            [(1 / 13, [card]) for card in deck] if action else dealers_hands((shown,)).values()
        ):
            theirs.player, theirs.dealer, decisions.queue = list(hand), [shown], list(cards)
            _, reward, terminated, *_ = theirs.step(action)
            assert decisions.queue == []
            surplus[row_of(theirs.player, shown), reward, terminated] -= probability
        assert max(map(abs, surplus.values())) < 2**-23


def test_the_first_state_is_that_of_three_cards_from_gymnasiums_deck():
    rows = [row_of(hand, shown) for *hand, shown in itertools.product(deck, repeat=3)]
    expected = np.bincount(rows, minlength=np.prod(LAYOUT)) / len(rows)
    assert_allclose(tables_of("Blackjack-v1").initial, expected, rtol=2**-22)


def test_rows_that_no_game_reaches_are_distributions_too():
    probability = tables_of("Blackjack-v1").probability
    assert (probability >= 0).all()
    assert_allclose(probability.sum(-1), 1, rtol=1e-6)


@every_rule
def test_the_same_cards_give_gymnasiums_episodes(natural, sab):
    env = jaxenv.make("Blackjack-v1", natural=natural, sab=sab)
    theirs, decisions = steered("Blackjack-v1", natural=natural, sab=sab)
    rng, seen = np.random.default_rng(1), set()

    def policy(obs):
        return rng.random(obs[0].shape) < np.where(obs[0] < 17, 0.8, 0.2)

    keys, fractions, _, deals = keys_and_draws(2000, 12, 13**3)
    actions, steps = episodes(env, policy, keys)
    observations = np.stack(steps.obs, -1)
    for episode, deal in enumerate(deals[0]):
        *hand, shown = (deck[rank] for rank in np.unravel_index(deal, (13, 13, 13)))
        # The draw of the step that sticks decides the dealer's hand, the weakest for the lowest.
        kinds, sticks = dealers_hands((shown,)), 1 + actions[1:, episode].argmin()
        limits = np.cumsum([probability for probability, _ in kinds.values()])
        kind = list(kinds)[np.searchsorted(limits, fractions[sticks, episode], "right")]
        hidden, *later = kinds[kind][1]
        decisions.queue = [shown, hidden, *hand]
        assert (tuple(observations[0, episode]), steps.info) == theirs.reset()
        for t in ((step, episode) for step in range(1, len(keys))):
            decisions.queue = [deck[int(13 * fractions[t])]] if actions[t] else later
            ours = (
                tuple(observations[t]),
                steps.reward[t],
                steps.terminated[t],
                steps.truncated[t],
                steps.info,
            )
            assert ours == theirs.step(actions[t])
            if steps.terminated[t]:
                break
        assert steps.terminated[t]
        seen.add((sum_hand(theirs.unwrapped.player), is_natural(theirs.unwrapped.player), kind))
    # Each 21 of the player's has met each of the dealer's.
    assert seen >= {(21, own, (21, dealers)) for own, dealers in itertools.product([False, True], repeat=2)}


def test_hitting_after_the_end_stays_in_the_observation_space():
    env, highest = (
        jaxenv.make("Blackjack-v1").unwrapped,
        gymnasium.make("Blackjack-v1").observation_space[0].n - 1,
    )
    _, timestep = jax.jit(env.step)(key(), BlackjackState(False, highest.item(), 5, False), 1)
    assert (timestep.obs[0], timestep.reward, timestep.terminated) == (highest, -1, True)

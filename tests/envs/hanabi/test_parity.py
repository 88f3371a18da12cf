"""Our games are replayed in OpenSpiel, which deals the cards that we drew."""

import collections
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.envs.samples import by_value, disagreements
from tests.support import assert_same, deep, key

SMALL = {
    "players": 3,
    "colors": 2,
    "ranks": 4,
    "hand_size": 2,
    "max_information_tokens": 3,
    "max_life_tokens": 1,
}


def peeking(env, key, state, mask, care):
    """It sees its own cards, and plays what fits, or hints, or discards. Without care, it does anything."""
    hand, (tie_key, slip_key) = state.hands[state.player], jax.random.split(key)
    color, rank = jnp.divmod(hand, env.ranks)
    is_spent = rank < state.fireworks[color]
    is_last = state.discards[hand] == jnp.asarray(env._sizes.copies)[hand] - 1
    worth = [jnp.where(is_spent, 3, 1 - is_last), jnp.where(rank == state.fireworks[color], 5, -1)]
    worth = jnp.concatenate([*worth, jnp.full(len(mask) - 2 * len(hand), 2)])
    ties = jax.random.uniform(tie_key, mask.shape)
    return jnp.where(mask, ties + worth * jax.random.bernoulli(slip_key, care), -9).argmax()


@functools.cache
def games(count, **params):
    """By game and step: the state, what each seat sees, the mask, the action and the reward."""
    env = jaxenv.make("Hanabi-v0", **params).unwrapped

    def game(key, care):
        def step(state, key):
            views = jax.vmap(env.observe_as, (None, 0))(state, jnp.arange(env.players))
            obs = env.observe(state)
            action = peeking(env, key, state, obs["action_mask"], care)
            after, outcome = env.transition(jax.random.fold_in(key, 1), state, action)
            return after, (state, views, obs, env.observe_globally(state), action, outcome)

        keys = jax.random.split(key, env.max_episode_steps + 1)
        return jax.lax.scan(step, env.initial(keys[0]), keys[1:])[1]

    cares = np.minimum(np.linspace(0, 2, count), 1) ** 0.25
    return env, jax.device_get(jax.jit(jax.vmap(game))(jax.random.split(key(), count), cares))


def replay(count, **params):
    env, (states, views, obs, wholes, actions, outcomes) = games(count, **params)
    game, met = pyspiel.load_game("hanabi", params), collections.Counter()
    assert game.num_distinct_actions() == env.action_space.n
    for lane in range(count):
        theirs = game.new_initial_state()
        for card in states.hands[lane, 0].ravel():
            theirs.apply_action(card)
        for step, action in enumerate(actions[lane]):
            expected = np.array([theirs.observation_tensor(seat) for seat in range(env.players)])
            assert_array_equal(views[lane, step], expected)
            assert states.over[lane, step] == theirs.is_terminal()
            if theirs.is_terminal():
                break
            mover, hand = theirs.current_player(), len(wholes[lane, step]) - expected.shape[1]
            assert obs["current_player"][lane, step] == mover
            assert_array_equal(obs["observation"][lane, step], expected[mover])
            assert_array_equal(obs["action_mask"][lane, step], theirs.legal_actions_mask())
            assert_array_equal(wholes[lane, step], np.r_[expected[mover - 1, :hand], expected[mover]])
            before = theirs.returns()
            theirs.apply_action(action)
            if theirs.is_chance_node():
                card = states.hands[lane, step + 1, mover, -1]
                assert card in dict(theirs.chance_outcomes())
                theirs.apply_action(card)
            assert_array_equal(outcomes.reward[lane, step], np.subtract(theirs.returns(), before))
            assert outcomes.terminated[lane, step] == theirs.is_terminal()
        assert theirs.is_terminal()
        score = theirs.returns()[0]
        met[
            "perfect" if score == env.colors * env.ranks else "out of cards" if score else "out of lives"
        ] += 1
    return met


@pytest.mark.parametrize(
    "params",
    [{}, pytest.param(SMALL, marks=pytest.mark.slow), pytest.param({"players": 5}, marks=pytest.mark.slow)],
)
def test_games_equal_the_engines_to_each_kind_of_end(params):
    assert len(replay(100, **params)) == 3


@pytest.mark.parametrize("players", [deep(count) for count in range(2, 6)])
def test_many_games_equal_the_engines(players):
    assert len(replay(1000, players=players)) == 3


def test_cards_are_dealt_and_drawn_by_the_engines_chances():
    rng, count, game = np.random.default_rng(0), 3000, pyspiel.load_game("hanabi")

    def their_hands():
        theirs, cards = game.new_initial_state(), []
        while len(cards) < 11:
            if not theirs.is_chance_node():
                theirs.apply_action(5)
            choices, chances = zip(*theirs.chance_outcomes(), strict=True)
            cards.append(rng.choice(choices, p=chances))
            theirs.apply_action(cards[-1])
        return cards

    def our_hands(key):
        env, keys = jaxenv.make("Hanabi-v0").unwrapped, jaxenv.random.split(key)
        state = env.initial(keys[0])
        return jnp.append(state.hands, env.transition(keys[1], state, jnp.int32(5))[0].hands[0, -1])

    def summary(cards):
        return by_value(cards=cards, twins=cards[:, :, None] == cards[:, None])

    ours = np.asarray(jax.jit(jax.vmap(our_hands))(jax.random.split(key(), count)))
    assert disagreements(summary(ours), summary(np.array([their_hands() for _ in range(count)]))) == []


def test_other_cards_that_fit_the_hints_change_nothing_that_their_holder_sees():
    env, (states, views, obs, *_) = games(100)
    states, views, obs = jax.tree.map(lambda x: x[~states.over], (states, views, obs))
    rng, hands, swaps = np.random.default_rng(0), states.hands.copy(), 0
    seats = rng.integers(2, size=len(hands))
    for at, seat in enumerate(seats):
        played = np.arange(25) % 5 < states.fireworks[at].repeat(5)
        unseen = (
            env._sizes.copies
            - played
            - states.discards[at]
            - np.bincount(hands[at].ravel() + 1, minlength=26)[1:]
        )
        for slot in np.flatnonzero(hands[at, seat] >= 0):
            unseen[hands[at, seat, slot]] += 1
            fits = (states.plausible[at, seat, slot] >> np.arange(25) & 1 == 1) & (unseen > 0)
            hands[at, seat, slot] = rng.choice(np.flatnonzero(fits))
            unseen[hands[at, seat, slot]] -= 1
        swaps += (hands[at] != states.hands[at]).any()
    assert swaps > len(hands) / 2
    see = jax.jit(jax.vmap(lambda state, seat: (env.observe_as(state, seat), env.observe(state))))
    view, observed = jax.device_get(see(states._replace(hands=hands), seats))
    assert_array_equal(view, views[np.arange(len(seats)), seats])
    assert_same(*jax.tree.map(lambda x: x[seats == states.player], (observed, obs)))


def test_played_states_are_valid_and_an_illegal_move_takes_the_score_back():
    env, (states, *_) = games(100)
    for step in range(states.over.shape[1]):
        env.validate_state(jax.tree.map(lambda x, step=step: x[70, step], states))
    state = jax.tree.map(lambda x: x[99, 20], states)._replace(information_tokens=np.int32(8))
    after, outcome = env.transition(key(), state, jnp.int32(0))  # no discarding with all tokens
    assert state.fireworks.sum() > 0
    assert_array_equal(outcome.reward, [-state.fireworks.sum()] * 2)
    assert (outcome.terminated, outcome.info["illegal_move"]) == (True, True)
    assert_array_equal(env.transition(key(), after, jnp.int32(5))[1].reward, 0)

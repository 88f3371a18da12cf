"""The odds of the random decisions, the corners that play seldom reaches, and the capacities."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import jaxenv
from jaxenv.envs.minatar.seaquest import _Arrivals
from tests.envs.minatar.original import NAMES, Original, one_by_one, unpacked
from tests.support import key

DRAWS = 100_000
COIN, ONE_IN_THREE, STICKY = [1 / 2] * 2, [2 / 3, 1 / 3], [0.9, 0.1]


def task(name, **params):
    return jaxenv.make(f"MinAtar/{name}-v0", **params).unwrapped


def drawn(function):
    return jax.device_get(jax.jit(jax.vmap(function))(jax.random.split(key(), DRAWS)))


def assert_independent(*columns_and_odds):
    """Each column counts from 0 with its odds, whatever the others are."""
    columns, odds = zip(*columns_and_odds, strict=True)
    cells = np.ravel_multi_index(np.int64(columns), tuple(map(len, odds)))
    expected = DRAWS * np.prod(list(itertools.product(*odds)), axis=1)
    assert stats.chisquare(np.bincount(cells, minlength=len(expected)), expected).pvalue > 1e-3


def test_breakouts_ball_starts_from_either_side():
    assert_independent((drawn(task("Breakout").initial).ball_x // 9, COIN))


def test_asterix_spawns_at_the_originals_odds():
    sticks, new = drawn(task("Asterix")._decisions)
    for free_rows in range(1, 9):
        row = new.share * free_rows // 840, [1 / free_rows] * free_rows
        assert_independent((sticks, STICKY), (new.rightward, COIN), (new.gold, ONE_IN_THREE), row)


def test_freeways_cars_are_drawn_one_by_one():
    sticks, cars = drawn(task("Freeway")._decisions)
    kinds = 2 * (unpacked(cars.waits) - 1) + unpacked(cars.rightward)
    for first, second in itertools.pairwise(kinds.T):
        assert_independent((sticks, STICKY), (first, [0.1] * 10), (second, [0.1] * 10))


def test_seaquests_arrivals_have_the_originals_odds():
    sticks, new = drawn(task("Seaquest")._decisions)
    rows = [(y - 1, [1 / 8] * 8) for y in (new.enemy_y, new.diver_y)]
    sides = (new.enemy_rightward, COIN), (new.diver_rightward, COIN)
    assert_independent((sticks, STICKY), (new.enemy_is_sub, ONE_IN_THREE), *rows, *sides)


def test_a_sticky_action_does_not_outlive_its_episode():
    env = jaxenv.make_vec("MinAtar/Breakout-v1", 4096, sticky_action_prob=0.5)
    steps = jaxenv.rollout(env, lambda key, obs: jnp.full(len(obs), 2), key(), 40, keep=("obs", "terminated"))
    paddles = np.asarray(steps.trajectory.obs[:, :, 9, :, 0].argmax(-1))
    after_first_step = paddles[2:][np.asarray(steps.trajectory.terminated[:-2])]
    # The player always pushes right, so the paddle stays at 4 only where a fresh "nothing" sticks.
    assert stats.binomtest(int((after_first_step == 4).sum()), len(after_first_step)).pvalue > 1e-3


@functools.cache
def at_the_start(name):
    env = task(name, sticky_action_prob=0)
    return env, jax.device_get(jax.jit(env.reset)(key())[0])


def play_on_both_sides(name, start, attributes, moves, chances):
    """Compares from a made-up start until the end. Returns the original, and our states until then."""
    env, state = at_the_start(name)
    original = Original(name, env)
    original.reset(state)
    vars(original.game).update(attributes)
    state = state._replace(
        **{field: np.asarray(start[field], getattr(state, field).dtype) for field in start}
    )
    states, rewards, ended, obs = jax.device_get(scripted(env, state, np.int32(moves), chances))
    for time, (move, chance) in enumerate(one_by_one((moves, chances))):
        expected = original.step(move, False, chance)
        assert_array_equal(obs[time], expected[0], err_msg=f"step {time}")
        assert (rewards[time], ended[time]) == expected[1:]
        if ended[time]:
            break
    return original.game, jax.tree.map(lambda leaf: leaf[: time + 1], states)


@jax.jit
def scripted(env, state, moves, chances):
    def step(state, inputs):
        state, outcome = env._play(state, *inputs)
        return state, (state, outcome.reward, outcome.terminated, env.observe(state))

    return jax.lax.scan(step, state, (moves, chances))[1]


@pytest.mark.slow
def test_aliens_that_land_end_the_game_as_in_the_original():
    rng, ends = np.random.default_rng(0), []
    for _ in range(300):
        wave = rng.random((4, 6)) < rng.choice([0.1, 0.5])
        wave[rng.integers(4), rng.integers(6)] = True
        ranks, files = np.nonzero(wave)
        x, y = rng.integers(-files.min(), 10 - files.max()), 9 - ranks.max() - rng.integers(2)
        cannon, dx, bomb_timer = rng.integers(10), rng.choice([-1, 1]), rng.integers(10)
        alien_map = np.zeros((10, 10))
        alien_map[ranks + y, files + x] = 1
        ours = {"aliens": np.sum(1 << 8 * ranks + files), "aliens_x": x, "aliens_y": y, "aliens_dx": dx}
        ours |= {"cannon_x": cannon, "march_timer": 0, "bomb_timer": bomb_timer}
        theirs = {"alien_map": alien_map, "alien_dir": dx, "pos": cannon}
        theirs |= {"alien_move_timer": 0, "alien_shot_timer": bomb_timer}
        game, _ = play_on_both_sides("SpaceInvaders", ours, theirs, rng.integers(6, size=60), ())
        ends.append((game.terminal, bool(game.alien_map[9, game.pos]), bool(game.alien_map[0].any())))
    assert {(True, True, False), (True, False, True)} <= set(ends)  # on the cannon, and round to the top


def seaquest_at(level, on_board, y):
    speeds = {"e_spawn_speed": 20 - level, "move_speed": max(5 - level // 2, 2), "ramp_index": level}
    theirs = speeds | {"diver_count": on_board, "sub_y": y, "surface": y == 0, "e_spawn_timer": 0}
    return {"level": level, "on_board": on_board, "y": y, "enemy_timer": 0}, theirs


SEAQUEST_STEPS = 160


@pytest.mark.slow
def test_a_crowded_seaquest_row_is_shot_down_in_the_originals_order():
    rng, kills = np.random.default_rng(0), 0
    for _ in range(300):
        rows = rng.choice([4, 5], (2, SEAQUEST_STEPS), p=[0.4, 0.6])
        sides, is_sub = rng.random((2, SEAQUEST_STEPS)) < 0.5, rng.random(SEAQUEST_STEPS) < 0.5
        arrivals = _Arrivals(sides[0], np.int32(rows[0]), sides[1], np.int32(rows[1]), is_sub)
        moves = rng.choice(6, SEAQUEST_STEPS, p=[0.05, 0.15, 0.03, 0.15, 0.02, 0.6])
        start = seaquest_at(rng.choice([5, 12, 17, 18, 19, 19]), rng.choice([4, 5, 6]), 4)
        _, states = play_on_both_sides("Seaquest", *start, moves, arrivals)
        kills += np.sum(np.diff(np.int32(np.bitwise_count(states.enemies.fish | states.enemies.subs))) < 0)
    assert kills > 300


@pytest.mark.slow
def test_no_seaquest_enemy_sees_32_arrivals_however_fast_the_levels_rise():
    # Nothing blocks or kills an enemy, and with -1 divers on board every second step can be a surfacing.
    always, bottom = np.ones(SEAQUEST_STEPS, bool), np.full(SEAQUEST_STEPS, 8, np.int32)
    arrivals, ages = _Arrivals(always, bottom, always, bottom, always), []
    for level, delay in itertools.product(range(20), range(0, 60, 7)):
        moves = np.int32([0] * delay + [4, 2] * SEAQUEST_STEPS)[:SEAQUEST_STEPS]
        game, states = play_on_both_sides("Seaquest", *seaquest_at(level, -1, 0), moves, arrivals)
        assert (game.terminal, game.e_spawn_speed) == (False, 1)
        ages.append(int((states.enemies.subs | states.enemies.shooters).max()).bit_length())
    assert max(ages) == 29  # of the 32 bits: ten strokes of three steps, less the one on which it leaves


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"sticky_action_prob": 1.5}, ValueError, "sticky_action_prob must be at most 1, got 1.5"),
        ({"sticky_action_prob": -0.1}, ValueError, "sticky_action_prob must be at least 0"),
        ({"sticky_action_prob": np.nan}, ValueError, "sticky_action_prob must be a finite number"),
        ({"difficulty_ramping": "no"}, TypeError, "difficulty_ramping must be True or False"),
    ],
)
def test_an_impossible_parameter_is_refused_by_name(name, params, error, message):
    with pytest.raises(error, match=message):
        task(name, **params)

import jax
import jax.numpy as jnp
import pytest

import jaxenv
from jaxenv import spaces
from jaxenv.interop import from_pgx
from tests.interop.foreign import assert_both_ends, play_beside
from tests.support import key

pytestmark = pytest.mark.slow


@pytest.fixture
def pgx():
    import pgx

    return pgx


def observed(game):
    return {"observation": game.observation, "action_mask": game.legal_action_mask}


def test_one_players_episodes_are_pgxs(pgx):
    source = pgx.make("minatar-breakout")

    def reset(key):
        game = source.init(key)
        return game, observed(game)

    def step(key, game, action):
        game = source.step(game, action, key)
        return game, observed(game), game.rewards[0], game.terminated, game._step_count >= 8

    steps = play_beside(from_pgx(source, max_episode_steps=8), reset, step, 40)
    assert_both_ends(steps)


def test_a_game_is_pgxs_with_the_players_numbered_from_the_first_to_move(pgx):
    source = pgx.make("tic_tac_toe")

    def seated(game, first):
        return (game, first), observed(game) | {"current_player": (game.current_player - first) % 2}

    def reset(key):
        game = source.init(key)
        return seated(game, game.current_player)

    def step(key, state, action):
        game, first = source.step(state[0], action), state[1]
        return *seated(game, first), jnp.roll(game.rewards, first), game.terminated, game._step_count >= 7

    env = jaxenv.make("pgx:tic_tac_toe", max_episode_steps=7)
    steps = play_beside(env, reset, step, 60)
    assert_both_ends(steps)
    assert set(steps.info["player_ids"][..., 0].ravel()) == {0, 1}
    assert (steps.obs["current_player"][steps.done] == 0).all()
    winners = steps.reward[steps.terminated].argmax(-1)
    assert (winners == (steps.info["episode_length"][steps.terminated] - 1) % 2).all()  # who moved last
    assert env.reward_space.shape == (2,)


def test_a_move_that_is_illegal_or_out_of_range_loses_the_game():
    env = jaxenv.make_vec("pgx:tic_tac_toe", 4)
    moves = jnp.array([[4, 4, 4, 4], [0, 4, 9, -1]])
    play = jax.jit(lambda: jaxenv.rollout(env, lambda key, obs: moves[obs["current_player"][0]], key(), 2))
    steps = play().trajectory
    assert (steps.info["step_fault"][1] != 0).tolist() == [False, False, True, True]
    assert steps.terminated[1].tolist() == [False, True, True, True]
    assert steps.reward[1].tolist() == [[0, 0], [1, -1], [1, -1], [1, -1]]


def test_options_reach_the_constructor(pgx):
    assert jaxenv.make("pgx:GO_9x9", komi=5.5).action_space == spaces.Discrete(82)
    assert from_pgx("hex", size=3) == jaxenv.make("pgx:hex", size=3) != from_pgx("hex")
    with pytest.raises(TypeError, match="Did you mean 'size'"):
        from_pgx("hex", sise=3)
    with pytest.raises(TypeError, match="passes size= to the constructor, so it needs an id"):
        from_pgx(pgx.make("hex"), size=3)
    with pytest.raises(ValueError, match="Did you mean 'tic_tac_toe'"):
        jaxenv.make("pgx:tictactoe")
    with pytest.raises(TypeError, match="takes an id or an environment of that library"):
        from_pgx(jaxenv.make("CartPole-v1"))
    with pytest.raises(TypeError, match="AgainstOpponent"):
        jaxenv.agents.PPO(from_pgx("tic_tac_toe")).init(key())

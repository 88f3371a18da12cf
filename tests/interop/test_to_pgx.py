"""`to_pgx` beside pgx itself, which is also the oracle of Gardner's chess and of the history planes."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv.interop import to_pgx
from tests.support import deep, key

pytestmark = pytest.mark.slow
optimised = pytest.mark.earlier_generator

FIELDS = "current_player", "observation", "rewards", "terminated", "truncated", "legal_action_mask"


def theirs_of(id, **params):
    import pgx
    from pgx.go import Go

    return Go(**params) if params else pgx.make(id)


@functools.cache
def pair(id, **params):
    return [
        (jax.jit(jax.vmap(env.init)), jax.jit(jax.vmap(env.step)))
        for env in (to_pgx(id, **params), theirs_of(id, **params))
    ]


def keys_of(seed, lanes):
    return jax.random.split(jax.random.PRNGKey(seed), lanes)


def assert_alike(ours, theirs, lanes=slice(None)):
    for name in FIELDS:
        found, expected = (np.asarray(getattr(state, name))[lanes] for state in (ours, theirs))
        if found.dtype != expected.dtype or not np.array_equal(found, expected):
            assert_array_equal(found, expected, name, strict=True)


def played(id, lanes, seed=0, weights=1, opening=(), **params):
    """Random games, which must be alike in every field after every move. It returns pgx's last state."""
    (programs, rng) = pair(id, **params), np.random.default_rng(seed)
    states, opening = [init(keys_of(seed, lanes)) for init, _ in programs], list(opening)
    while not np.all(states[1].terminated):
        assert_alike(*states)
        mask = np.asarray(states[1].legal_action_mask)
        actions = np.int32((mask * weights * rng.random(mask.shape, np.float32)).argmax(1))
        actions = np.full_like(actions, opening.pop(0)) if opening else actions
        states = [step(state, actions) for (_, step), state in zip(programs, states, strict=True)]
    assert_alike(*states)
    return states[1]


@optimised
@pytest.mark.parametrize("games", [100, deep(1000)])
def test_gardners_chess_is_pgxs_at_every_move(games):
    for seed in range(games // 100):
        ends = played("gardner_chess", 100, seed)
        assert len(np.unique(ends._step_count)) > 20


@optimised
def test_gardners_rare_ends_are_pgxs():
    from pgx.gardner_chess import _from_fen

    env, ((_, ours), (_, theirs)) = to_pgx("gardner_chess"), pair("gardner_chess")
    lines = {
        ("k4/4P/5/5/K4 w - - 0 1", "e4e5n"): 0,
        ("k4/4P/1K3/5/5 w - - 0 1", "e4e5r"): 1,
        ("k4/5/5/1Q3/K4 w - - 0 1", "b2b3"): 0,
        ("k4/5/5/5/K3R w - - 98 60", "e1e2 a5a4"): 0,
        ("k4/5/5/5/K3R w - - 0 128", "e1e2 a5a4"): 0,
        ("k4/5/5/5/K3R w - - 0 1", "e1e2 a5a4 e2e1 a4a5 " * 2): 0,
    }
    for (fen, moves), result in lines.items():
        inner = env.game.from_fen(fen)
        own = env.init(key()).replace(inner=inner, first_player=jnp.int32(0), _step_count=inner.move_count)
        states = own, _from_fen(fen).replace(_step_count=inner.move_count)
        states = jax.tree.map(lambda leaf: np.repeat(np.asarray(leaf)[None], 100, 0), states)
        for move in moves.split():
            assert not states[1].terminated[0]
            action = np.full(
                100, env.game.from_uci(jax.tree.map(lambda x: x[0], states[0].inner), move), np.int32
            )
            states = ours(states[0], action), theirs(states[1], action)
            for name in ("terminated", "rewards", "legal_action_mask"):
                assert_array_equal(*(getattr(state, name) for state in states), fen)
        assert (states[0].terminated[0], states[0].rewards[0, 0]) == (True, result)


@optimised
def test_chess_has_pgxs_planes_actions_and_cap():
    assert played("chess", 16)._step_count.max() == 512
    # e4 e5, Nf3 Nf6, Be2 Be7 and both castle; and knights that come back to the position after a double step.
    castling = (2426, 2426, 3572, 3572, 2977, 2977, 2367, 2367)
    for opening in (castling, (2426, 2426, *(3572, 3572, 3137, 3137))):
        assert played("chess", 16, opening=opening)._step_count.min() > len(opening)
    ((init, step), _), ends = pair("chess"), []
    for last in (2367, 4673):  # the second is what env.game.from_uci gives
        ends.append(
            functools.reduce(
                step, (np.full(16, a, np.int32) for a in (*castling[:6], last)), init(keys_of(0, 16))
            )
        )
    assert_alike(*ends)


@pytest.mark.parametrize(("size", "komi", "lanes"), [(3, 1.0, 200), deep(9, 7.5, 50), deep(19, 7.5, 4)])
def test_go_has_pgxs_planes_and_no_draws(size, komi, lanes):
    ends = played("go_9x9", lanes, weights=np.append(np.ones(size**2), 0.7), size=size, komi=komi)
    assert size > 3 or 0 < ends._x.is_psk.sum() < lanes


@pytest.mark.parametrize(
    ("id", "opening"),
    [("hex", (13, 121)), deep("hex", ()), deep("tic_tac_toe", ()), deep("connect_four", ())],
)
def test_a_board_game_is_pgxs_at_every_move(id, opening):
    assert played(id, 16, opening=opening)._step_count.min() > 4


def as_pgx_would_deal(ours, theirs):
    inner, id = ours.inner, theirs.env_id
    if id == "othello":
        return theirs
    if id == "2048":
        return theirs.replace(_board=ours.observation.argmax(-1).reshape(-1, 16).astype(jnp.int32))
    hands = jnp.where(
        ours.first_player[:, None], jnp.c_[inner.card_1, inner.card_0], jnp.c_[inner.card_0, inner.card_1]
    )
    theirs = theirs.replace(current_player=ours.current_player)
    if id == "kuhn_poker":
        return theirs.replace(_cards=hands)
    return theirs.replace(_cards=jnp.c_[hands, inner.public_card] // 2, _first_player=ours.first_player)


@pytest.mark.parametrize("id", ["kuhn_poker", "leduc_holdem", deep("othello")])
def test_a_game_is_pgxs_up_to_its_end_and_has_its_result(id):
    ((init, step), (their_init, their_step)), rng = pair(id), np.random.default_rng(0)
    ours = init(keys_of(0, 100))
    theirs, returns = as_pgx_would_deal(ours, their_init(keys_of(0, 100))), np.zeros((2, 100, 2))
    while not np.all(theirs.terminated):
        actions = np.int32((theirs.legal_action_mask * rng.random(theirs.legal_action_mask.shape)).argmax(1))
        ours, theirs = step(ours, actions), their_step(theirs, actions)
        assert_alike(ours, theirs, ~np.asarray(ours.terminated))
        returns += ours.rewards, theirs.rewards
    assert ours.terminated.all()
    assert_array_equal(*returns)


def test_2048_slides_as_pgxs_actions_do():
    ((init, step), (their_init, their_step)), rng = pair("2048"), np.random.default_rng(0)
    ours, blank = init(keys_of(0, 16)), their_init(keys_of(0, 16))
    for seed in range(30):
        actions = np.int32((ours.legal_action_mask * rng.random((16, 4))).argmax(1))
        theirs = as_pgx_would_deal(ours, blank).replace(legal_action_mask=ours.legal_action_mask)
        ours, theirs = step(ours, actions, keys_of(seed, 16)), their_step(theirs, actions, keys_of(seed, 16))
        assert_array_equal(ours.rewards, theirs.rewards)
        assert ((ours.observation != theirs.observation).any(-1).sum((1, 2)) <= 2).all()  # the new tiles
    with pytest.raises(TypeError, match=r"needs step\(state, action, key\)"):
        step(ours, actions)


def test_every_game_that_both_have_has_pgxs_names_shapes_and_dtypes():
    import pgx

    from jaxenv.interop._pgx._env import OUR_IDS

    for id, our_id in OUR_IDS.items():
        envs = to_pgx(our_id), pgx.make(id)
        assert isinstance(envs[0], pgx.Env)
        ours, theirs = ((env.id, env.version, env.num_players) for env in envs)
        assert ours == theirs
        ours, theirs = (jax.eval_shape(env.init, key()) for env in envs)
        assert ours.env_id == theirs.env_id
        for name in FIELDS:
            found, expected = getattr(ours, name), getattr(theirs, name)
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype), (id, name)


def test_a_trainer_in_the_manner_of_pgxs_alphazero_example_finds_the_same_with_only_make_changed():
    import mctx
    import pgx
    from pgx.experimental import auto_reset

    def self_play(env):
        weights = jax.random.normal(key(), (np.prod(env.observation_shape), env.num_actions + 1))

        def forward(state):
            outputs = state.observation.reshape(8, -1) @ weights
            return jnp.where(state.legal_action_mask, outputs[:, 1:], -1e9), jnp.tanh(outputs[:, 0])

        def recurrent_fn(_, key, action, state):
            mover, state = state.current_player, jax.vmap(env.step)(state, action)
            (logits, value), reward = forward(state), state.rewards[jnp.arange(8), mover]
            discount = jnp.where(state.terminated, 0.0, -1.0)
            return mctx.RecurrentFnOutput(
                reward=reward, discount=discount, prior_logits=logits, value=value
            ), state

        def move(state: pgx.State, key):
            logits, value = forward(state)
            root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
            found = mctx.gumbel_muzero_policy(None, key, root, recurrent_fn, 4, ~state.legal_action_mask)
            state = jax.vmap(auto_reset(env.step, env.init))(state, found.action, jax.random.split(key, 8))
            return state, (found.action, *(getattr(state, name) for name in FIELDS))

        return jax.jit(lambda: jax.lax.scan(move, jax.vmap(env.init)(keys_of(0, 8)), keys_of(1, 20))[1])()

    ours, theirs = self_play(to_pgx("tic_tac_toe")), self_play(pgx.make("tic_tac_toe"))
    jax.tree.map(assert_array_equal, ours, theirs)
    assert theirs[4].sum() >= 16


def test_what_pgx_cannot_hold_is_refused():
    for given, error, reason in [
        ("shogi", ValueError, "jaxenv has no shogi"),
        ("Pendulum-v1", TypeError, "one Discrete action"),
        ("mpe/SimpleSpread-v4", TypeError, "take turns"),
        (jaxenv.wrappers.AgainstOpponent(jaxenv.make("Hex-v0")), TypeError, "through AgainstOpponent"),
    ]:
        with pytest.raises(error, match=reason):
            to_pgx(given)


def test_a_time_limit_truncates_and_then_nothing_moves():
    env = to_pgx("tic_tac_toe", max_episode_steps=2)
    step, state = jax.jit(env.step), jax.jit(env.init)(key())
    for action, is_truncated in enumerate([False, True, True]):
        state = step(state, action)
        assert (state.truncated, state.terminated) == (is_truncated, False)
    assert state.observation.sum() == 2

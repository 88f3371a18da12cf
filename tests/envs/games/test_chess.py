"""Chess beside the published counts of moves, OpenSpiel and the `chess` package."""

import collections
import functools

import chess
import jax
import numpy as np
import pyspiel
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.envs.games.original import at
from tests.support import deep, key

pytestmark = [pytest.mark.slow, pytest.mark.earlier_generator]

GAME, LANES = jaxenv.make("Chess-v0").unwrapped, 250
# From the Chess Programming Wiki's "Perft Results".
PERFT = {
    chess.STARTING_FEN: [20, 400, 8902, 197_281],
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -": [48, 2039, 97_862, 4_085_603],
    "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -": [14, 191, 2812, 43_238, 674_624],
    "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1": [6, 264, 9467, 422_333],
    "rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8": [44, 1486, 62_379, 2_103_487],
    "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10": [46, 2079, 89_890, 3_894_594],
}
SHUFFLE = "g1f3 g8f6 f3g1 f6g8 "
# A position, moves from it, and White's result, or None if the game goes on.
RARE = {
    "castling on both sides": ("r3k2r/8/8/8/8/8/8/R3K2R w KQkq -", "e1g1 e8c8", None),
    "the other way round": ("r3k2r/8/8/8/8/8/8/R3K2R w KQkq -", "e1c1 e8g8", None),
    "castling through an attack": ("3rkr2/8/8/8/8/8/8/R3K2R w KQ -", "", None),
    "castling out of check": ("4r1k1/8/8/8/8/8/8/R3K2R w KQ -", "", None),
    "castling into check": ("2r1k1r1/8/8/8/8/8/8/R3K2R w KQ -", "", None),
    "only the rook is attacked or crosses an attack": ("1r2k2r/8/8/8/8/8/8/R3K2R w KQ -", "e1c1", None),
    "a rook is taken at home": ("r3k2r/8/8/8/8/8/8/R3K2R w KQkq -", "a1a8 e8e7 a8a1 e7e8", None),
    "a rook makes a king's castling move": ("k7/8/8/8/8/8/8/K3R3 w - -", "e1g1 a8b8 g1e1 b8a8 e1c1", None),
    "en passant from both sides": ("4k3/3p4/8/2P1P3/8/8/8/4K3 b - -", "d7d5 e5d6", None),
    "en passant lapses": ("4k3/8/8/8/3p4/8/4P3/4K3 w - -", "e2e4 e8d8 e1d1", None),
    "en passant would bare the rank": ("8/8/8/8/k4p1R/8/4P3/7K w - -", "e2e4", None),
    "en passant along a pin": ("8/7k/8/8/4p3/8/3P4/KB6 w - -", "d2d4 e4d3", None),
    "en passant takes the checker": ("8/8/8/3k4/3p4/8/4P3/4K3 w - -", "e2e4 d4e3", None),
    "en passant leaves a discovered check": ("8/8/8/8/3p4/8/R3P1k1/4K3 w - -", "e2e4", None),
    "under-promotions": ("1n2k3/P5P1/8/8/8/8/p5p1/1N2K3 w - -", "a7b8n a2b1b g7g8r e8e7 g8g5 g2g1q", None),
    "a double check": ("4k3/8/8/8/4N3/3b4/8/K3R3 w - -", "e4f6", None),
    "218 moves": ("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -", "", None),
    "mate": (chess.STARTING_FEN, "f2f3 e7e5 g2g4 d8h4", -1),
    "stalemate": ("k7/8/8/1Q6/8/8/8/K7 w - -", "b5b6", 0),
    "the start comes up thrice": (chess.STARTING_FEN, SHUFFLE * 2, 0),
    "after a double step": (chess.STARTING_FEN, "e2e4 e7e5 " + SHUFFLE * 2, 0),
    "not after one that could be taken": ("4k1n1/3p4/8/4P3/8/8/8/4K1N1 b - -", "d7d5 " + SHUFFLE * 2, None),
    "not with other rights": ("r3k3/8/8/8/8/8/8/4K2R w Kq -", "h1h2 a8a7 h2h1 a7a8 " * 2, None),
    "fifty moves": ("k7/8/8/8/8/8/8/K6R w - - 98 80", "h1h2 a8a7", 0),
    "mate on the fiftieth": ("k7/8/1K6/8/8/8/8/7R w - - 99 80", "h1h8", 1),
    "a pawn's move on the fiftieth": ("k7/8/8/8/8/8/7P/K7 w - - 99 80", "h2h3", None),
    "bare kings": ("k7/8/8/8/8/8/1r6/K7 w - -", "a1b2", 0),
    "one knight": ("k7/7P/8/8/8/8/8/K7 w - -", "h7h8n", 0),
    "bishops on one colour": ("k7/7P/8/8/8/8/8/K1b5 w - -", "h7h8b", 0),
    "bishops on both": ("k7/7P/8/8/8/8/8/K2b4 w - -", "h7h8b", None),
    "a knight each": ("k7/7P/8/8/8/8/8/K2n4 w - -", "h7h8n", None),
}


@jax.jit
def _step(state, actions):
    return jax.vmap(GAME.step, (None, 0, 0))(key(), state, actions)


def step(state, actions):
    """Up to `LANES` games, through the one program."""
    lanes = np.arange(LANES) % len(actions)
    return at(jax.device_get(_step(*at((state, np.int32(actions)), lanes))), slice(len(actions)))


@functools.cache
def set_up(fen):
    """The state and the observation, with an axis of one game."""
    state = GAME.from_fen(fen)
    return at(jax.device_get((state, GAME.observe(state))), None)


@pytest.mark.parametrize("fen", PERFT)
def test_it_has_the_published_counts_of_moves(fen):
    counts = [0] * len(PERFT[fen])

    def count(state, mask, depth):
        mask = mask & ~state.over[:, None]
        counts[depth] += np.count_nonzero(mask)
        lanes, actions = mask.nonzero() if depth + 1 < len(counts) else ((), ())
        for start in range(0, len(lanes), LANES):
            after, timestep = step(at(state, lanes[start : start + LANES]), actions[start : start + LANES])
            count(after, timestep.obs["action_mask"], depth + 1)

    count(set_up(fen)[0], set_up(fen)[1]["action_mask"], 0)
    assert counts == PERFT[fen]


def assert_is_openspiels(original, is_over, obs, reward):
    assert (is_over, reward.tolist()) == (original.is_terminal(), original.returns()[::-1])
    if not is_over:
        assert np.flatnonzero(obs["action_mask"]).tolist() == original.legal_actions()
        assert obs["current_player"] == 1 - original.current_player()


def assert_is_the_packages(board, state, obs):
    assert GAME.to_fen(state) == board.fen()
    is_drawn = board.is_insufficient_material() or board.is_repetition() or board.halfmove_clock >= 100
    assert state.over == (is_drawn or not any(board.legal_moves))
    assert set(GAME._legal_moves(state)) == {move.uci() for move in board.legal_moves}
    own = board if board.turn else board.mirror()
    boards = [own.pieces_mask(kind, side) for side in (True, False) for kind in chess.PIECE_TYPES]
    rights = [own.castling_rights & corner for corner in (chess.BB_A1, chess.BB_H1, chess.BB_A8, chess.BB_H8)]
    boards += [chess.BB_ALL * bool(flag) for flag in (state.repetitions, not board.turn, *rights)]
    boards.append(0 if own.ep_square is None else 1 << own.ep_square)
    planes = np.unpackbits(np.array(boards, "<u8").view(np.uint8), bitorder="little").reshape(-1, 8, 8)
    assert np.array_equal(obs["observation"], planes[:, ::-1].transpose(1, 2, 0))


@pytest.mark.parametrize(("games", "with_the_package"), [(100, 10), deep(1000, 1000)])
def test_random_games_are_openspiels_and_the_chess_packages(games, with_the_package):
    rng, rules, ends = np.random.default_rng(0), pyspiel.load_game("chess"), collections.Counter()
    for first in range(0, games, LANES):
        originals = [rules.new_initial_state() for _ in range(min(LANES, games - first))]
        boards = [
            chess.Board() if first + lane < with_the_package else None for lane in range(len(originals))
        ]
        state = at(jax.device_get(GAME.initial(key())), None)
        state = at(state, [0] * len(originals))
        while originals:
            actions = [rng.choice(original.legal_actions()) for original in originals]
            before, (state, timestep) = state, step(state, actions)
            for lane, (original, board) in enumerate(zip(originals, boards, strict=True)):
                obs = {name: part[lane] for name, part in timestep.obs.items()}
                original.apply_action(actions[lane])
                assert_is_openspiels(original, timestep.terminated[lane], obs, timestep.reward[lane])
                if board is not None:
                    board.push_uci(GAME.to_uci(at(before, lane), actions[lane]))
                    assert_is_the_packages(board, at(state, lane), obs)
            ends.update(timestep.reward[timestep.terminated, 0].tolist())
            going_on = np.flatnonzero(~timestep.terminated)
            state = at(state, going_on)
            originals, boards = ([each[lane] for lane in going_on] for each in (originals, boards))
    assert (set(ends), ends.total()) == ({-1, 0, 1}, games)


@pytest.mark.parametrize("name", RARE)
def test_a_rare_rule_is_openspiels_and_the_chess_packages(name):
    (fen, moves, result), reward = RARE[name], np.zeros(2)
    (state, obs), board = set_up(fen), chess.Board(fen)
    original = pyspiel.load_game("chess").new_initial_state(board.fen())
    for move in [None, *moves.split()]:
        if move:
            action = GAME.from_uci(at(state, 0), move)
            assert action == original.parse_move_to_action(move)
            state, timestep = step(state, [action])
            obs, reward = timestep.obs, timestep.reward[0]
            original.apply_action(action)
            board.push_uci(move)
        assert_is_openspiels(original, state.over[0], at(obs, 0), reward)
        assert_is_the_packages(board, *at((state, obs), 0))
        assert obs["observation"][0, 0, 0, 12] == board.is_repetition(2)
        GAME.validate_state(at(state, 0))
    assert (reward[0] if state.over[0] else None) == result


def test_a_pinned_pawns_right_to_take_en_passant_makes_a_position_another_as_in_openspiel():
    fen, moves = "6n1/8/8/8/k4p1R/8/4P3/6NK w - - 0 1", "e2e4 " + "g8f6 g1f3 f6g8 f3g1 " * 2 + "g8f6"
    state, original = set_up(fen)[0], pyspiel.load_game("chess").new_initial_state(fen)
    for move in moves.split():
        assert not state.over[0]
        original.apply_action(action := GAME.from_uci(at(state, 0), move))
        state = step(state, [action])[0]
    assert state.over[0]
    assert original.is_terminal()


def test_exactly_the_actions_in_the_mask_are_played_and_the_others_lose():
    state, obs = set_up("r3k2r/p1ppqpb1/bn2pnp1/3PN3/Pp2P3/2N2Q2/1PPBBPpP/R3K2R b KQkq a3")
    actions = np.arange(-1, GAME.action_space.n + 1)
    for some in np.array_split(actions, 20):
        after, timestep = step(at(state, [0] * len(some)), some)
        is_legal = np.isin(some, np.flatnonzero(obs["action_mask"]))
        assert_array_equal(timestep.info["illegal_move"], ~is_legal)
        assert_array_equal(timestep.reward[:, 0], ~is_legal)
        assert (after.pieces[~is_legal] == state.pieces).all()
        assert timestep.obs["action_mask"][~is_legal].all()


@pytest.mark.parametrize("id", ["Chess-v0", "GardnerChess-v0"])
def test_the_first_state_is_that_of_its_fen(id):
    game = jaxenv.make(id).unwrapped
    first = game.initial(key())
    jax.tree.map(assert_array_equal, first, game.from_fen(game.to_fen(first)))


def test_moves_in_uci_are_read_as_typed_and_bad_ones_are_refused_with_the_legal_ones():
    state = GAME.from_fen("k7/7P/8/8/8/8/8/K7 w - -")
    assert GAME.to_uci(state, GAME.from_uci(state, " H7H8Q\r\n")) == "h7h8q"
    with pytest.raises(ValueError, match=r"'h7h8' is no legal move.*a1b2 h7h8b h7h8n h7h8q h7h8r"):
        GAME.from_uci(state, "h7h8")
    with pytest.raises(ValueError, match="action 0 is not legal"):
        GAME.to_uci(state, 0)
    with pytest.raises(TypeError, match="takes a string"):
        GAME.from_uci(state, chess.Move.from_uci("a1a2"))
    with pytest.raises(TypeError, match="one game"):
        GAME.to_fen(set_up(chess.STARTING_FEN)[0])
    with pytest.raises(TypeError, match="another game"):
        jaxenv.make("GardnerChess-v0").unwrapped.to_fen(state)
    with pytest.raises(ValueError, match="game is over"):
        GAME.from_uci(GAME.from_fen("k7/8/8/8/8/8/8/K7 w - -"), "a1a2")

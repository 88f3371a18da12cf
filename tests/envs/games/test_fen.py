"""The reader of FEN, which needs no compiling."""

import chess
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxenv.envs.games._chess import _fen
from jaxenv.envs.games._chess._board import Board

START = chess.STARTING_FEN
BUSY = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/Pp2P3/2N2Q2/1PPBBPpP/R3K2R b KQkq a3 0 12"


def read(fen, size=8):
    return _fen.write(Board(size), _fen.read(Board(size), fen))


@pytest.mark.parametrize(
    "pasted",
    [
        f"  {START}\r\n",
        f"\ufeff{START}\n\n",
        START.replace(" ", " \t\xa0"),
        START.removesuffix(" 1"),
        START.removesuffix(" 0 1"),
        START.replace(" w KQkq", " W kqKQ"),
        START.replace("0 1", "0 0"),
    ],
)
def test_fen_as_people_paste_it_reads_like_a_clean_one(pasted):
    assert read(pasted) == START


@pytest.mark.parametrize(
    ("fen", "reason"),
    [
        ("", "it has 0 fields"),
        (START.split()[0], "the side to move.*it has 1 field$"),
        (START + " 7", "it has 7 fields"),
        (START.replace("8/", "", 1), "8 ranks between slashes, but has 7"),
        (START.replace("8/", "7/", 1), "rank 6 has 7 squares"),
        (START.replace("R w", "X w"), "rank 1 has 'X'"),
        (START.replace(" w", " white"), "w or b"),
        (START.replace("KQkq", "HAha"), "some of KQkq"),
        (START.replace("KQkq", "KKq"), "some of KQkq"),
        (START.replace("-", "e9"), "must be - or a square"),
        (START.replace("0 1", "-1 1"), "halfmove clock must be a whole number"),
        (START.replace("0 1", "0 " + "9" * 5000), "move number must be a whole number up to 10,000"),
        ("8/8/8/8/8/8/8/K7 w - -", "Black needs one king, but has 0"),
        ("k7/8/8/8/8/8/8/K6K w - -", "White needs one king, but has 2"),
        ("k6P/8/8/8/8/8/8/K7 w - -", "pawn cannot be on h8"),
        ("k7/8/8/8/8/P7/PPPPPPPP/K7 w - -", "White has 9 pawns"),
        ("k7/8/8/8/8/8/PPPPPPPP/KB1B4 w - -", "too few for the 1 promoted"),
        ("k7/8/8/8/8/8/8/4K1R1 w K -", "right K needs its king on e1 and rook on h1"),
        ("k7/8/8/8/8/8/8/R6K w - -", "Black is in check, but White is to move"),
        ("8/8/8/8/8/8/8/Kk6 w - -", "Black is in check"),
        ("k7/8/8/8/8/1n6/2n5/K7 w - -", "no move gives the 2 checks"),
        ("k7/8/8/8/8/8/8/r2K3r w - -", "no move gives the 2 checks"),
        (START.replace("-", "e6"), "no pawn of Black's can have just passed over e6"),
        ("k7/8/8/8/4p3/8/8/K7 w - e5", "passed over e5"),
        ("k6r/8/8/4p3/8/8/8/7K w - e6", "in check already"),
    ],
)
def test_a_malformed_or_impossible_fen_is_refused_with_the_reason(fen, reason):
    with pytest.raises(ValueError, match=f"^cannot read the FEN .{{0,100}}: .*{reason}"):
        read(fen)


def test_gardners_board_has_its_own_limits():
    assert read("rnbqk/ppppp/5/PPPPP/RNBQK w - -", 5) == "rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1"
    for fen, reason in [
        (START, "5 ranks"),
        ("k4/5/5/5/R3K w Q -", "no castling"),
        ("k4/5/p4/5/4K w - a4", "no en"),
    ]:
        with pytest.raises(ValueError, match=reason):
            read(fen, 5)
    with pytest.raises(TypeError, match="takes a string"):
        read(START.encode())


def test_every_position_of_random_games_is_accepted_and_written_back():
    rng = np.random.default_rng(0)
    for _ in range(8):
        board = chess.Board()
        while not board.is_game_over():
            board.push(rng.choice(list(board.legal_moves)))
            assert read(board.fen(en_passant="fen")) == board.fen(en_passant="fen")


def edited(fen, edits):
    for place, length, text in edits:
        fen = fen[:place] + text + fen[place + length :]
    return fen


@st.composite
def scattered(draw):
    board = chess.Board.empty()
    letters = "Kk" + draw(st.text("PPNBRQppnbrq", max_size=10))
    for square, letter in zip(draw(st.permutations(range(64))), letters, strict=False):
        board.set_piece_at(square, chess.Piece.from_symbol(letter))
    return f"{board.board_fen()} {draw(st.sampled_from('wb'))} - -"


EDITS = st.lists(
    st.tuples(st.integers(0, 75), st.integers(0, 1), st.text("PNBRQKpnbrqkw/ -e01389²٣", max_size=1))
)


@settings(max_examples=600)
@given(st.text() | st.builds(edited, st.sampled_from([START, BUSY]), EDITS) | scattered())
def test_any_text_is_refused_with_a_reason_or_is_a_position_that_the_chess_package_accepts(text):
    try:
        clean, reason = read(text), None
    except ValueError as error:
        reason = str(error)
    if reason is None:
        assert chess.Board(clean).is_valid()
        assert read(clean) == clean
    else:
        assert reason.startswith("cannot read the FEN")
        assert len(reason) < 400

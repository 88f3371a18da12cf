"""Forsyth-Edwards Notation, and the positions that no game can reach."""

import collections
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxenv.envs.games._chess._board import (
    CASTLINGS,
    DIRECTIONS,
    LEAPS,
    LETTERS,
    NO_SQUARE,
    Board,
    Step,
    back,
    name_of,
)
from jaxenv.validate import describe, require

MOST_QUIET_MOVES = 150  # after which even a game that nobody claims is drawn
MOST_MOVE_NUMBER = 10_000
_SIDES = "White", "Black"


class Setup(NamedTuple):
    """A position in plain Python."""

    pieces: dict[int, str]  # the letter on each occupied square
    player: int
    castling: int
    en_passant: int
    halfmove_clock: int
    move_count: int


def read(board: Board, fen: str) -> Setup:
    if not isinstance(fen, str):
        raise TypeError(f"from_fen(fen) takes a string, got {describe(fen)}")
    try:
        setup = _parsed(board, fen.removeprefix("\ufeff").split())
        require_possible(board, setup)
    except ValueError as error:
        raise ValueError(f"cannot read the FEN {describe(fen.strip())}: {error}") from None
    return setup


def write(board: Board, setup: Setup) -> str:
    places = range(board.size)
    ranks = ("".join(setup.pieces.get(8 * file + rank, ".") for file in places) for rank in reversed(places))
    placement = re.sub(r"\.+", lambda gap: str(len(gap[0])), "/".join(ranks))
    rights = "".join(letter for bit, (letter, *_) in enumerate(CASTLINGS) if setup.castling >> bit & 1)
    passed = "-" if setup.en_passant == NO_SQUARE else name_of(setup.en_passant)
    clocks = f"{setup.halfmove_clock} {setup.move_count // 2 + 1}"
    return f"{placement} {'wb'[setup.player]} {rights or '-'} {passed} {clocks}"


def _parsed(board: Board, fields: list[str]) -> Setup:
    require(
        4 <= len(fields) <= 6,
        "it needs the pieces, the side to move, the castling rights and the en passant square, and then may "
        f"have two clocks; but it has {len(fields):,} field{'s' * (len(fields) != 1)}",
    )
    placement, side, rights, passed, clock, number = fields + ["0", "1"][len(fields) - 4 :]
    pieces = dict(_placed(board, placement))
    require(side.lower() in ("w", "b"), f"the side to move must be w or b, not {describe(side)}")
    require(
        rights == "-" or sorted(rights) == sorted(set(rights) & set("KQkq")),
        f"the castling rights must be - or some of KQkq, not {describe(rights)}",
    )
    squares = {name_of(square): square for square in range(64)} | {"-": NO_SQUARE}
    require(passed.lower() in squares, f"the en passant field must be - or a square, not {describe(passed)}")
    player = "wb".index(side.lower())
    castling = sum(1 << bit for bit, (letter, *_) in enumerate(CASTLINGS) if letter in rights)
    quiet = _count("halfmove clock", clock, MOST_QUIET_MOVES)
    moves = 2 * max(_count("move number", number, MOST_MOVE_NUMBER) - 1, 0) + player  # some programs write 0
    return Setup(pieces, player, castling, squares[passed.lower()], quiet, moves)


def _count(name: str, text: str, most: int) -> int:
    is_count = re.fullmatch("[0-9]{1,9}", text) is not None and int(text) <= most
    require(is_count, f"the {name} must be a whole number up to {most:,}, not {describe(text)}")
    return int(text)


def _placed(board: Board, placement: str) -> Iterator[tuple[int, str]]:
    ranks = placement.split("/")
    require(len(ranks) == board.size, f"it needs {board.size} ranks between slashes, but has {len(ranks):,}")
    for rank, text in enumerate(reversed(ranks)):
        stray = text.lstrip(LETTERS + "12345678")[:1]
        require(not stray, f"rank {rank + 1} has {stray!r}, which is neither of {LETTERS} nor from 1 to 8")
        row = re.sub("[1-8]", lambda gap: "." * int(gap[0]), text)
        require(len(row) == board.size, f"rank {rank + 1} has {len(row):,} squares, not {board.size}")
        yield from ((8 * file + rank, letter) for file, letter in enumerate(row) if letter != ".")


def require_possible(board: Board, setup: Setup) -> None:
    """Raises for what a look at the position rules out. It does not search for a game that leads there."""
    for player in (0, 1):
        _require_army(board, setup.pieces, player)
    for bit, (right, king, rook) in enumerate(CASTLINGS):
        at_home = [setup.pieces.get(king), setup.pieces.get(rook)] == [
            _letter(kind, bit // 2) for kind in "KR"
        ]
        if setup.castling >> bit & 1:
            require(board.is_full_size, "there is no castling on this board")
            require(
                at_home, f"the right {right} needs its king on {name_of(king)} and rook on {name_of(rook)}"
            )
    mover, waiter = _SIDES[setup.player], _SIDES[1 - setup.player]
    require(
        not _checks(board, setup.pieces, 1 - setup.player), f"{waiter} is in check, but {mover} is to move"
    )
    checks = _checks(board, setup.pieces, setup.player)
    from_afar = [way for way, letter in checks.items() if letter in "BRQ"]
    is_discovered = len(checks) == 2 and any(back(way) not in checks for way in from_afar)
    require(len(checks) < 2 or is_discovered, f"no move gives the {len(checks)} checks that {mover} is in")
    if setup.en_passant != NO_SQUARE:
        _require_double_step(board, setup)


def _require_army(board: Board, pieces: dict[int, str], player: int) -> None:
    own = {square: letter.upper() for square, letter in pieces.items() if letter == _letter(letter, player)}
    count, side = collections.Counter(own.values()), _SIDES[player]
    require(count["K"] == 1, f"{side} needs one king, but has {count['K']}")
    for square, letter in own.items():
        require(letter != "P" or 0 < square % 8 < board.size - 1, f"a pawn cannot be on {name_of(square)}")
    require(count["P"] <= board.size, f"{side} has {count['P']} pawns")
    dark = sum(letter == "B" and sum(divmod(square, 8)) % 2 == 0 for square, letter in own.items())
    if board.is_full_size:
        spare = count["Q"] - 1, count["R"] - 2, count["N"] - 2, dark - 1, count["B"] - dark - 1
    else:
        spare = count["Q"] - 1, count["R"] - 1, count["N"] - 1, dark - 1, count["B"] - dark
    promoted = sum(max(each, 0) for each in spare)
    require(
        promoted + count["P"] <= board.size,
        f"{side} has {count['P']} pawns, which leaves too few for the {promoted} promoted of its pieces",
    )


def _require_double_step(board: Board, setup: Setup) -> None:
    require(board.is_full_size, "there is no en passant on this board")
    passed, forwards, pieces = setup.en_passant, 1 if setup.player else -1, dict(setup.pieces)
    pawn = pieces.pop(passed + forwards, None)
    has_stepped = pawn == _letter("P", 1 - setup.player) and not {passed, passed - forwards} & set(pieces)
    require(
        has_stepped and board.square_for(setup.player, passed) % 8 == 5,
        f"no pawn of {_SIDES[1 - setup.player]}'s can have just passed over {name_of(passed)}",
    )
    require(
        not _checks(board, pieces | {passed - forwards: str(pawn)}, setup.player),
        f"{_SIDES[setup.player]} was in check already before the pawn passed over {name_of(passed)}",
    )


def _checks(board: Board, pieces: dict[int, str], player: int) -> dict[Step, str]:
    """The kinds of the pieces that attack the king of `player`, by the direction in which they stand."""
    king = next(square for square, letter in pieces.items() if letter == _letter("K", player))
    found = {}
    for files, ranks in (*DIRECTIONS, *LEAPS):
        is_leap = (files, ranks) in LEAPS
        kinds = "N" if is_leap else "BQ" if files and ranks else "RQ"
        near = "" if is_leap else "KP" if files and ranks == 1 - 2 * player else "K"
        for distance in range(1, 2 if is_leap else board.size):
            file, rank = king // 8 + distance * files, king % 8 + distance * ranks
            if board.has(file, rank) and (letter := pieces.get(8 * file + rank)):
                if letter in _letter(kinds + near * (distance == 1), 1 - player):
                    found[files, ranks] = letter.upper()
                break
    return found


def _letter(kind: str, player: int) -> str:
    return kind.lower() if player else kind.upper()

"""Making a move, and finding the legal ones: scalar code, for loops over the lanes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.games._chess._board import (
    AXES,
    BISHOP,
    CASTLINGS,
    DIRECTIONS,
    KING,
    KNIGHT,
    LEAPS,
    NO_SQUARE,
    PAWN,
    PAWN_STEPS,
    QUEEN,
    ROOK,
    UNDERPROMOTIONS,
    Board,
    Position,
    Step,
    back,
)
from jaxenv.ops import Bitboard, select, union

_CAPTURES = PAWN_STEPS[1:]


class Limits(NamedTuple):
    """What checks and pins leave to the player to move, who sees the board from their own side."""

    sliders: list[Bitboard]  # for each of `AXES`, the bishops, rooks and queens that may move along it
    knights: Bitboard  # that are not pinned
    targets: Bitboard  # where any of those may go
    empty: Bitboard
    king: Bitboard
    safe: Bitboard  # where the king may go
    pawns: dict[Step, Bitboard]  # for each step, those that may take it
    castles: Array  # a bit for the queen's side, and one for the king's
    in_check: Array
    faces_en_passant: Array  # a pawn stands ready for it, whether or not that would be legal


def after_move(
    board: Board, position: Position, origin: Array, target: Array, promotion: Array
) -> tuple[Position, Array]:
    """The next position, and whether the move took a piece or moved a pawn. The squares are the mover's."""
    pieces, player = position.pieces, position.player
    is_last_rank = target & 7 == board.size - 1
    origin, target = (board.square_for(player, square) for square in (origin, target))
    start, end = board.squares.only(origin), board.squares.only(target)
    moving = [((pieces[kind] | pieces[6 + kind]) & start).any() for kind in range(6)]
    promotes = moving[PAWN] & is_last_rank
    arriving = [end.when(jnp.where(promotes, promotion == kind, moving[kind])) for kind in range(6)]
    leaving, castling, en_passant = start | end, position.castling, position.en_passant

    if board.is_full_size:
        passed_pawn = board.squares.only(target & 56 | origin & 7)
        leaving |= passed_pawn.when(moving[PAWN] & (target == position.en_passant))
        castles = moving[KING] & (abs(target - origin) == 16)
        leaving |= board.squares.only(jnp.where(target > origin, origin + 24, origin - 32)).when(castles)
        between = (origin + target) >> 1
        arriving[ROOK] |= board.squares.only(between).when(castles)
        en_passant = jnp.where(moving[PAWN] & (abs(target - origin) == 2), between, NO_SQUARE)
        for bit, (_, king, rook) in enumerate(CASTLINGS):
            is_lost = (origin == king) | (origin == rook) | (target == rook)
            castling &= ~(jnp.int32(is_lost) << bit)

    after = [old - leaving | arriving[at % 6].when(player == at // 6) for at, old in enumerate(pieces)]
    return Position(after, castling, en_passant, 1 - player), moving[PAWN] | (union(pieces) & end).any()


def lacks_material(board: Board, pieces: list[Bitboard]) -> Array:
    """Beside the kings there is one knight, or there are only bishops, all on one colour."""
    pawns, knights, bishops, rooks, queens = (pieces[kind] | pieces[6 + kind] for kind in range(KING))
    dark = board.where(lambda file, rank: (file + rank) % 2 == 0)
    of_one_colour = ~knights.any() & ~((bishops & dark).any() & (bishops - dark).any())
    return ~(pawns | rooks | queens).any() & (of_one_colour | ((knights | bishops).size() == 1))


def limits(board: Board, position: Position) -> Limits:
    return _Analysis(board, position).limits()


def along(board: Board, axis: Step, limits: Limits) -> list[Bitboard]:
    """For each step along an axis, from the furthest back, the squares from which it is legal."""

    def towards(way: Step) -> list[Bitboard]:
        found, reaching = [], board.before(limits.targets, way)
        for distance in range(1, board.size):
            pawns = limits.pawns.get((distance * way[0], distance * way[1]), board.nothing)
            found.append(limits.sliders[AXES.index(axis)] & reaching | pawns)
            reaching = board.before(reaching & limits.empty, way)
        return [found[0] | limits.king & board.before(limits.safe, way), *found[1:]]

    return towards(back(axis))[::-1] + towards(axis)


def underpromotions_and_leaps(board: Board, limits: Limits) -> tuple[list[Bitboard], list[Bitboard]]:
    """As `along`, for the steps that `Board.steps` has before the lines, and those after them."""
    last_but_one = board.where(lambda _, rank: rank == board.size - 2)
    promoting = [limits.pawns[step] & last_but_one for step in PAWN_STEPS]
    return promoting * len(UNDERPROMOTIONS), [
        limits.knights & board.before(limits.targets, leap) for leap in LEAPS
    ]


class _Analysis:
    """Checks and pins, from which the legal moves follow without trying any."""

    def __init__(self, board: Board, position: Position) -> None:
        pieces, player = position.pieces, position.player

        def seen(*kinds: int) -> Bitboard:
            return board.seen_by(player, union(pieces[side + kind] for side in (0, 6) for kind in kinds))

        self.board, white, black = board, union(pieces[:6]), union(pieces[6:])
        sides = select(player == 0, (white, black), (black, white))
        self.own, self.others = (board.seen_by(player, side) for side in sides)
        self.empty = board.squares - self.own - self.others
        self.pawns, self.knights, self.kings = seen(PAWN), seen(KNIGHT), seen(KING)
        self.king = self.kings & self.own
        self.straight, self.diagonal = seen(ROOK, QUEEN), seen(BISHOP, QUEEN)
        self.rights = position.castling >> 2 * player
        is_set = position.en_passant != NO_SQUARE
        self.en_passant = board.squares.only(board.square_for(player, position.en_passant)).when(is_set)

    def limits(self) -> Limits:
        board = self.board
        # The king does not shield the squares behind it.
        threats = {
            way: board.slid(self.sliders(way) & self.others, way, self.empty | self.king)
            for way in DIRECTIONS
        }
        attacked = union(threats.values()) | self.attacked_from_near()
        rays = {way: board.slid(self.king, way, self.empty) for way in DIRECTIONS}
        pins = {way: rays[way] & threats[back(way)] & self.own for way in DIRECTIONS}
        unpinned = self.own - union(pins.values())
        free = {way: unpinned | pins[way] | pins[back(way)] for way in DIRECTIONS}
        targets, in_check = self.targets(rays)

        beside = self.around(self.en_passant, map(back, _CAPTURES)) & self.pawns & self.own
        return Limits(
            [self.sliders(axis) & free[axis] for axis in AXES],
            self.knights & unpinned,
            targets,
            self.empty,
            self.king,
            board.squares - self.own - attacked,
            self.pawn_moves(free, targets),
            self.castles(attacked),
            in_check,
            beside.any(),
        )

    def sliders(self, direction: Step) -> Bitboard:
        return self.diagonal if all(direction) else self.straight

    def around(self, squares: Bitboard, steps: Any) -> Bitboard:
        return union(self.board.stepped(squares, step) for step in steps)

    def attacked_from_near(self) -> Bitboard:
        by_pawns = self.around(self.pawns & self.others, map(back, _CAPTURES))
        by_knights = self.around(self.knights & self.others, LEAPS)
        return by_pawns | by_knights | self.around(self.kings & self.others, DIRECTIONS)

    def checking_from_near(self) -> Bitboard:
        pawns, knights = self.around(self.king, _CAPTURES), self.around(self.king, LEAPS)
        return self.others & (self.pawns & pawns | self.knights & knights)

    def targets(self, rays: dict[Step, Bitboard]) -> tuple[Bitboard, Array]:
        """Where a piece other than the king may go, and whether the king is in check."""
        lines = (ray.when((ray & self.sliders(way) & self.others).any()) for way, ray in rays.items())
        answers = self.checking_from_near() | union(lines)
        checks = (answers & self.others).size()
        return (self.board.squares - self.own).when(checks == 0) | answers.when(checks == 1), checks > 0

    def pawn_moves(self, free: dict[Step, Bitboard], targets: Bitboard) -> dict[Step, Bitboard]:
        up = AXES[0]
        reaching = {step: self.board.before(targets & self.others, step) for step in _CAPTURES}
        reaching[up] = self.board.before(targets & self.empty, up)
        moves = {step: self.pawns & free[step] & reaching[step] for step in PAWN_STEPS}
        if self.board.is_full_size:
            at_home = self.pawns & free[up] & self.board.where(lambda _, rank: rank == 1)
            moves[0, 2] = at_home & self.board.before(reaching[up] & self.empty, up)
            for step in _CAPTURES:
                moves[step] |= self.taking_en_passant(step)
        return moves

    def taking_en_passant(self, step: Step) -> Bitboard:
        """Two pawns leave their squares, which no pin foresees. So this move is tried."""
        taker = self.pawns & self.own & self.board.before(self.en_passant, step)
        taken = self.board.before(self.en_passant, AXES[0])
        empty = (self.empty | taker | taken) - self.en_passant
        from_afar = union(self.board.slid(self.king, way, empty) & self.sliders(way) for way in DIRECTIONS)
        return taker.when(~(from_afar & self.others | self.checking_from_near() - taken).any())

    def castles(self, attacked: Bitboard) -> Array:
        def first_rank(*files: int) -> Bitboard:
            return self.board.where(lambda file, rank: np.isin(file, files) & (rank == 0))

        def is_open(between: Bitboard, crossed: Bitboard) -> Array:
            return jnp.int32(~(between - self.empty | crossed & attacked).any())

        queens_side = self.rights >> 1 & is_open(first_rank(1, 2, 3), first_rank(2, 3, 4))
        return queens_side | (self.rights & is_open(first_rank(5, 6), first_rank(4, 5, 6))) << 1

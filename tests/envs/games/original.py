"""Random games of ours, and the same games replayed in OpenSpiel."""

from typing import Any, NamedTuple

import jax
import numpy as np
import pyspiel

import jaxenv
from tests.support import key

NAMES = {
    "TicTacToe-v0": "tic_tac_toe",
    "ConnectFour-v0": "connect_four",
    "Othello-v0": "othello",
    "Hex-v0": "hex",
    "Go9x9-v0": "go(board_size=9)",
    "KuhnPoker-v0": "kuhn_poker",
    "LeducPoker-v0": "leduc_poker",
    "2048-v0": "2048",
}
FOR_TWO = [id for id in NAMES if id != "2048-v0"]
LANES = 250


class Position(NamedTuple):
    state: Any
    timestep: jaxenv.TimeStep
    views: Any  # as each seat sees it, in a game for two


class Games(NamedTuple):
    first_state: Any
    timesteps: jaxenv.TimeStep  # time-major, like the rest
    views: Any
    actions: np.ndarray


def game(id, **params):
    return jaxenv.make(id, **params).unwrapped


def lanes_of(env):
    return LANES if env.action_space.n < 200 else 10  # few games of Go on a large board


def position_of(env, state, timestep):
    has_seats = hasattr(env, "observe_as")
    views = jax.vmap(env.observe_as, (None, 0))(state, np.arange(2)) if has_seats else ()
    return Position(state, timestep, views)


@jax.jit
def _reset(env, key):
    return jax.vmap(lambda key: position_of(env, *env.reset(key)))(jaxenv.random.split(key, lanes_of(env)))


@jax.jit
def _step(env, key, state, action):
    keys = jaxenv.random.split(key, lanes_of(env))
    return jax.vmap(lambda *arguments: position_of(env, *env.step(*arguments)))(keys, state, action)


def start(env, seed=0):
    return jax.device_get(_reset(env, key(seed)))


def step(env, state, actions, seed=0):
    """Any number of lanes, through the one program that each game compiles for all its tests."""
    count, parts = len(actions), []
    for first in range(0, count, lanes_of(env)):
        lanes = np.minimum(first + np.arange(lanes_of(env)), count - 1)
        arguments = at((state, np.asarray(actions, np.int32)), lanes)
        parts.append(jax.device_get(_step(env, key(seed + first), *arguments)))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def at(tree, index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def after(env, *actions):
    """One game's position after these moves, with a lane axis of 1."""
    position = at(start(env), [0])
    for action in actions:
        position = step(env, position.state, [action])
    return position


def successors(env, position):
    """The positions after every legal move, with the lane that each came from and its move."""
    lanes, actions = (position.timestep.obs["action_mask"] & ~position.timestep.terminated[:, None]).nonzero()
    return step(env, at(position.state, lanes), actions), lanes, actions


def random_games(env, seed=0, weights=lambda env, state: 1):
    """A game in each lane, until all are over and for one step more."""
    rng, first = np.random.default_rng(seed), start(env, seed)
    state, reports, actions = first.state, [first[1:]], []
    while len(reports) < 2 or not reports[-2][0].terminated.all():
        mask = reports[-1][0].obs["action_mask"]
        waits = rng.exponential(size=mask.shape) / weights(env, state)
        actions.append(np.where(mask, waits, np.inf).argmin(axis=1))
        state, *report = step(env, state, actions[-1], rng.integers(2**30))
        reports.append(tuple(report))
    return Games(first.state, *jax.tree.map(lambda *leaves: np.stack(leaves), *reports), np.stack(actions))


def putting_off_the_end(env, state):
    """Weights for `random_games`."""
    ends = [step(env, state, [action] * LANES).timestep.terminated for action in range(env.action_space.n)]
    return np.where(np.transpose(ends), 1e-9, 1)


def deal(original, cards):
    """Plays out the chance nodes, with the next of `cards`."""
    while original.is_chance_node():
        original.apply_action(next(cards))


def cards_of(state):
    names = [name for name in ("card_0", "card_1", "public_card") if hasattr(state, name)]
    return np.stack([getattr(state, name) for name in names], axis=-1) if names else None


def assert_agree(name, games, view_of):
    """Replays two-player games, compares every move, and returns OpenSpiel's final states."""
    first_state, timesteps, views, actions = games
    rules, cards, ends = pyspiel.load_game(name), cards_of(first_state), []
    masks, players = timesteps.obs["action_mask"], timesteps.obs["current_player"]
    for lane in range(actions.shape[1]):
        original, deck = rules.new_initial_state(), iter(() if cards is None else cards[lane].tolist())
        for time, action in enumerate(actions[:, lane].tolist()):
            deal(original, deck)
            assert timesteps.terminated[time, lane] == original.is_terminal()
            assert timesteps.reward[time, lane].tolist() == original.returns()
            if lane % 25 == 0 or original.is_terminal():  # OpenSpiel's tensors are slow to fetch
                for seat in range(2):
                    assert np.array_equal(views[time, lane, seat], view_of(original, seat))
            if original.is_terminal():
                break
            assert masks[time, lane].nonzero()[0].tolist() == original.legal_actions()
            assert players[time, lane] == original.current_player()
            original.apply_action(action)
        assert original.is_terminal()
        ends.append(original)
    return ends


def _tensor(original):
    return np.reshape(original.observation_tensor(0), original.get_game().observation_tensor_shape()) > 0


def _board(first, second, seat, *flags):
    pieces = (second, first) if seat else (first, second)
    return np.stack([*pieces, *(np.full_like(first, flag) for flag in flags)], axis=-1)


def _tic_tac_toe(original, seat):
    _, noughts, crosses = _tensor(original)
    return _board(crosses, noughts, seat)


def _connect_four(original, seat):
    cells = np.array([list(row) for row in str(original).split()])
    return _board(cells == "x", cells == "o", seat)


def _othello(original, seat):
    return _board(*_tensor(original)[1:], seat)


def _hex(original, seat):
    planes = _tensor(original)  # four for white, by the sides they reach, one for empty, four for black
    return _board(planes[5:].any(axis=0), planes[:4].any(axis=0), seat, seat)


def go_view(original, seat):
    black, white, *_ = _tensor(original)
    return _board(black, white, seat, seat, original.history()[-1:] == [black.size])


def _poker(original, seat):
    return np.array(original.information_state_tensor(seat)) > 0


VIEWS = dict(
    zip(FOR_TWO, (_tic_tac_toe, _connect_four, _othello, _hex, go_view, _poker, _poker), strict=True)
)

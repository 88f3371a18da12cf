"""The episodes that `make.py` draws for the games."""

import jax
import numpy as np

import jaxenv

# Morphy against the Duke of Brunswick and Count Isouard, Paris 1858.
OPERA_GAME = """e2e4 e7e5 g1f3 d7d6 d2d4 c8g4 d4e5 g4f3 d1f3 d6e5 f1c4 g8f6 f3b3 d8e7 b1c3 c7c6 c1g5 b7b5 c3b5
c6b5 c4b5 b8d7 e1c1 a8d8 d1d7 d8d7 h1d1 e7e6 b5d7 f6d7 b3b8 d7b8 d1d8"""


def listed(*actions):
    return lambda obs, step: actions[step]


def in_uci(id, moves):
    game, key, actions = jaxenv.make(id).unwrapped, jax.random.key(0), []
    state = game.initial(key)
    for move in moves.split():
        actions.append(game.from_uci(state, move))
        state = game.step(key, state, actions[-1])[0]
    return listed(*actions)


def at_random(seed, weights=lambda obs: 1):
    def policy(obs, step):
        mask = np.asarray(obs["action_mask"])
        return np.argmax(mask * weights(obs) * np.random.default_rng((seed, step)).uniform(1, 2, mask.shape))

    return policy


def sparing_eyes(obs):
    """Weights that put passing before filling a point whose neighbours are all one's own."""
    own = np.pad(obs["observation"][..., 0], 1, constant_values=True)
    is_eye = own[:-2, 1:-1] & own[2:, 1:-1] & own[1:-1, :-2] & own[1:-1, 2:]
    return np.append(~is_eye, 0.1)


def into_a_corner(obs):
    return np.array([0.01, 0.1, 1, 1])


def scenes():
    plays = {
        "tic-tac-toe": ("TicTacToe-v0", listed(4, 1, 0, 8, 6, 3, 2), 0, 9, 3),
        "connect-four": ("ConnectFour-v0", at_random(3), 0, 42, 4),
        "othello": ("Othello-v0", at_random(0), 0, 70, 8),
        "hex": ("Hex-v0", at_random(1), 0, 121, 16),
        "go": ("Go9x9-v0", at_random(0, sparing_eyes), 0, 162, 16),
        "chess": ("Chess-v0", in_uci("Chess-v0", OPERA_GAME), 0, 33, 6),
        "gardner-chess": ("GardnerChess-v0", at_random(2), 0, 40, 4),
        "kuhn-poker": ("KuhnPoker-v0", listed(0, 1, 1), 0, 3, 1),
        "leduc-poker": ("LeducPoker-v0", listed(1, 2, 1, 2, 2, 1), 0, 6, 1),
        "game-2048": ("2048-v0", at_random(0, into_a_corner), 0, 60, 5),
    }
    return [(name, jaxenv.make(id), *rest) for name, (id, *rest) in plays.items()]

"""The episodes that `make.py` draws for the games."""

import numpy as np

import jaxenv


def listed(*actions):
    return lambda obs, step: actions[step]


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
        "kuhn-poker": ("KuhnPoker-v0", listed(0, 1, 1), 0, 3, 1),
        "leduc-poker": ("LeducPoker-v0", listed(1, 2, 1, 2, 2, 1), 0, 6, 1),
        "game-2048": ("2048-v0", at_random(0, into_a_corner), 0, 60, 5),
    }
    return [(name, jaxenv.make(id), *rest) for name, (id, *rest) in plays.items()]

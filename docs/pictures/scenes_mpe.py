"""The episodes that `make.py` draws for the multi-particle tasks, played by simple steering."""

import itertools

import numpy as np

import jaxenv

STEPS, PAUSE = 25, 6


def steer(way, velocity=0.0):
    """The continuous moves that head along each agent's `way`, and brake in time."""
    x, y = np.transpose(2 * way - 0.6 * velocity)
    return np.clip(np.stack([0 * x, -x, x, -y, y], axis=1), 0, 1)


def spread(obs, step):
    ways = obs[:, 4:10].reshape(3, 3, 2)
    orders = map(list, itertools.permutations(range(3)))
    return steer(min((ways[np.arange(3), order] for order in orders), key=lambda w: (w**2).sum()), obs[:, :2])


def tag(obs, step):
    chasers, runner = obs["adversary"], obs["agent"]
    threats = runner[:, 8:14].reshape(3, 2)
    away = -(threats / (threats**2).sum(1, keepdims=True)).sum(0) - 6 * runner[:, 2:4] ** 3
    return {"adversary": steer(3 * chasers[:, 12:14] + chasers[:, 14:16]), "agent": steer(away)}


def adversary(obs, step):
    # The agents take a landmark each, which leaves the adversary to guess.
    ways = obs["agent"][:, 2:6].reshape(2, 2, 2)[[0, 1], [0, 1]]
    return {"adversary": steer(0.2 * obs["adversary"][:, :2]), "agent": steer(0.25 * ways)}


def heeding(velocity, landmarks, heard):
    way = np.einsum("aw,awx->ax", heard, landmarks.reshape(-1, 3, 2))
    return 0.5 * steer(way, 1.3 * velocity)


def reference(obs, step):
    words = np.eye(10)[obs[:, 8:11].argmax(1)] * (step >= 3)
    return np.concatenate([heeding(obs[:, :2], obs[:, 2:8], obs[:, 11:14]), words], axis=1)


def speaker_listener(obs, step):
    seen, word = obs["listener"], np.eye(3)[obs["speaker"].argmax(1)] * (step >= 3)
    return {"speaker": word, "listener": heeding(seen[:, :2], seen[:, 2:8], seen[:, 8:])}


def scenes():
    plays = [
        ("simple-spread", "mpe/SimpleSpread-v4", spread, 0),
        ("simple-tag", "mpe/SimpleTag-v4", tag, 0),
        ("simple-adversary", "mpe/SimpleAdversary-v3", adversary, 3),
        ("simple-reference", "mpe/SimpleReference-v3", reference, 0),
        ("simple-speaker-listener", "mpe/SimpleSpeakerListener-v4", speaker_listener, 0),
    ]
    return [
        (name, jaxenv.make(id, continuous_actions=True), policy, seed, STEPS, PAUSE)
        for name, id, policy, seed in plays
    ]

"""The episode that `make.py` draws for Snake."""

import numpy as np

import jaxenv


def towards_the_fruit(obs, step):
    head, fruit = (np.argwhere(obs["observation"][..., channel])[0] for channel in (1, 3))
    gains = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]]) @ np.sign(fruit - head)
    return np.argmax(np.where(obs["action_mask"], gains, -2))


def scenes():
    return [("snake", jaxenv.make("Snake-v1"), towards_the_fruit, 0, 150, 5)]

"""The episode that `make.py` draws for LunarLander, flown by Gymnasium's heuristic."""

import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

import jaxenv


def scenes():
    env = jaxenv.make("LunarLanderContinuous-v3")
    return [("lunar-lander", env, lambda obs, step: heuristic(env, np.asarray(obs)), 2, 400, 10)]

"""The episodes that `make.py` draws for the MuJoCo tasks, played by linear feedback and by fixed gaits."""

import numpy as np

import jaxenv

# Found by random search: cycles a second, then each actuator's phase, swing and mean.
GAITS = {
    "Swimmer-v5": (0.6, [0, -0.25], [1, 1], [0, 0]),
    "Hopper-v5": (1.7, [0.66, 0, 0.17], [0.59, 0.59, -0.15], [0.48, 0.61, 0.03]),
    "Walker2d-v5": (
        1.59,
        [0.22, 0.16, 0.33, 0.01, -0.32, 0.44],
        [0.12, -0.1, 0.21, -0.24, 0.56, -0.2],
        [0.4, 0.12, 0.47, 0.5, 0.31, -0.03],
    ),
    "HalfCheetah-v5": (
        2.62,
        [0.71, 0.55, 0.43, 0.06, -0.07, 0.88],
        [1.15, 0.84, 0.34, 0.29, 0.31, 1.37],
        [-0.09, -0.23, -0.49, -0.25, 0.01, 0.06],
    ),
    "Ant-v5": (
        2.85,
        [0.52, 0.08, 0.68, 0.5, 0.83, 0.66, 0.2, 0.48],
        [0.28, 0.59, 0.35, 0.7, 0.96, 0.09, 0.96, 0.13],
        [-0.26, -0.05, 0.21, 0.1, 0.09, 0.04, -0.03, 0.24],
    ),
}


def balance(obs, step):
    return np.array([np.dot([0.43, 4.78, 0.55, 0.78], obs - np.array([0.5 * np.sin(step / 16), 0, 0, 0]))])


def balance_two(obs, step):
    errors = [obs[0] - 0.4 * np.sin(step / 16), obs[1], obs[2], *obs[5:8]]
    return np.array([np.dot([-0.22, -1.26, -4.23, -0.27, -0.67, -0.65], errors)])


def reach(obs, step):
    (x, y), angles = obs[4:6], np.arctan2(obs[2:4], obs[:2])
    elbow = np.arccos(np.clip((x * x + y * y - 0.0221) / 0.022, -1, 1))
    shoulder = np.arctan2(y, x) - np.arctan2(0.11 * np.sin(elbow), 0.1 + 0.11 * np.cos(elbow))
    return 0.3 * (np.array([shoulder, elbow]) - angles) - 0.07 * obs[6:8]


def servos(obs, angles):
    """A humanoid's torques towards these angles. Its first two motors are swapped."""
    return (1.5 * (angles - obs[5:22]) - 0.03 * obs[28:45])[np.r_[1, 0, 2:17]]


def stagger(obs, step):
    """Each pair of limbs swings in turn, and the abdomen and hips lean against the torso's tilt."""
    w, x, y, z = obs[1:5]
    pitch, roll = [2 * (w * y - x * z), 0.1 * obs[26]], [2 * (w * x + y * z), 0.1 * obs[25]]
    phases = 0.82 * 0.015 * step + np.array([-0.26, -0.09, 0.16, -0.98, -0.46])
    waist, sway, hip, knee, elbow = np.array([-0.06, -0.36, -0.43, -0.01, 0.59]) * np.sin(2 * np.pi * phases)
    sway, lean = sway + np.dot([0.8, -0.31], roll), 0.24 + np.dot([0.69, 0.73], pitch)
    legs = [[1.1 + side * sway, 0, lean + side * hip, 0.41 + side * knee] for side in (1, -1)]
    arms = [[0, 0, -0.39 + side * elbow] for side in (1, -1)]
    return servos(obs, np.concatenate([[0, -0.56 + np.dot([0.83, 0.15], pitch), waist], *legs, *arms]))


def sit_up(obs, step):
    leg = [0.06, 0, -2.52, -0.28]
    return servos(obs, np.array([0, -1.3, 0, *leg, *leg, -0.51, 1.21, -1.72, 0.51, -1.21, -1.72]))


def walking(name, id, steps):
    env, (rate, phase, swing, mean) = jaxenv.make(id, reset_noise_scale=0), map(np.array, GAITS[id])

    def gait(obs, step):
        return mean + swing * np.sin(2 * np.pi * (rate * step * env.unwrapped.dt + phase))

    return name, env, gait, 0, steps, 0


def scenes():
    return [
        ("inverted-pendulum", jaxenv.make("InvertedPendulum-v5"), balance, 0, 100, 0),
        ("inverted-double-pendulum", jaxenv.make("InvertedDoublePendulum-v5"), balance_two, 0, 100, 0),
        ("reacher", jaxenv.make("Reacher-v5"), reach, 1, 50, 20),
        walking("swimmer", "Swimmer-v5", 84),
        walking("hopper", "Hopper-v5", 250),
        walking("walker2d", "Walker2d-v5", 250),
        walking("half-cheetah", "HalfCheetah-v5", 60),
        walking("ant", "Ant-v5", 50),
        ("humanoid", jaxenv.make("Humanoid-v5", reset_noise_scale=0), stagger, 0, 200, 0),
        ("humanoid-standup", jaxenv.make("HumanoidStandup-v5", reset_noise_scale=0), sit_up, 0, 96, 20),
    ]

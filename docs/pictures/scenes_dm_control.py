"""The episodes that `make.py` draws for DM Control, played by simple feedback and by fixed rhythms."""

import numpy as np

import jaxenv


def pump(obs, step):
    return -np.sign(obs["velocity"][:1])


def balance(obs, step):
    errors = [obs["position"][0] - 0.8 * np.sin(step / 32), obs["position"][2], *obs["velocity"]]
    return np.array([np.dot([0.5, 6, 0.7, 1.4], errors)])


def swing_up(obs, step):
    (cosine, sine), velocity = obs["orientation"], obs["velocity"]
    energy = velocity**2 / 8 + 4.9 * (cosine - 1)
    return -10 * sine - 2 * velocity if cosine > 0.98 else 5 * (0.3 - energy) * np.sign(velocity)


def centre(obs, step):
    return -60 * obs["position"] - 8 * obs["velocity"]


def reach(obs, step):
    links, way = 0.12 * np.exp(1j * np.cumsum(obs["position"])), complex(*obs["to_target"])
    return 200 * (np.conj([links.sum(), links[1]]) * way).imag - 0.2 * obs["velocity"]


def flick(obs, step):
    phase = 2 * np.pi * step / 40
    return 2 * (np.array([0.7 * np.sin(phase), 0.9 * np.cos(phase) - 0.9]) - obs["position"][:2])


def rhythm(period, phases, swing=1.0, mean=0.0):
    return lambda obs, step: mean + swing * np.sin(2 * np.pi * (step / period + np.array(phases)))


def scene(name, policy, seed, steps):
    domain = name.partition("-")[0].replace("_", "-")
    return f"dm-control-{domain}", jaxenv.make(f"dm_control/{name}-v0"), policy, seed, steps, 0


def scenes():
    return [
        scene("acrobot-swingup", pump, 0, 200),
        scene("ball_in_cup-catch", rhythm(45, [0, 0.25], 0.5), 0, 90),
        scene("cartpole-balance", balance, 0, 200),
        scene("cheetah-run", rhythm(38, [0.71, 0.55, 0.43, 0.06, -0.07, 0.88], 0.7), 0, 130),
        scene("finger-turn_easy", flick, 0, 80),
        scene("hopper-hop", rhythm(25, [0, 0.1, 0.6, 0.2], 0.7), 0, 70),
        scene("humanoid-stand", rhythm(30, np.arange(21) / 7, 0.3), 0, 50),
        scene("pendulum-swingup", swing_up, 0, 200),
        scene("point_mass-easy", centre, 0, 150),
        scene("reacher-easy", reach, 0, 70),
        scene("walker-walk", rhythm(25, [0, 0.25, 0, 0.5, 0.75, 0.5], 0.5), 0, 60),
    ]

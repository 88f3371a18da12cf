"""The installed MinAtar, made to take the random decisions that jaxenv takes."""

import jax
import minatar
import numpy as np

NAMES = {
    "Asterix": "asterix",
    "Breakout": "breakout",
    "Freeway": "freeway",
    "Seaquest": "seaquest",
    "SpaceInvaders": "space_invaders",
}


class Script:
    """Stands where the original's generator does, and gives the answers that it was handed."""

    def __init__(self, *answers):
        self.answers = list(answers)

    def rand(self, *arguments, **keywords):
        answer = self.answers.pop(0)
        return answer(*arguments) if callable(answer) else answer

    randint = rand


def below(limit, holds):
    """A uniform draw just on one side of `limit`, so that another limit in the original would show."""
    return np.where(holds, limit - 1e-6, limit + 1e-6)


def unpacked(word):
    return np.int64(word)[..., None] >> 4 * np.arange(8) & 15


def traffic(cars):
    return [unpacked(cars.waits), below(1 / 2, unpacked(cars.rightward) == 0)]


def answers_at_reset(name, start):
    if name == "Breakout":
        return [int(start.ball_x == 9)]
    return traffic(start) if name == "Freeway" else []


def answers_in_step(name, game, chance):
    answers = []
    if name == "Asterix" and game.spawn_timer == 0:
        answers += below(1 / 2, chance.rightward), below(1 / 3, chance.gold)
        answers.append(lambda free_rows: chance.share * free_rows // 840)
    if name == "Freeway":
        answers += traffic(chance)
    if name == "Seaquest" and game.e_spawn_timer == 0:
        answers += below(1 / 2, chance.enemy_rightward), below(1 / 3, chance.enemy_is_sub), chance.enemy_y
    if name == "Seaquest" and game.d_spawn_timer == 0:
        answers += below(1 / 2, chance.diver_rightward), chance.diver_y
    return answers


class Original:
    def __init__(self, name, env):
        self.name = name
        self.outer = minatar.Environment(NAMES[name], float(env.sticky_action_prob), env.difficulty_ramping)
        self.game = self.outer.env
        self.moves = self.outer.minimal_action_set() if env.use_minimal_action_set else range(6)

    def reset(self, start):
        self.game.random = Script(*answers_at_reset(self.name, start))
        self.outer.reset()
        self.outer.last_action = 0  # the one stated difference
        return self.outer.state()

    def step(self, action, sticks, chance):
        self.outer.random = Script(below(self.outer.sticky_action_prob, sticks))
        self.game.random = Script(*answers_in_step(self.name, self.game, chance))
        reward, terminated = self.outer.act(self.moves[action])
        return self.outer.state(), reward, terminated


def one_by_one(tree):
    """The entries of a tree of arrays, as trees of Python values."""
    leaves, structure = jax.tree.flatten(tree)
    return map(structure.unflatten, zip(*(np.asarray(leaf).tolist() for leaf in leaves), strict=True))

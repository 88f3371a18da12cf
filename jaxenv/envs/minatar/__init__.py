"""MinAtar (Young and Tian, 2019): five Atari games on a screen of 10 by 10 cells.

An observation is bools of shape (row, column, channel), with row 0 at the top. `-v1` has only the actions
that do something in its game, and `-v0` all six: nothing 0, left 1, up 2, right 3, down 4, fire 5. As in the
original there is no time limit, so `evaluate` needs `max_steps`.

With `sticky_action_prob`, the last action is taken again in place of the given one. In the original that
action outlives a reset. Here every episode starts as the original's first does, with "nothing" as the last
action.
"""

IDS = {
    "MinAtar/Asterix-v1": "asterix:Asterix",
    "MinAtar/Asterix-v0": "asterix:AsterixAllActions",
    "MinAtar/Breakout-v1": "breakout:Breakout",
    "MinAtar/Breakout-v0": "breakout:BreakoutAllActions",
    "MinAtar/Freeway-v1": "freeway:Freeway",
    "MinAtar/Freeway-v0": "freeway:FreewayAllActions",
    "MinAtar/Seaquest-v1": "seaquest:Seaquest",
    "MinAtar/Seaquest-v0": "seaquest:SeaquestAllActions",
    "MinAtar/SpaceInvaders-v1": "space_invaders:SpaceInvaders",
    "MinAtar/SpaceInvaders-v0": "space_invaders:SpaceInvadersAllActions",
}
TRAITS = {"typical": ["MinAtar/Freeway-v1"], "without_floats": list(IDS)}
GPU_BUDGET = {"step": (26, 0), "render": (4, 0), "update": (250, 0)}

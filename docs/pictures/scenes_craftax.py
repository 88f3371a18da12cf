"""The episodes that `make.py` draws for Craftax."""

import collections

import numpy as np

import jaxenv

WAYS = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
DO, PLACE_TABLE, MAKE_WOOD_PICKAXE, DESCEND, CAST_FIREBALL, READ_BOOK = 5, 8, 11, 18, 26, 35
GROUND, TREE, STONE, TABLE, CHEST = (2, 7, 13), 5, 4, 11, 23


def to_work_on(blocks, is_wanted, facing):
    """The first action on the shortest way to a wanted cell in sight, and DO when it is ahead."""
    start = tuple(np.array(blocks.shape) // 2)
    if is_wanted[tuple(np.add(start, WAYS[facing]))]:
        return DO
    first, queue = {start: None}, collections.deque([start])
    while queue:
        here = queue.popleft()
        for action, way in WAYS.items():
            there = tuple(np.add(here, way))
            if there not in first and min(there) >= 0 and np.less(there, blocks.shape).all():
                first[there] = first[here] or action
                if is_wanted[there]:
                    return first[there]
                queue.extend([there] * (blocks[there] in GROUND))
    return 2


def woodcutter(obs, step):
    blocks, stats = np.asarray(obs["map"][..., 0]), np.asarray(obs["stats"])
    facing, has_table = 1 + stats[16:20].argmax(), (blocks[2:5, 3:6] == TABLE).any()
    if stats[6]:
        return to_work_on(blocks, np.isin(blocks, [STONE, 8]) | (obs["map"][..., 1] > 0), facing)
    if has_table or stats[0] > 0.35:
        return MAKE_WOOD_PICKAXE if has_table else PLACE_TABLE
    return to_work_on(blocks, blocks == TREE, facing)


def raider(obs, step):
    if step % 40 == 12:
        return DESCEND
    if step % 7 == 0:
        return CAST_FIREBALL if step > 7 else READ_BOOK
    blocks = np.asarray(obs["map"][..., 0])
    is_wanted = np.isin(blocks, [TREE, CHEST, 8, 9, 20]) | (obs["map"][..., 2] > 0)
    return to_work_on(blocks, is_wanted, 1 + int(obs["stats"][31:35].argmax()))


def scenes():
    return [
        ("craftax-classic", jaxenv.make("Craftax-Classic-Symbolic-v1", view="compact"), woodcutter, 3, 80, 4),
        (
            "craftax-full",
            jaxenv.make("Craftax-Symbolic-v1", view="compact", god_mode=True),
            raider,
            1,
            130,
            4,
        ),
    ]

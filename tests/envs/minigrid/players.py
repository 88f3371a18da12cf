"""Players of the original. Each yields actions, and looks at the original as it goes."""

import collections

from tests.envs.minigrid.original import objects, target

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)
_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def at_random(original, rng, count):
    yield from map(int, rng.integers(original.action_space.n, size=count))


def spinning(original):
    """Never ends an episode but by its time limit."""
    while True:
        yield LEFT


def meddling(original, rng, visits):
    """Walks up to one thing after another, and tries actions on it."""
    for _ in range(visits):
        places = [position for position, held in objects(original).items() if held.type != "wall"]
        if places:
            yield from _facing(original, places[rng.integers(len(places))])
        yield from at_random(original, rng, 4)


def solving(original):
    if hasattr(original, "success_pos"):
        yield from _facing(original, original.success_pos)
        yield FORWARD
        return
    for position, door in objects(original).items():
        keys = [
            at for at, held in objects(original).items() if (held.type, held.color) == ("key", door.color)
        ]
        if door.type == "door" and door.is_locked:
            if keys and not original.carrying:
                yield from _facing(original, keys[-1])
                yield PICKUP
            yield from _facing(original, position)
            yield TOGGLE
    if (position := target(original)) is None:
        return
    kind = original.grid.get(*position).type
    if original.carrying and kind != "goal":
        yield from _facing(original, position)
        yield PICKUP  # in vain, with full hands
        yield from (LEFT, LEFT, DROP)
    yield from _facing(original, position)
    yield {"goal": FORWARD, "door": DONE}.get(kind, PICKUP)


def _facing(original, position):
    """The shortest way to face a cell, through doors that are not locked; nothing if there is none."""
    held, moving = objects(original), getattr(original, "obstacles", [])
    start = (*map(int, original.agent_pos), int(original.agent_dir))
    ways, queue = {start: ()}, collections.deque([start])
    while queue:
        x, y, direction = pose = queue.popleft()
        ahead = x + _HEADINGS[direction][0], y + _HEADINGS[direction][1]
        if ahead == position:
            return ways[pose]
        moves = {(x, y, (direction - 1) % 4): (LEFT,), (x, y, (direction + 1) % 4): (RIGHT,)}
        if (there := held.get(ahead)) is None or there in moving:
            moves[*ahead, direction] = (FORWARD,)
        elif there.type == "door" and not there.is_locked and not hasattr(original, "target_pos"):
            moves[*ahead, direction] = (FORWARD,) if there.is_open else (TOGGLE, FORWARD)
        for after in moves.keys() - ways.keys():
            ways[after] = ways[pose] + moves[after]
            queue.append(after)
    return ()

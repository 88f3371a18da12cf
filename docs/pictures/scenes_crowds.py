"""The episodes that `make.py` draws for the multi-agent benchmarks, and scripted players of two of them."""

import collections

import jax
import numpy as np

import jaxenv


def first_step(start, goals, neighbours):
    """The action that begins a shortest way to one of `goals`; None if there is no way, or none is needed."""
    queue, seen = collections.deque([(start, None)]), {start}
    while queue:
        place, action = queue.popleft()
        if place in goals:
            return action
        for own, near in neighbours(place):
            if near not in seen:
                seen.add(near)
                queue.append((near, own if action is None else action))
    return None


def cook(env, state, index):
    """Fetches what a pot lacks, or a plate once all are busy, and serves. The rest goes on a counter."""
    fixtures, held, recipe = env._kitchen.fixtures, int(state.held[index]), int(state.recipe)
    pots, kinds = fixtures == 2, range(env._kitchen.ingredients)
    lacks = [
        pots
        & (state.timers == 0)
        & (state.items & 2 == 0)
        & (state.items & 12 << 2 * i < recipe & 12 << 2 * i)
        for i in kinds
    ]
    if held & 2:
        wanted = fixtures == 1
    elif held == 1:
        wanted = pots & ((state.timers > 0) | (state.items & 2 > 0))
    elif held:
        wanted = lacks[(held.bit_length() - 3) // 2]
    elif (waiting := pots & (state.timers == 0) & (state.items == recipe)).any():
        wanted = waiting
    else:
        wanted = np.isin(fixtures, [6 + i for i in kinds if lacks[i].any()] or [5])
    wanted = wanted if wanted.any() else (fixtures == 0) & (state.items == 0)
    taken, ways = (
        set(zip(state.y, state.x, strict=True)),
        ((0, 1), (1, 0), (0, -1), (-1, 0)),
    )  # of the actions

    def neighbours(place):
        y, x, _ = place
        for action, (dy, dx) in enumerate(ways):
            is_free = fixtures[y + dy, x + dx] == -1 and (y + dy, x + dx) not in taken
            yield action, (y + dy, x + dx, action) if is_free else (y, x, action)

    goals = {(y - dy, x - dx, way) for y, x in np.argwhere(wanted) for way, (dy, dx) in enumerate(ways)}
    start = state.y[index], state.x[index], (3, 1, 0, 2)[state.direction[index]]
    return 5 if start in goals else first_step(start, goals, neighbours)


def robot(env, state, index):
    """Fetches a requested shelf, takes it to a goal, and puts it back on a free rack."""
    racks, goals = env._floor
    shelves, requested = (
        rows[:, None] >> np.arange(racks.shape[1]) & 1 == 1 for rows in (state.shelves, state.requested)
    )
    y, x, is_loaded = state.y[index], state.x[index], state.carries[index]
    standing = shelves.copy()
    standing[y, x] &= not is_loaded
    requested[state.y[state.carries], state.x[state.carries]] &= np.flatnonzero(state.carries) == index
    wanted = (
        goals if is_loaded and requested[y, x] else np.argwhere(racks & ~standing if is_loaded else requested)
    )
    taken = set(zip(state.y, state.x, strict=True))

    def neighbours(place):
        y, x, way = place
        ahead = y + (-1, 1, 0, 0)[way], x + (0, 0, -1, 1)[way]
        is_inside = 0 <= ahead[0] < racks.shape[0] and 0 <= ahead[1] < racks.shape[1]
        if is_inside and ahead not in taken and not (is_loaded and standing[ahead]):
            yield 1, (*ahead, way)
        yield from ((2, (y, x, (2, 3, 1, 0)[way])), (3, (y, x, (3, 2, 0, 1)[way])))

    start, goals = (
        (y, x, state.direction[index]),
        {(*cell, way) for cell in wanted.tolist() for way in range(4)},
    )
    return 4 if start in goals else first_step(start, goals, neighbours)


def forager(env, state, index):
    """Makes for the first food."""
    food = np.argmax(state.food_level > 0)
    down, right = state.food_row[food] - state.row[index], state.food_column[food] - state.column[index]
    if abs(down) + abs(right) == 1:
        return 5
    return 1 + (down > 0) if abs(down) > abs(right) - index % 2 else 3 + (right > 0)


def soldier(env, state, index):
    """Fires at the first enemy in reach, or advances."""
    in_reach = np.asarray(env.observe(state)["action_mask"])[index, 5:]
    return 5 + in_reach.argmax() if in_reach.any() else 1


def firework_maker(env, state):
    """Looks at its own cards, to play what fits."""
    fits = state.hands[state.player] % 5 == state.fireworks[state.hands[state.player] // 5]
    return (
        5 + fits.argmax()
        if fits.any()
        else np.flatnonzero(env.observe(state)["action_mask"] & (np.arange(20) // 5 != 1))[-1]
    )


def together(player, env, state, rng, slips):
    """Each agent's action by `player`, or with a chance of `slips`, or where that has none, at random."""
    chosen = (
        None if rng.random() < slips else player(env, state, index) for index in range(len(env.agents.names))
    )
    return np.array(
        [rng.integers(env.action_space.n) if action is None else action for action in chosen], np.int32
    )


def scene(picture, id, player, seed, steps, slips=0.0):
    """The players need the state, so they play ahead, with the keys that `episode` in make.py steps with."""
    env, key, rng = jaxenv.make(id), jax.random.key(seed), np.random.default_rng(seed)
    task, actions = env.unwrapped, []
    state = task.initial(key)
    for step in range(1, steps + 1):
        now = jax.device_get(state)
        actions.append(
            np.int32(player(task, now)) if id == "Hanabi-v0" else together(player, task, now, rng, slips)
        )
        state = task.transition(jax.random.fold_in(key, step), state, actions[-1])[0]
    return picture, env, lambda obs, step: actions[step], seed, steps, 4


def scenes():
    return [
        scene("smax", "smax/3s5z-v0", soldier, 0, 60),
        scene("overcooked", "overcooked/cramped_room_v2-v2", cook, 1, 110, 0.05),
        scene("hanabi", "Hanabi-v0", firework_maker, 0, 40),
        scene("warehouse", "rware-tiny-4ag-v2", robot, 0, 100),
        scene("foraging", "Foraging-8x8-2p-2f-coop-v3", forager, 1, 30, 0.05),
    ]

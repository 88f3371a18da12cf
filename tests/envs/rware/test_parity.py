"""The original starts from one of our states, and draws its new requests by our random words."""

import collections
import functools
import types

import jax
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from docs.pictures.scenes_crowds import robot, together
from jaxenv.envs.rware._floor import as_flags
from tests.envs.samples import by_value, disagreements
from tests.support import deep, key

pytestmark = pytest.mark.slow

TINY = "rware-tiny-4ag-v2"


def original(task):
    from rware.warehouse import RewardType, Warehouse

    sizes = task.shelf_columns, task.column_height, task.shelf_rows, task.n_agents
    rules = task.sensor_range, task.request_queue_size, task.max_inactivity_steps, 500
    return Warehouse(
        *sizes, 0, *rules, RewardType[task.reward_type.upper()], task.layout and "\n".join(task.layout)
    )


def put(theirs, state):
    from rware.warehouse import Direction

    theirs.reset(seed=0)
    for agent, x, y, direction in zip(theirs.agents, *(field.tolist() for field in state[:3]), strict=True):
        agent.x, agent.y, agent.dir = x, y, Direction(direction)
    theirs.request_queue = [shelf for shelf in theirs.shelfs if state.requested[shelf.y] >> shelf.x & 1]
    theirs._recalc_grid()


def draw_by(theirs, words):
    """The k-th goal's word chooses among the shelves in reading order."""

    def choice(shelves):
        waiting = [
            shelf for shelf in theirs.request_queue if (shelf.x, shelf.y) in theirs.goals[choice.goal :]
        ]
        choice.goal = min(theirs.goals.index((shelf.x, shelf.y)) for shelf in waiting) + 1
        return sorted(shelves, key=lambda s: (s.y, s.x))[int(words[choice.goal - 1]) * len(shelves) >> 32]

    choice.goal = 0
    theirs.np_random = types.SimpleNamespace(choice=choice)


def traffic(theirs, action):
    """The kinds of meeting that these actions lead to."""
    ways = {}
    for agent, own in zip(theirs.agents, action, strict=True):
        dx, dy = ((0, -1), (0, 1), (-1, 0), (1, 0))[agent.dir.value]
        if own == 1:
            ways[agent.x, agent.y] = agent.x + dx, agent.y + dy
    cycles = [
        "head on" if len(cycle) == 2 else "ring" for cycle in nx.simple_cycles(nx.DiGraph(ways.items()))
    ]
    return cycles + ["rivals"] * (len(ways) - len(set(ways.values())))


def compare(id, episodes, steps, slips, **params):
    from rware.warehouse import ImageLayer

    env, rng, met = jaxenv.make(id, **params), np.random.default_rng(0), collections.Counter()
    task, theirs = env.unwrapped, original(env.unwrapped)
    layers = [ImageLayer.SHELVES, ImageLayer.REQUESTS, ImageLayer.AGENTS]

    @jax.jit
    def step(seed, state, action):
        state, timestep = env.step(key(seed), state, action)
        return (
            state,
            timestep,
            jaxenv.random.bits(key(seed), (len(theirs.goals),)),
            task.observe_globally(state.inner),
        )

    reset = jax.jit(lambda seed: env.reset(key(seed))[0])
    for episode in range(episodes):
        state = jax.device_get(reset(episode))
        put(theirs, state.inner)
        for time in range(steps):
            if slips == 1 or episode % 3 == 2:
                action = rng.choice(5, task.n_agents, p=[0.02, 0.68, 0.1, 0.1, 0.1]).astype(np.int32)
            else:
                action = together(robot, task, state.inner, rng, slips)
            met.update(traffic(theirs, action))
            before = state.inner
            state, timestep, words, whole = jax.device_get(step(1000 * episode + time, state, action))
            draw_by(theirs, words)
            obs, reward, done, *_ = theirs.step(action.tolist())
            assert_array_equal(timestep.obs, obs)
            assert (timestep.reward.tolist(), timestep.truncated, timestep.terminated) == (
                reward,
                done,
                False,
            )
            image = theirs.get_global_image(layers, recompute=True).ravel()
            assert_array_equal(whole[: len(image)], image)
            met.update(
                delivered=timestep.info["deliveries"],
                returned=(before.has_delivered > state.inner.has_delivered).sum(),
                ended=done,
            )
            if done:
                break
        task.validate_state(state.inner)
    assert env.observation_space.contains(timestep.obs)
    return +met


@pytest.fixture
def _jams_in_the_robots_order(monkeypatch):
    """The one known difference: we do not follow the order of Python's sets for over three cells."""
    as_a_set = nx.DiGraph.subgraph

    def subgraph(graph, cells):
        return (
            as_a_set(graph, cells)
            if len(cells) <= 3
            else nx.subgraph_view(graph, filter_node=lambda cell: cell in cells)
        )

    monkeypatch.setattr(nx.DiGraph, "subgraph", subgraph)


def test_whole_episodes_of_scripted_robots_equal_the_originals():
    met = compare(TINY, 2, 500, 0.15)
    assert min(met["delivered"], met["returned"]) > 20
    assert met["ended"] == 2


def test_five_robots_in_a_small_hall_meet_as_in_the_original():
    params = {"layout": "x.x\n...\nxgg", "n_agents": 5, "request_queue_size": 2, "sensor_range": 2}
    met = compare(TINY, 250, 20, 1, **params, reward_type="two_stage", max_inactivity_steps=15)
    assert met.keys() == {"head on", "ring", "rivals", "delivered", "returned", "ended"}


@pytest.mark.usefixtures("_jams_in_the_robots_order")
@pytest.mark.parametrize(
    ("id", "episodes", "steps", "slips", "params"),
    [
        (TINY, 100, 10, 1, {"layout": "x.xx\n....\nx.x.\n.gg.", "n_agents": 10, "reward_type": "global"}),
        deep("rware-5s-large-19ag-hard-v2", 3, 500, 0.3, {}),
        deep("rware-2x9-3h-8ag-12req-twostage-v2", 3, 500, 0.3, {}),
        deep("rware-tiny-1h-19ag-hard-v2", 30, 100, 1, {"request_queue_size": 3}),
    ],
)
def test_crowds_equal_the_original_but_for_the_order_of_its_sets(id, episodes, steps, slips, params):
    assert compare(id, episodes, steps, slips, **params).keys() >= {"head on", "rivals", "delivered"}


def test_the_originals_ids_have_its_parameters():
    import gymnasium
    import rware  # noqa: F401

    specs = [spec for id, spec in gymnasium.registry.items() if id.startswith("rware-")]
    assert len(specs) == 228
    for spec in specs:
        if "tiny" in spec.id and spec.kwargs["request_queue_size"] >= 32:  # the original fails on these too
            with pytest.raises(ValueError, match="below the 32 shelves"):
                jaxenv.make(spec.id)
            continue
        task = jaxenv.make(spec.id).unwrapped
        shared = spec.kwargs.keys() - {"msg_bits", "max_steps", "reward_type"}
        assert {name: getattr(task, name) for name in shared} == {name: spec.kwargs[name] for name in shared}
        assert (task.max_episode_steps, task.reward_type.upper()) == (
            spec.kwargs["max_steps"],
            spec.kwargs["reward_type"].name,
        )


def test_starts_agree_in_distribution():
    task, count = jaxenv.make(TINY).unwrapped, 3000
    theirs, starts = original(task), []
    for seed in range(count):
        theirs.reset(seed=seed)
        requested = np.zeros(theirs.grid_size, bool)
        for shelf in theirs.request_queue:
            requested[shelf.y, shelf.x] = True
        starts.append(
            (*np.transpose([(each.x, each.y, each.dir.value) for each in theirs.agents]), requested)
        )
    ours = jax.device_get(jax.jit(jax.vmap(task.initial))(jax.random.split(key(), count)))

    def summary(x, y, direction, requested):
        is_shared = (x[:, :, None] == x[:, None]) & (y[:, :, None] == y[:, None])
        return by_value(
            x=x, y=y, way=direction, requested=requested, count=requested.sum((1, 2)), shared=is_shared
        )

    found = summary(*ours[:3], np.array(list(map(functools.partial(as_flags, width=10), ours.requested))))
    assert disagreements(found, summary(*map(np.array, zip(*starts, strict=True)))) == []

import gymnasium
import jax
import jax.numpy as jnp
import networkx
import numpy as np
import pytest
from gymnasium import spaces as theirs

import jaxenv
from jaxenv import spaces
from jaxenv.interop import from_gymnasium
from tests.interop.hosted import assert_steps_equal, scan
from tests.support import key


class Scripted(gymnasium.Env):
    """Shows the given observations in turn, and keeps the actions that it gets."""

    def __init__(self, space, script, action_space=None, infos=({},)):
        self.observation_space, self.action_space = space, action_space or theirs.Discrete(2)
        self.script, self.infos, self.actions, self.closed = script, infos, [], 0

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.script[0], self.infos[0]

    def step(self, action):
        self.actions.append(action)
        self.steps += 1
        if isinstance(obs := self.script[self.steps], Exception):
            raise obs
        return obs, 1.0, self.steps == len(self.script) - 1, False, self.infos[self.steps % len(self.infos)]

    def close(self):
        self.closed += 1


@pytest.mark.parametrize(("id", "limit"), [("CartPole-v1", 18), ("FrozenLake-v1", 6)])
def test_episodes_equal_gymnasiums_own(id, limit):
    actions = np.random.default_rng(0).integers(2, size=(160, 3))
    with from_gymnasium(id, 3, max_episode_steps=limit) as env:
        state, first = env.reset(key(5))
        steps = scan(env, state, actions)[1]
    same_step = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    source = gymnasium.make_vec(id, 3, "sync", vector_kwargs=same_step, max_episode_steps=limit)
    np.testing.assert_array_equal(first.obs, source.reset(seed=jax.random.bits(key(5), (3,)).tolist())[0])
    expected = []
    for action in actions:
        obs, reward, terminated, truncated, info = source.step(action)
        finals = [info["final_obs"][i] if terminated[i] or truncated[i] else obs[i] for i in range(3)]
        expected.append((obs, reward, terminated, truncated, finals))
    assert_steps_equal(steps, expected)


def test_evaluation_gives_each_lane_an_equal_share_and_gives_up_on_long_episodes():
    lengths = iter([1, 4, 9])
    with from_gymnasium(lambda: Scripted(theirs.Discrete(1), [0] * (next(lengths) + 1)), 3) as env:
        with pytest.raises(ValueError, match="has no time limit, so evaluate needs max_steps"):
            jaxenv.evaluate(env, None, key(), 7)
        result = jaxenv.evaluate(env, None, key(), 7, max_steps=6)
    np.testing.assert_array_equal(result.lengths, [1, 4, 6, 1, 4, 6, 1])
    np.testing.assert_array_equal(result.returns, [1, 4, np.nan, 1, 4, np.nan, 1])
    np.testing.assert_array_equal(result.finished, result.lengths < 6)


def test_a_carry_restarts_with_each_episode_of_an_evaluation():
    source = Scripted(theirs.Discrete(1), [0] * 9, theirs.Discrete(9))
    with from_gymnasium(lambda: source, 1) as env:
        count = jnp.zeros(1, jnp.int32)
        jaxenv.evaluate(env, lambda key, obs, count: (count, count + 1), key(), 2, max_steps=3, carry=count)
    assert source.actions == [0, 1, 2, 0, 1, 2]


EVERYTHING = theirs.Dict(
    box=theirs.Box(-1, 1, (2,), np.float64),
    wide=theirs.Box(-(2**40), 2**40, (1,), np.int64),
    pair=theirs.Tuple([theirs.Discrete(3, start=-1), theirs.MultiDiscrete([2, 5], start=[1, 0])]),
    bits=theirs.MultiBinary(3),
    word=theirs.Text(3, min_length=0, charset="aé日"),
    words=theirs.Sequence(theirs.Text(2)),
    rows=theirs.Sequence(theirs.Dict(n=theirs.Discrete(4)), stack=True),
    graph=theirs.Graph(theirs.Box(0, 1, (2,)), theirs.Discrete(3)),
)
NEW_GRAPHS = tuple(map(int, gymnasium.__version__.split(".")[:2])) >= (1, 4)
CAPACITIES = {"max_length": 40, "max_nodes": 10, "max_edges": 90}


@pytest.mark.slow
def test_values_of_any_size_are_padded_and_decode_to_the_sources():
    EVERYTHING.seed(0)
    script = [EVERYTHING.sample() | {"wide": np.array([-7])} for _ in range(4)]
    script[1] |= {"words": (), "rows": {"n": np.zeros(0, int)}, "word": "日日日"}
    script[2]["graph"] = theirs.GraphInstance(np.ones((1, 2), np.float32), None, None)
    with from_gymnasium(lambda: Scripted(EVERYTHING, script), 2, **CAPACITIES) as env:
        steps, space = jaxenv.rollout(env, None, key(), 3).trajectory, env.single_observation_space
    shown = jax.tree.map(
        lambda first, later: np.concatenate([first[:1, 1], later[:, 1]]), steps.obs, steps.final_obs
    )
    assert jax.jit(space.expand(4).contains)(shown)
    for given, got in zip(script, space._decode_each(shown, "obs", 4), strict=True):
        np.testing.assert_array_equal(got["box"], given["box"].astype(np.float32))
        np.testing.assert_equal(
            [got[name] for name in ("wide", "pair", "bits", "word")],
            [given[name] for name in ("wide", "pair", "bits", "word")],
        )
        assert got["words"] == list(given["words"])
        assert [row["n"] for row in got["rows"]] == given["rows"]["n"].tolist()
        nodes, edges, links = given["graph"]
        np.testing.assert_array_equal(got["graph"]["nodes"], nodes)
        assert got["graph"]["edges"] == ([] if edges is None else edges.tolist())
        pairs = list(map(list, zip(got["graph"]["senders"], got["graph"]["receivers"], strict=True)))
        assert pairs == ([] if links is None else links.tolist())


def test_actions_of_every_space_arrive_in_the_sources_space():
    source = Scripted(
        theirs.Discrete(1),
        [0] * 9,
        theirs.Dict({**EVERYTHING, "word": theirs.Text(3), "words": theirs.Sequence(theirs.Discrete(2))}),
    )
    with from_gymnasium(lambda: source, 1, max_length=3, max_nodes=3, max_edges=2) as env:
        action = env.action_space.encode(
            {
                "box": [[0.5, -1]],
                "wide": [[3]],
                "pair": ([0], [[1, 4]]),
                "bits": [[1, 0, 1]],
                "word": ["ab"],
                "words": [[1, 0]],
                "rows": [[{"n": 3}]],
                "graph": [{"nodes": [[0, 1], [1, 0]], "edges": [2], "senders": [1], "receivers": [0]}],
            }
        )
        env.step(key(), env.reset(key())[0], action)
    (got,) = source.actions
    assert got in source.action_space
    np.testing.assert_equal(
        {**got, "graph": tuple(got["graph"])},
        {
            "box": [0.5, -1],
            "wide": [3],
            "pair": (-1, [2, 4]),
            "bits": [1, 0, 1],
            "word": "ab",
            "words": (1, 0),
            "rows": {"n": [3]},
            "graph": ([[0, 1], [1, 0]], [2], [[1, 0]]),
        },
    )


def test_a_declared_space_takes_networkx_graphs_names_and_info():
    graphs = [networkx.path_graph(count) for count in (1, 3, 2)]
    infos = [{"name": "start", "other": object()}, {"name": "naïve", "mood": "glad"}, {"name": "end"}]
    declared = {
        "observation_space": spaces.Graph(spaces.Discrete(1), None, 4, 6),
        "info_space": spaces.Dict(name=spaces.Text(8), mood=spaces.NamedDiscrete(["none", "glad"])),
    }
    with from_gymnasium(lambda: Scripted(gymnasium.Space(), graphs, infos=infos), 1, **declared) as env:
        run = jaxenv.rollout(env, None, key(), 2)
        at_rest = env.reset_where(key(), run.state, [False])[1]
    np.testing.assert_array_equal(run.trajectory.final_obs.num_edges, [[4], [2]])
    info = env.decode_info(run.trajectory.info)
    assert (info["name"], info["mood"]) == ([["naïve"], ["end"]], [["glad"], ["none"]])
    assert env.decode_info(at_rest.info)["name"] == ["start"]


def test_a_buffer_that_the_source_reuses_is_copied():
    class Reusing(Scripted):
        def reset(self, **_):
            self.script[0][:] = 0
            return self.script[0], {}

        def step(self, action):
            self.script[0][:] = 1
            return self.script[0], 0, True, False, {}

    with from_gymnasium(lambda: Reusing(theirs.Box(0, 1, (1,)), [np.zeros(1, np.float32)]), 1) as env:
        timestep = env.step(key(), env.reset(key())[0], [0])[1]
    assert (timestep.obs, timestep.final_obs) == (0, 1)


@pytest.mark.parametrize(
    ("space", "good", "bad", "message"),
    [
        (theirs.Discrete(2), 0, KeyError("the simulator broke"), "KeyError: 'the simulator broke'"),
        (theirs.Sequence(theirs.Discrete(2)), (), (0,) * 5, "obs has 5 elements, but max_length is 3"),
        (theirs.Box(0, 1, (2,)), [0, 0], [0], r"obs must have shape \(2,\)"),
        (theirs.Box(0, 2**40, (), np.int64), 0, 2**35, "obs holds 34359738368, which int32 cannot"),
    ],
)
def test_a_fault_on_the_host_reaches_the_user_and_a_reset_recovers(space, good, bad, message):
    with from_gymnasium(lambda: Scripted(space, [good, good, bad]), 1, max_length=3) as env:
        state = env.step(key(), env.reset(key())[0], [0])[0]
        with pytest.raises(RuntimeError, match=message):
            jax.block_until_ready(scan(env, state, np.zeros((4, 1), int)))
        with pytest.raises(RuntimeError, match="has no episode under way"):
            jax.block_until_ready(env.step(key(), state, [0]))
        assert env.step(key(), env.reset(key())[0], [0])[1].reward == 1


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("reset", 0, r"reset of .* must return \(obs, info\)"),
        ("step", (0, 1.0, False, {}), r"must return \(obs, reward, terminated, truncated, info\)"),
        ("step", (0, None, False, False, {}), "gave None as a reward"),
    ],
)
def test_a_result_of_the_wrong_form_is_named(method, result, message):
    source = Scripted(theirs.Discrete(1), [0, 0])
    setattr(source, method, lambda *_, **__: result)
    with from_gymnasium(lambda: source, 1) as env, pytest.raises(RuntimeError, match=message):
        jax.block_until_ready(env.step(key(), env.reset(key())[0], [0]))


def test_an_unconverted_environment_is_pointed_here():
    with pytest.raises(TypeError, match="from_gymnasium"):
        jaxenv.make_vec(gymnasium.make("CartPole-v1"), 2)


def test_every_lane_is_closed_once_even_if_making_another_fails():
    made = []

    def factory():
        if len(made) == 4:
            raise OSError("no more simulators")
        made.append(Scripted(theirs.Discrete(1), [0, 0]))
        return made[-1]

    with from_gymnasium(factory, 2) as env:
        env.close()
    with pytest.raises(OSError, match="no more simulators"):
        from_gymnasium(factory, 3)
    assert [source.closed for source in made] == [1] * 4


def test_render_gives_the_sources_pictures():
    class Painted(Scripted):
        render_mode = "rgb_array"

        def render(self):
            return np.full((2, 3, 3), self.steps, np.uint8)

    with from_gymnasium(lambda: Painted(theirs.Discrete(1), [0] * 3), 2) as env:
        state = env.step(key(), env.reset(key())[0], [0, 0])[0]
        np.testing.assert_array_equal(env.render(state), np.ones((2, 2, 3, 3)))
        assert env.step(key(), state, [0, 0])[1].done.all()


ONE = Scripted(theirs.Discrete(1), [0])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (ONE, "a function that makes a new environment for each lane"),
        (lambda: ONE, "the same environment twice"),
        (lambda: gymnasium.make_vec("CartPole-v1"), "one gymnasium.Env, not a vector"),
        (lambda: Scripted(EVERYTHING, []), r"observation_space\['graph'\] .* Pass max_nodes= and max_edges="),
        (lambda: Scripted(theirs.OneOf([theirs.Discrete(2)]), []), "a OneOf, which has no counterpart"),
    ],
)
def test_a_bad_source_is_named(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_gymnasium(source, 2, max_length=2)


@pytest.mark.newest_jax
@pytest.mark.skipif(not NEW_GRAPHS, reason="before Gymnasium 1.4, a graph's features are a Box or a Discrete")
def test_a_graph_with_features_of_any_space_comes_in_and_goes_back_as_an_action():
    nodes = theirs.Dict(
        kind=theirs.Discrete(3),
        pair=theirs.Tuple([theirs.Box(0, 1, (2,)), theirs.MultiBinary(2)]),
        name=theirs.Text(3),
        tags=theirs.Sequence(theirs.Dict(n=theirs.Discrete(4)), stack=True),
    )
    graphs = theirs.Graph(nodes, theirs.Tuple([theirs.Discrete(2), theirs.Discrete(5)]), seed=0)
    script = [graphs.sample(num_nodes=n, num_edges=m) for n, m in ((3, 2), (1, 0), (2, 4))]
    source = Scripted(graphs, script, graphs)
    with from_gymnasium(lambda: source, 1, max_nodes=4, max_edges=4, max_length=40) as env:
        steps = jaxenv.rollout(env, lambda key, obs: obs, key(), 2).trajectory
    assert steps.obs.num_nodes[:, 0].tolist() == [3, 1]
    np.testing.assert_array_equal(steps.obs.nodes["kind"][0, 0, :3], script[0].nodes["kind"])
    np.testing.assert_array_equal(steps.final_obs.edges[1][1, 0], script[2].edges[1])
    np.testing.assert_equal(source.actions, script[:2])


def test_a_graph_whose_parts_differ_in_length_is_refused():
    space = spaces.Graph(spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)), None, 4, 4)
    graph = theirs.GraphInstance({"a": np.zeros(3, int), "b": np.zeros(2, int)}, None, None)
    with (
        from_gymnasium(lambda: Scripted(None, [graph]), 1, observation_space=space) as env,
        pytest.raises(Exception, match=r"nodes must have equally many entries, got \[2, 3\]"),
    ):
        jax.block_until_ready(env.reset(key()))

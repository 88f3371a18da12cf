"""The learners' networks for graphs, sequences, text and maps of codes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxenv
from jaxenv import spaces
from jaxenv.agents import PPO, PQN
from jaxenv.agents.parts import Encoder
from jaxenv.wrappers import FrameStackObservation
from tests.agents.tasks import Quiz, small
from tests.spaces.drawn import garbage, repadded, roomier
from tests.support import deep, key

NUMBER = spaces.Box(-9, 9, ())
WEB = spaces.Graph(spaces.Dict(size=NUMBER, name=spaces.Text(2)), NUMBER, 4, 3)
LIST = spaces.Sequence(NUMBER, 3)
NODES = [{"size": 1, "name": "a"}, {"size": -2, "name": ""}, {"size": 3, "name": "bc"}]
PATH = {"nodes": NODES, "edges": [0.5, -1], "senders": [0, 1], "receivers": [1, 2]}
NO_GRAPH = {name: [] for name in PATH}


def encoded(space, data, fill=np.zeros_like):
    """The features of a batch, with weights that depend on the network's shapes alone."""
    value = repadded(jax.device_get(space.expand(len(data)).encode(data)), fill)
    encoder, chance = Encoder(space, spaces.Discrete(2)), np.random.default_rng(0)
    shapes = jax.eval_shape(encoder.init, key(), value, None)
    params = jax.tree.map(lambda leaf: chance.normal(0, 0.3, leaf.shape).astype(np.float32), shapes)
    return jax.jit(encoder.apply)(params, value, None)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("space", "data"), [(WEB, [PATH, NO_GRAPH]), (LIST, [[1, 2], [], [3, 4, 5]])])
def test_features_do_not_depend_on_padding_or_capacity(space, data):
    features = encoded(space, data)
    assert np.isfinite(features).all()
    assert_allclose(encoded(roomier(space), data, garbage), features, atol=1e-4)


def test_a_graph_is_told_by_its_edges_and_not_by_its_numbering():
    renumbered = {"nodes": NODES[::-1], "edges": [-1, 0.5], "senders": [1, 2], "receivers": [0, 1]}
    turned = PATH | {"senders": [1, 1], "receivers": [0, 2]}
    path, same, *others = encoded(WEB, [PATH, renumbered, turned, PATH | {"edges": [-1, 0.5]}])
    assert_allclose(same, path, atol=1e-4)
    assert all(np.abs(other - path).max() > 0.01 for other in others)


def test_a_sequence_is_told_by_its_order():
    forward, backward = encoded(LIST, [[1, 2], [2, 1]])
    assert np.abs(forward - backward).max() > 0.01


@pytest.mark.parametrize(
    ("kind", "id", "capacity"), [(PPO, "MaxCut-v0", "max_nodes"), (PQN, "TSP-v0", "max_cities")]
)
def test_weights_fit_any_capacity(kind, id, capacity):
    def shapes(size):
        agent = kind(jaxenv.make(id, **{capacity: size}))
        return jax.eval_shape(lambda: agent._network().init(key(), agent.env.observation_space.zeros(), None))

    assert shapes(5) == shapes(9)


class PointedQuiz(Quiz):
    """The nodes are alike, and an edge points at the answer, which no summary of the graph can tell."""

    observation_space = spaces.Dict(
        observation=spaces.Graph(spaces.Discrete(1), None, 3, 1), action_mask=spaces.Box(0, 1, (3,), bool)
    )

    def observe(self, state):
        ends = (state.answer[None] + 1) % 3, state.answer[None]
        graph = self.observation_space["observation"].pad(jnp.zeros(3, jnp.int32), None, *ends)
        return {"observation": graph, "action_mask": jnp.ones(3, bool)}


class CountingQuiz(Quiz):
    """The answer is the length of a sequence of zeros, which look just like its padding."""

    observation_space = spaces.Sequence(NUMBER, 2)

    def observe(self, state):
        return self.observation_space.pad(jnp.zeros(2, jnp.float32), state.answer)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "env"),
    [(PPO, PointedQuiz()), deep(PQN, PointedQuiz()), (PQN, FrameStackObservation(CountingQuiz(), 2))],
)
def test_a_learner_reads_them(kind, env):
    agent = small(kind, env)
    assert agent.evaluate(agent.train(key())[0], key(1), 50).returns.mean() == 1


@pytest.mark.parametrize("shape", [(2,), (3, 2), (2, 3, 3, 2)])
def test_small_codes_are_embedded_cell_by_cell(shape):
    space = spaces.MultiDiscrete([4, 200], shape=shape, dtype=np.uint8)
    codes = np.ones((3, *shape), np.uint8)
    codes[1].flat[0], codes[2].flat[-1] = 3, 199
    encoder = Encoder(space, spaces.Discrete(2))
    features = encoder.apply(encoder.init(key(), codes), codes)[0]
    assert features.shape == (3, 8 * (2 if len(shape) == 1 else codes[0].size // 2))
    assert np.flatnonzero(features[1] != features[0]).tolist() == list(range(8))
    assert np.flatnonzero((features[2] != features[0])[::-1]).tolist() == list(range(8))


def test_one_hot_cells_of_a_vector_share_an_embedding_and_the_rest_is_kept():
    encoder = Encoder(spaces.Box(0, 9, (11,)), spaces.Discrete(2), one_hot_cells=(3, 3))
    obs = np.float32([[0, 1, 0, 1, 0, 0, 0, 1, 0, 4, 5]])
    (features,) = encoder.apply(encoder.init(key(), obs), obs)[0]
    assert features[:8].tolist() == features[16:24].tolist() != features[8:16].tolist()
    assert features[24:].tolist() == [4, 5]
    with pytest.raises(ValueError, match="one_hot_cells must be None or two positive ints"):
        PPO(jaxenv.make("CartPole-v1"), one_hot_cells=4)

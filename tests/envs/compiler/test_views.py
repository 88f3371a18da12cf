import collections

import jax
import numpy as np
import pytest

from tests.envs.compiler import oracle
from tests.envs.compiler.support import (
    ENV,
    LANES,
    awkward,
    final,
    generated,
    lanes_of,
    random_orders,
    stacked,
)

EVERY_VIEW = ENV.with_params(view=("graph", "counts", "sequence"))
SPACE = EVERY_VIEW.observation_space
OPCODES = ("input", "output", "copy", *oracle.ARITHMETIC, "load", "store")
LARGEST = "".join(f"r{n} = add {n << 24}, {-1 - n}\n" for n in range(31)) + "output 77"


@pytest.fixture(scope="module")
def observed():
    """Each program's text and observation: extremes, then fresh and half optimised ones from both sources."""
    states = [
        ENV.read(LARGEST),
        ENV.read("output 0"),
        *generated(0)[: LANES // 2 - 2],
        *awkward(0)[: LANES // 2],
    ]
    states += final(states, random_orders(0, 8))
    observations = lanes_of(jax.jit(jax.vmap(EVERY_VIEW.observe))(stacked(states)))
    return list(zip(map(ENV.write, states), observations, strict=True))


def check_graph(space, value, text):
    graph = space.decode(value)
    nodes = [(node["type"], node["opcode"], node["constant"]) for node in graph["nodes"]]
    edges = zip(graph["senders"], graph["receivers"], graph["edges"], strict=True)
    assert (nodes, sorted((a, b, edge["flow"], edge["position"]) for a, b, edge in edges)) == oracle.graph(
        text
    )


def test_the_graph_is_the_one_that_the_text_describes(observed):
    for text, obs in observed:
        check_graph(SPACE["graph"], obs["graph"], text)


@pytest.mark.slow
def test_the_graph_of_the_longest_programs_is_right():
    env = ENV.with_params(max_instructions=1024, view="graph")
    observe = jax.jit(env.observe)
    distinct = "".join(f"r{n} = add {n << 21}, {-1 - n}\n" for n in range(1023)) + "output 77"
    for state in env.read(distinct), env.regenerate("generated-4000000000000000"):
        check_graph(env.observation_space, observe(state), env.write(state))


def test_the_largest_graph_just_fits(observed):
    graph, space = observed[0][1]["graph"], SPACE["graph"]
    assert (graph.num_nodes, graph.num_edges) == (space.max_nodes, space.max_edges) == (126, 125)


def test_padding_is_zeros(observed):
    for _, obs in observed:
        graph, sequence = obs["graph"], obs["sequence"]
        edges = graph.edges, graph.senders, graph.receivers
        for part, count in (graph.nodes, graph.num_nodes), (edges, graph.num_edges), sequence:
            assert not any(leaf[count:].any() for leaf in jax.tree.leaves(part))


def test_the_counts_are_those_of_the_text(observed):
    for text, obs in observed:
        counts = collections.Counter(opcode for _, opcode, _ in oracle.parse(text))
        assert obs["counts"].tolist() == [counts[opcode] for opcode in OPCODES]


def test_the_program_can_be_rebuilt_from_the_sequence(observed):
    def rebuilt(operand):
        number = oracle.signed(
            sum(int(bit) << place for place, bit in enumerate(np.asarray(operand["bits"])))
        )
        assert operand["kind"] in ("variable", oracle.kind(number))
        return f"v{number}" if operand["kind"] == "variable" else number

    for text, obs in observed:
        rows = [
            (row["opcode"], [rebuilt(row[side]) for side in ("left", "right") if row[side]["kind"] != "none"])
            for row in SPACE["sequence"].decode(obs["sequence"])
        ]
        assert rows == [(opcode, operands) for _, opcode, operands in oracle.parse(text)]

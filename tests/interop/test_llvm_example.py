import ctypes
import re

import numpy as np
import pytest

import jaxenv
from tests.support import key

pytestmark = pytest.mark.slow


@pytest.fixture
def example():
    from examples import llvm_pass_ordering

    return llvm_pass_ordering


def results(example, source):
    """What the machine code of the source's function returns."""
    module, machine = source.module.clone(), example.LLVMPassOrdering().machine
    module.verify()
    with example.llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        function = ctypes.CFUNCTYPE(*[ctypes.c_int32] * 3)(engine.get_function_address("f"))
        return [function(x, y) for x, y in [(0, 0), (3, 2), (-70_000, 13)]]


def test_the_passes_shrink_each_program_and_keep_its_meaning(example):
    source, generator = example.LLVMPassOrdering(), np.random.default_rng(0)
    expected = {
        "polynomial": [8, 10, 21],  # y + 8
        "branch": [0, 24, -560_000],  # 8x
        "loop": [0, 18, -2_100_000],  # 2x times the sum of 0 to y & 7
    }
    seen = set()
    for seed in range(12):
        source.reset(seed=seed)
        assert sum(source.step(action)[1] for action in generator.permutation(example.STOP)) > 0
        assert results(example, source) == expected[source.name]
        seen.add(source.name)
    assert seen == set(expected)


def test_the_graph_is_programls(example):
    text = "define i32 @f(i32 %x) { %a = mul i32 %x, 4 \n br label %end \n end: ret i32 %a }"
    source = example.LLVMPassOrdering()
    source.module = example.llvm.parse_assembly(text)
    graph = example.program_graph(source.instructions())
    assert [" ".join(node.values()).replace(" none", "") for node in graph["nodes"]] == [
        *["instruction mul", "instruction", "instruction output"],
        *["variable", "variable", "constant power-of-two"],
    ]
    edges = zip(graph["senders"], graph["receivers"], graph["edges"], strict=True)
    assert {(sender, receiver, *edge.values()) for sender, receiver, edge in edges} == {
        *[(0, 1, "control", 0), (1, 2, "control", 0)],
        *[(0, 3, "data", 0), (4, 0, "data", 0), (5, 0, "data", 1), (3, 2, "data", 0)],
    }


def test_a_rollout_equals_the_sources_own_episodes(example):
    with example.make_llvm(1) as env:
        steps = jaxenv.rollout(env, None, key(), 80).trajectory
    graphs, names = env.observation_space.decode(steps.final_obs), env.decode_info(steps.info)["program"]
    source, starts = example.LLVMPassOrdering(), True
    assert steps.terminated.any()
    assert steps.truncated.any()
    for at, (action, reward, done) in enumerate(zip(steps.action, steps.reward, steps.done, strict=True)):
        if starts:
            source.name, source.module = (
                names[at][0],
                example.llvm.parse_assembly(example.PROGRAMS[names[at][0]]),
            )
        assert source.step(int(action[0]))[:2] == (graphs[at][0], reward[0])
        starts = done[0]


def test_pass_orderings_policy_plays_it(example, capsys):
    example.main(["--total-steps", "512"])
    removed = re.findall(r": ([\d.]+) LLVM instructions removed", capsys.readouterr().out)
    assert [float(mean) > 2 for mean in removed] == [True, True]

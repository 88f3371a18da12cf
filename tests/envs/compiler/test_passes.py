import collections
import itertools
import random

import numpy as np
import pytest

from tests.envs.compiler import oracle
from tests.envs.compiler.support import ENV, LANES, PASSES, after, awkward, generated, random_orders, steps
from tests.support import accelerator_forms, assert_same

START = "x = input; y = input; "


def check_meaning(states, orders, env=ENV):
    """Compares outputs after every pass, and counts the programs that each pass changed."""
    rng, changed_by = random.Random(0), collections.defaultdict(set)
    trials = [[(oracle.words(rng, 2), oracle.words(rng, 8)) for _ in range(4)] for _ in states]
    texts = [env.write(state) for state in states]
    expected = [[oracle.run(text, *trial) for trial in own] for text, own in zip(texts, trials, strict=True)]
    for actions, (states_after, timestep) in zip(orders, steps(states, orders, env), strict=True):
        for lane, state in enumerate(states_after):
            before, texts[lane], name = texts[lane], env.write(state), PASSES[actions[lane]]
            assert timestep.info["changed"][lane] == (texts[lane] != before)
            if texts[lane] != before:
                changed_by[name].add(lane)
                outputs = [oracle.run(texts[lane], *trial) for trial in trials[lane]]
                assert outputs == expected[lane], f"{name} turned\n{before}into\n{texts[lane]}"
    return collections.Counter({name: len(lanes) for name, lanes in changed_by.items()})


@pytest.mark.parametrize("source", [generated, awkward])
def test_every_pass_changes_many_programs_and_keeps_their_outputs(source):
    changed, seeds = collections.Counter(), range(8)
    for seed in seeds:
        changed += check_meaning(source(seed), random_orders(seed, 12))
    assert min(changed[name] for name in PASSES) > 0.04 * LANES * len(seeds), changed


@pytest.mark.slow
def test_passes_keep_the_outputs_of_the_longest_programs():
    env = ENV.with_params(max_instructions=1024)
    states = generated(0, env)[:12] + awkward(0, env, (1024, 1024))[:12]
    assert set(check_meaning(states, random_orders(0, 14)[:, :24], env)) == set(PASSES)


@pytest.mark.parametrize("name", ["fold-constants", "simplify", "reduce-strength"])
def test_every_opcode_keeps_its_meaning_on_every_pair_of_corners(name):
    operands = [*oracle.CORNERS, "x"]
    cases = [
        f"{opcode} {a}, {b}" for opcode, a, b in itertools.product(oracle.ARITHMETIC, operands, operands)
    ]
    pairs = [f"r{number} = {case}; output r{number}" for number, case in enumerate(cases)]
    states = [ENV.read("; ".join(["x = input", *pairs[lane :: 3 * LANES]])) for lane in range(3 * LANES)]
    for first in range(0, len(states), LANES):
        batch = states[first : first + LANES]
        ((results, _),) = steps(batch, [[PASSES.index(name)] * LANES])
        for before, text in zip(map(ENV.write, batch), map(ENV.write, results), strict=True):
            for x in oracle.CORNERS:
                assert oracle.run(text, [x], []) == oracle.run(before, [x], []), before


# Each is a pass, instructions, and what becomes of them, or None if they stay.
EXAMPLES = [
    ("fold-constants", "a = add 2, 3; b = mul a, 4; c = add b, x", "a = 5; b = 20; c = add b, x"),
    ("fold-constants", "a = div -7, 2; b = udiv -7, 2; c = urem -7, 0", "a = -3; b = 0x7ffffffc; c = -7"),
    (
        "fold-constants",
        "a = div 0x80000000, -1; b = div 5, 0; c = shr -1, 33",
        "a = -2147483648; b = 0; c = 0x7fffffff",
    ),
    ("fold-constants", "c = mul x, 0", None),
    ("propagate-copies", "a = x; b = a; k = 7; c = sub k, b", "a = x; b = x; k = 7; c = sub 7, x"),
    ("simplify", "a = mul 1, x; b = xor y, y; c = or x, -1", "a = x; b = 0; c = -1"),
    ("simplify", "a = add x, y; b = sub a, x; c = sub y, a", "a = add x, y; b = y; c = sub y, a"),
    ("simplify", "a = sub x, y; b = add y, a; c = add a, x", "a = sub x, y; b = x; c = add a, x"),
    ("simplify", "a = xor x, 5; c = xor 5, a", "a = xor x, 5; c = x"),
    ("simplify", "a = sub 0, x; b = div x, x; c = add 2, 3", None),
    ("reassociate", "a = add 2, x; b = sub a, 7; c = add 1, b", "a = add 2, x; b = add x, -5; c = add x, -4"),
    ("reassociate", "a = and x, 12; c = and a, 6", "a = and x, 12; c = and x, 4"),
    ("reassociate", "a = sub 2, x; b = add a, 3; c = mul b, 4", None),
    ("factor", "a = mul x, 3; b = mul 4, x; c = add a, b", "a = mul x, 3; b = mul 4, x; c = mul x, 7"),
    ("factor", "a = mul x, 3; b = sub x, a; c = add a, y", "a = mul x, 3; b = mul x, -2; c = add a, y"),
    (
        "reduce-strength",
        "a = mul 8, x; b = udiv x, 4; c = urem x, 16",
        "a = shl x, 3; b = shr x, 2; c = and x, 15",
    ),
    (
        "reduce-strength",
        "a = div x, -1; b = div x, 4; c = mul x, 6",
        "a = sub 0, x; b = div x, 4; c = mul x, 6",
    ),
    ("forward-stores", "store 1, x; store 9, y; c = load 1", "store 1, x; store 9, y; c = y"),
    (
        "forward-stores",
        "a = load 2; store 3, 5; b = load 2; c = load 3",
        "a = load 2; store 3, 5; b = a; c = 5",
    ),
    ("forward-stores", "store 1, x; store y, 0; c = load 1", None),
    ("common-subexpressions", "a = mul x, y; b = mul y, x; c = mul x, y", "a = mul x, y; b = a; c = a"),
    (
        "common-subexpressions",
        "a = add x, 0; b = add 0, x; c = add x, x",
        "a = add x, 0; b = a; c = add x, x",
    ),
    ("common-subexpressions", "a = sub x, y; b = sub y, x; l = load 0; store 0, x; c = load 0", None),
    ("dead-stores", "store 1, x; store 9, y; store 2, x; c = load 1; store x, y", "store 9, y; c = load 1"),
    ("dead-stores", "store 1, x; store x, y; store 2, y; c = load y", None),
    (
        "dead-code",
        "a = mul x, x; b = load a; k = add x, 1; store 0, k; c = k",
        "k = add x, 1; store 0, k; c = k",
    ),
]


@pytest.mark.parametrize(("name", "given", "wanted"), EXAMPLES)
def test_a_pass_does_its_one_job(name, given, wanted):
    expected = ENV.write(ENV.read(f"{START}{wanted or given}; output c"))
    assert after(f"{START}{given}; output c", name) == expected


def chain(first, link, length):
    """`link` over and over. In it, {0} is the result of the one before, and {1} its own number."""
    links = [link.format(f"r{number}", number + 1) for number in range(length)]
    return "; ".join([f"{START}r0 = {first}", *links, f"output r{length}"])


# Each needs an accelerator to go round many more times than any generated program does.
CHAINS = [
    chain("5", "r{1} = mul {0}, 3", 28),
    chain("x", "r{1} = {0}", 28),
    chain("x", "r{1} = add {0}, {1}", 28),
    chain("mul x, 3", "r{1} = add {0}, x", 28),
    chain("add x, y", "r{1} = xor {0}, y", 28),
    chain("load 3", "r{1} = load 11", 28),
    chain("7; store 3, y", "r{1} = load 3", 27),
]


@pytest.mark.slow
def test_an_accelerators_passes_give_the_cpus_programs():
    chains = [ENV.read(text) for text in CHAINS for _ in PASSES]
    each_pass = np.arange(LANES) % len(PASSES)
    for seed, states in enumerate([chains + generated(0)[len(chains) :], awkward(0), awkward(1), awkward(2)]):
        orders = [each_pass, *random_orders(seed, 12)]
        wanted = list(steps(states, orders))
        with accelerator_forms():
            assert_same(list(steps(states, orders)), wanted)


@pytest.mark.slow
def test_dead_code_goes_and_live_code_stays_however_far_its_use():
    env, rng = ENV.with_params(max_instructions=70), random.Random(0)

    def texts():
        uses = {place: (rng.randrange(place), rng.randrange(place)) for place in range(1, 69)}
        needed = {68}
        for place in reversed(uses):
            needed |= set(uses[place] if place in needed else ())
        lines = {place: f"r{place} = sub r{a}, r{b}" for place, (a, b) in uses.items()}
        kept = [line for place, line in lines.items() if place in needed]
        return ["; ".join(["r0 = input", *body, "output r68"]) for body in (lines.values(), kept)]

    given, wanted = zip(*(map(env.read, texts()) for _ in range(16)), strict=True)
    ((found, _),) = steps(given, [[PASSES.index("dead-code")] * 16], env)
    assert list(map(env.write, found)) == list(map(env.write, wanted))


def cost_after(instructions, *passes):
    return oracle.cost(after(f"{START}{instructions}; output c", *passes, "propagate-copies", "dead-code"))


@pytest.mark.parametrize(
    ("instructions", "first", "second", "in_order", "reversed_cost"),
    [
        # The first enables the second.
        ("k = 8; c = udiv x, k", "propagate-copies", "reduce-strength", 1, 8),
        ("store 0, 6; k = load 0; c = div k, 3", "forward-stores", "fold-constants", 4, 12),
        ("store 0, x; a = load 0; c = add x, y", "dead-code", "dead-stores", 1, 5),
        ("a = xor x, 5; b = xor a, 6; c = xor b, 3", "reassociate", "simplify", 0, 1),
        ("a = mul x, 7; c = add a, x", "factor", "reduce-strength", 1, 3),
        ("a = mul x, 4; b = shl x, 2; c = or a, b", "reduce-strength", "common-subexpressions", 2, 3),
        # The second hinders the first.
        ("a = mul x, 4; c = mul a, 3", "reassociate", "reduce-strength", 3, 4),
        ("a = mul x, 4; b = mul x, 3; c = add a, b", "factor", "reduce-strength", 3, 5),
    ],
)
def test_the_order_of_two_passes_matters(instructions, first, second, in_order, reversed_cost):
    assert cost_after(instructions, first, second) == in_order
    assert cost_after(instructions, second, first) == reversed_cost


def test_what_a_shift_hides_no_later_pass_recovers():
    product = "a = mul x, 4; c = mul a, 3"
    assert cost_after(product, *ENV.pipeline) == 3
    assert cost_after(product, "reduce-strength", *ENV.pipeline, *ENV.pipeline) == 4


def test_a_pass_can_raise_the_cost():
    text = f"{START}a = mul x, 5; output a; c = add a, x; output c"
    assert oracle.cost(after(text, "dead-code")) == 4
    assert oracle.cost(after(text, "factor", "dead-code")) == 6

import pickle
import random

import jax
import numpy as np
import pytest

import jaxenv
from jaxenv.cli import main
from tests.envs.compiler import oracle
from tests.envs.compiler.support import (
    ENV,
    LANES,
    PASSES,
    awkward,
    final,
    generated,
    lanes_of,
    random_orders,
    steps,
)
from tests.support import assert_same, key, play, sharding_of

RELATIVE = ENV.with_params(reward="relative")
PIPELINE = [[PASSES.index(name)] * LANES for name in ENV.pipeline]
DOUBLE = "program twice é\nx = input; y = mul x, 2; output y"


def costs(states):
    return np.array([oracle.cost(ENV.write(state)) for state in states])


def gains(states, orders):
    return costs(states) - costs(final(states, orders))


@pytest.mark.slow
def test_the_reward_is_the_fall_in_the_cost_of_the_text():
    states = generated(0)[::2] + awkward(0)[::2]
    before = costs(states)
    for later, timestep in steps(states, random_orders(0, 8)):
        assert timestep.info["cost"].tolist() == costs(later).tolist()
        assert timestep.reward.tolist() == (before - timestep.info["cost"]).tolist()
        assert not timestep.done.any()
        before = timestep.info["cost"]


def test_stop_ends_the_episode_and_changes_nothing():
    ((states, timestep),) = steps(generated(0), [[ENV.action_space.names.index("stop")] * LANES])
    assert_same(states, generated(0))
    assert timestep.terminated.all()
    assert not timestep.reward.any()
    assert not timestep.info["changed"].any()


@pytest.mark.slow
def test_a_relative_reward_is_divided_by_the_gain_of_the_pipeline():
    states, orders = [ENV.read("output 1"), *generated(0)[:64], *awkward(0)[:63]], random_orders(1, 6)
    divisors = np.maximum(gains(states, PIPELINE), 1)
    for (_, raw), (_, relative) in zip(steps(states, orders), steps(states, orders, RELATIVE), strict=True):
        np.testing.assert_allclose(relative.reward, raw.reward / divisors, rtol=1e-6)
    returns = sum(timestep.reward for _, timestep in steps(generated(1), PIPELINE, RELATIVE))
    np.testing.assert_allclose(returns, 1, rtol=1e-6)


@pytest.mark.slow
def test_each_new_episode_of_a_sharded_batch_is_relative_to_its_own_program():
    env = jaxenv.make_vec(
        "PassOrdering-v0", (8, 5), view="counts", reward="relative", sharding=sharding_of(8)
    )
    timesteps = play(env, 0, 20)[3]
    names = np.ravel(env.decode_info(timesteps.info)["program"])[-LANES:]
    divisors = gains([ENV.regenerate(str(name)) for name in names], PIPELINE)
    falls = costs([ENV.regenerate(str(name)) for name in names]) - timesteps.info["cost"].ravel()[-LANES:]
    np.testing.assert_allclose(timesteps.info["episode_return"].ravel()[-LANES:], falls / divisors, rtol=1e-5)


def test_random_orders_fall_well_short_of_the_pipeline():
    states = generated(2)
    assert len(ENV.pipeline) <= ENV.max_episode_steps
    assert gains(states, random_orders(0, ENV.max_episode_steps)).sum() < 0.65 * gains(states, PIPELINE).sum()


def test_generated_programs_differ_in_size_and_depend_on_their_inputs():
    texts, rng = [ENV.write(state) for state in generated(0) + generated(1)], random.Random(0)
    assert len({text.partition("\n")[2] for text in texts}) == len(texts)
    assert {len(oracle.parse(text)) for text in texts} == set(range(16, 33))
    for text in texts:
        assert (
            len({tuple(oracle.run(text, oracle.words(rng, 2), oracle.words(rng, 8))) for _ in range(8)}) > 1
        )


def test_most_of_a_generated_program_is_live():
    states = generated(0)
    assert gains(states, [[PASSES.index("dead-code")] * LANES]).sum() < 0.1 * costs(states).sum()


@pytest.mark.slow
def test_a_name_gives_its_program_back_and_capacity_changes_nothing():
    roomy, states, orders = ENV.with_params(max_instructions=45), generated(3), random_orders(3, 10)
    names = ENV.decode_info(next(steps(states, orders))[1].info)["program"]
    assert len(set(names)) == LANES
    again = [roomy.regenerate(name) for name in names]
    assert list(map(roomy.write, again)) == list(map(ENV.write, states))
    for (small, expected), (large, actual) in zip(
        steps(states, orders), steps(again, orders, roomy), strict=True
    ):
        assert list(map(roomy.write, large)) == list(map(ENV.write, small))
        assert_same(actual, expected)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("generated-0400000000000000", ValueError, "has 64 instructions, but max_instructions is 32"),
        ("generated-0000000000000000", ValueError, "not a generated program's name"),
        ("unnamed-0", ValueError, "not a generated program's name"),
        (7, TypeError, "must be a str"),
    ],
)
def test_other_names_are_refused(name, error, message):
    with pytest.raises(error, match=message):
        ENV.regenerate(name)


def test_episodes_draw_from_the_given_programs_which_outlive_their_files(tmp_path):
    (path := tmp_path / "saved.ssa").write_text("output 2")
    env = ENV.with_params(programs=[DOUBLE, b"output 1", path])
    path.unlink()
    for copy in pickle.loads(pickle.dumps(env)), env.with_params(reward="raw"):
        assert (copy, hash(copy)) == (env, hash(env))
    texts = [env.write(state) for state in generated(0, env)]
    assert set(texts) == {
        "program twice é\nv0 = input\nv1 = mul v0, 2\noutput v1\n",
        "program unnamed-1\noutput 1\n",
        "program saved\noutput 2\n",
    }
    assert min(map(texts.count, texts)) > LANES / 5


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"programs": [DOUBLE, "output y"]}, ValueError, r"programs\[1\]: line 1: 'y' is used before"),
        ({"programs": []}, ValueError, "takes 1 to 10,000 programs, got 0"),
        ({"programs": 3}, TypeError, "programs: a program must be a str"),
        ({"programs": "output 1;" * 9, "max_instructions": 8}, ValueError, "9 instructions, but .* is 8"),
        ({"max_instructions": 1025}, ValueError, "at most 1024"),
    ],
)
def test_bad_parameters_are_refused(params, error, message):
    with pytest.raises(error, match=message):
        jaxenv.make("PassOrdering-v0", **params)


def test_a_text_starts_an_episode_and_wrapped_states_are_written():
    env = jaxenv.make_vec("PassOrdering-v0", 2, view="counts")
    state, timestep = jax.jit(env.reset_to)(key(), ENV.read(DOUBLE))
    assert env.decode_info(timestep.info)["program"] == ["twice é"] * 2
    assert ENV.write(lanes_of(state)[1]) == ENV.write(ENV.read(DOUBLE))
    with pytest.raises(ValueError, match=r"one state, got a batch of shape \(2,\)"):
        ENV.write(state)
    with pytest.raises(TypeError, match="takes a state of PassOrdering"):
        ENV.write(timestep)


def test_the_command_line_takes_a_program(capsys):
    main(["info", "PassOrdering-v0", "--json", "--param", "programs=x = input; output x"])
    assert r"program unnamed-0\nv0 = input\noutput v0\n" in capsys.readouterr().out


def test_the_picture_has_a_block_for_each_unit_of_cost():
    image = np.asarray(jax.jit(ENV.render)(ENV.read("x = input; y = div x, 3; z = mul y, y; output z")))
    side, colors = image.shape[1] // 34, ([0xF7, 0xC1, 0x43], [0xEA, 0x5A, 0x47], [0xF2, 0x8E, 0x38])
    cells = image[side // 2 :: side, side // 2 :: side]
    # A dot for each instruction, and its blocks.
    assert [(cells == color).all(-1).sum() for color in colors] == [2, 1 + 8, 1 + 3]

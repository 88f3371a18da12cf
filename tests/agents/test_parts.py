"""The learners' formulas, networks and refusals."""

import ast
import contextlib
import importlib
import shutil
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import jaxenv
from jaxenv import spaces
from jaxenv.agents import DQN, PPO, PQN, SAC, parts, sac
from jaxenv.agents._layers import convolve
from jaxenv.agents.parts import Categorical, Gaussian, lambda_returns
from tests.agents import tasks
from tests.agents.tasks import small
from tests.support import ROOT, Duet, accelerator_forms, key


def test_lambda_returns_stop_at_an_end_and_bootstrap_at_a_limit():
    reward, next_values = np.float32([1, 2, 3, 4, 5]), np.float32([10, 20, 30, 40, 50])
    terminated, truncated = np.arange(5) == 1, np.arange(5) == 3
    steps = jaxenv.Trajectory(None, None, reward, terminated, truncated, None, None, None)
    expected = [
        1 + 0.5 * (0.75 * 10 + 0.25 * 2),
        2,
        3 + 0.5 * (0.75 * 30 + 0.25 * 24),
        4 + 0.5 * 40,
        5 + 0.5 * 50,
    ]
    assert_allclose(lambda_returns(steps, next_values, 0.5, 0.25), expected)


@pytest.mark.parametrize("on_a_cpu", [True, False])
def test_next_values_are_those_of_the_final_observations(on_a_cpu):
    chance = np.random.default_rng(0)
    terminated, truncated = chance.random((2, 9, 5)) < 0.25
    obs, others, memory = np.float32(chance.normal(size=(3, 10, 5, 2)))
    done = (terminated | truncated)[..., None]
    final_obs, next_memory = np.where(done, others[1:], obs[1:]), np.where(done, -others[1:], memory[1:])
    steps = jaxenv.Trajectory(
        obs[:-1], None, None, terminated, truncated, final_obs, None, {"next_memory": next_memory}
    )

    def value_of(weight, obs, memory):
        return {"team": obs + weight * memory}

    def next_values(weight):
        return parts.next_values(steps, value_of(weight, obs[:-1], memory[:-1]), value_of, weight)

    with contextlib.nullcontext() if on_a_cpu else accelerator_forms():
        found, slopes = jax.jit(next_values)(10.0), jax.jit(jax.jacrev(next_values))(10.0)
    assert_allclose(slopes["team"][~terminated], next_memory[~terminated], atol=1e-5)
    assert truncated.sum(0).max() > 2
    assert_allclose(found["team"][~terminated], (final_obs + 10 * next_memory)[~terminated], atol=1e-5)


@pytest.mark.parametrize("sequences", [False, True])
@pytest.mark.parametrize(("steps", "lanes", "count"), [(8, 3, 4), (10, 2048, 32), (1, 6, 3)])
def test_an_epochs_minibatches_hold_every_sample_once(steps, lanes, count, sequences):
    @jax.jit
    def all_of_them(samples):
        order, minibatch = parts.minibatches(key(), samples, 2, count, sequences)
        return jax.vmap(minibatch)(order)

    samples = np.arange(steps * lanes).reshape(steps, lanes)
    minibatches = np.asarray(all_of_them(samples))
    assert len(minibatches) == 2 * count
    assert_allclose(np.sort(minibatches.reshape(2, -1)), [samples.ravel()] * 2)
    if sequences:
        assert (np.diff(minibatches, axis=1) == lanes).all()
    elif count > 4:
        assert (minibatches[:count] != minibatches[count:]).any()


def test_replay_gives_n_step_transitions_that_stop_at_an_episodes_end():
    time = np.arange(12, dtype=np.float32)[:, None] + np.float32([0, 100])  # the second lane never ends
    terminated, truncated = time == 6, time == 8
    steps = jaxenv.Trajectory(time, time + 0.25, time, terminated, truncated, time + 0.5, None, None)

    @jax.jit
    def sample(steps):
        first, early, late = (
            jax.tree.map(lambda x, at=at: x[at], steps) for at in (0, slice(6), slice(6, 12))
        )
        return parts.Replay.empty(first, first.action, 16).add(early).add(late).sample(key(), (500,), 0.5, 3)

    found = set(zip(*np.array(sample(steps)).tolist(), strict=True))
    # By first step: the last, and the discount. Steps 0 to 3 have been overwritten.
    ends = {4: (6, 0), 5: (6, 0), 6: (6, 0), 7: (8, 0.25), 8: (8, 0.5), 9: (11, 0.125)}
    ends |= {start: (start + 2, 0.125) for start in range(104, 110)}
    assert found == {
        (
            start,
            start + 0.25,
            sum(t * 0.5 ** (t - start) for t in range(start, last + 1)),
            discount,
            last + 0.5,
        )
        for start, (last, discount) in ends.items()
    }


def test_a_squashed_gaussian_has_the_density_that_its_distribution_function_implies():
    mean, std, noise = 0.5, 0.7, np.linspace(-2, 2, 9, dtype=np.float32)[:, None]
    action, log_prob = jax.jit(sac._squashed)((np.float32([mean]), np.log(np.float32([std]))), noise)
    action = np.float64(action)[:, 0]
    below, above = (stats.norm.cdf(np.arctanh(action + shift), mean, std) for shift in (-1e-6, 1e-6))
    assert_allclose(np.exp(log_prob), (above - below) / 2e-6, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (DQN, {"buffer_size": 100}, r"buffer_size \(100\) must be .* at least 256"),
        (DQN, {"n_step": 0}, "n_step must be a positive int"),
        (DQN, {"learning_starts": -1}, "learning_starts must be at least 0"),
        (SAC, {"total_steps": 1000}, r"learning_starts \(1,000\) leaves no update"),
        (SAC, {"tau": 2}, "tau must be from 0 to 1"),
        (SAC, {"alpha": 0.2}, "Did you mean 'initial_temperature'"),
    ],
)
def test_a_bad_setting_of_replay_is_named(kind, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kind(tasks.Quiz(), **settings)


def test_choices_follow_the_softmax_of_the_legal_logits():
    logits, mask, count = np.float32([0.5, 9, -1, 0]), np.array([True, False, True, True]), 20_000
    chances = special.softmax(logits[mask].astype(float))
    obs = {"action_mask": np.tile(mask, (count, 1))}
    distribution = Categorical.of(jnp.tile(logits, (count, 1)), spaces.Discrete(4), obs)
    sample = distribution.sample(key())
    seen = np.bincount(sample[:, 0], minlength=4)
    assert seen[1] == 0
    assert stats.chisquare(seen[mask], count * chances).pvalue > 1e-3
    assert_allclose(distribution.log_prob(sample), np.log(np.insert(chances, 1, 1))[sample[:, 0]], rtol=1e-5)
    assert_allclose(distribution.entropy(), stats.entropy(chances), rtol=1e-5)


def test_a_gaussian_has_scipys_density_and_entropy():
    mean, std, count = np.float32([1, -2]), np.float32([0.5, 3]), 5000
    distribution = Gaussian(jnp.tile(mean, (count, 1)), jnp.log(std), spaces.Box(-1, 1, (2,)))
    sample = distribution.sample(key())
    assert stats.kstest(((sample - mean) / std).ravel(), "norm").pvalue > 1e-3
    assert_allclose(distribution.log_prob(sample), stats.norm.logpdf(sample, mean, std).sum(-1), rtol=1e-5)
    assert_allclose(distribution.entropy(), stats.norm.entropy(mean, std).sum(), rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "channels"),
    [((7, 7, 3), 3), ((84, 84, 3), 3), ((84, 84), 1), ((4, 84, 84), 4), ((4, 84, 84, 3), 12), ((4, 6), None)],
)
def test_pictures_get_a_cnn_with_their_colours_and_frames_as_channels(shape, channels):
    params = jax.eval_shape(small(PPO, tasks.PictureQuiz(shape=shape)).init, key()).params["params"]
    first = params.get("encoder", {}).get("CNN_0", {}).get("Conv_0")
    assert (first and first["kernel"].shape[2]) == channels
    assert params["actor"]["Dense_0"]["kernel"].shape[0] <= 12 * 12 * 16


@pytest.mark.parametrize(
    ("kind", "id"), [(PPO, "Pendulum-v1"), (PQN, "CartPole-v1"), (SAC, "Pendulum-v1"), (DQN, "CartPole-v1")]
)
def test_training_keeps_its_types_with_x64_on_and_takes_a_raw_key(kind, id):
    agent = kind.tuned(id, **{"recurrent": True} if kind in (PPO, PQN) else {})
    expected = jax.eval_shape(agent.train, jax.random.PRNGKey(0))
    with jax.enable_x64():
        agent = agent.replace(learning_rate=jnp.float64(1e-3), gamma=jnp.float64(0.9))
        assert jax.eval_shape(agent.train, jax.random.PRNGKey(0))[0] == expected[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learningrate": 1}, "no setting 'learningrate'. Did you mean 'learning_rate'"),
        ({"learning_rate": -1}, "learning_rate must be at least 0"),
        ({"learning_rate": float("nan")}, "learning_rate must be at least 0"),
        ({"initial_std": 0}, "initial_std must be above 0"),
        ({"learning_rate": None}, "learning_rate must be one number"),
        ({"learning_rate": [1, 2]}, "must be one number.*jax.vmap"),
        ({"learning_rate": jnp.ones(2)}, "must be one number.*jax.vmap"),
        ({"learning_rate": lambda step: 1e-3}, "learning_rate must be one number.*pass optimizer="),
        ({"gamma": 99}, "gamma must be from 0 to 1"),
        ({"num_envs": 0}, "num_envs must be a positive int"),
        ({"total_steps": 1.5}, "total_steps must be a positive int"),
        ({"total_steps": 10}, r"total_steps \(10\) must be at least num_envs \* num_steps"),
        ({"num_minibatches": 3}, r"num_minibatches \(3\) must divide num_envs \* num_steps \(1,024\)"),
        ({"hidden_sizes": 64}, "one or more positive ints"),
        ({"recurrent": "no"}, "must be True or False"),
        (
            {"num_envs": 12, "sharding": jax.NamedSharding(jax.make_mesh((8,), ("i",)), jax.P("i"))},
            "do not divide",
        ),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PPO.tuned("CartPole-v1", **settings).train(key())


class MaskedSwitches(tasks.MaskedQuiz):
    action_space = spaces.MultiBinary(3)


def test_a_multi_discrete_mask_may_be_a_tuple():
    env = tasks.MaskedTwoPartQuiz()
    obs = env.observe(tasks.QuizState(0, 0))
    logits = Categorical.of(jnp.zeros(6), env.action_space, obs).logits
    assert_allclose(jax.nn.softmax(logits), [[1 / 3] * 3, [1, 0, 0]])


def test_a_state_or_an_observation_of_another_learner_is_refused():
    agent = PPO.tuned("Acrobot-v1")
    state = jax.eval_shape(agent.init, key())
    for other, message in [
        (agent.replace(normalize_observations=False), "statistics.*where it should be missing"),
        (agent.replace(hidden_sizes=(8, 64)), r"is \(64,\), where it should be \(8,\)"),
        (PQN.tuned("Acrobot-v1"), "not from a PQN"),
    ]:
        with pytest.raises(ValueError, match=message):
            other.policy(state)
    with pytest.raises(ValueError, match=r"is \(32,\), where it should be \(8,\)"):
        agent.replace(num_envs=8).update(state)
    with pytest.raises(TypeError, match=r"train returns \(state, metrics\)"):
        agent.policy((state, {}))
    with pytest.raises(ValueError, match=r"takes observations of shape \(6,\) .* got \(2, 4\)"):
        agent.policy(state)(key(), jnp.zeros((2, 4)))


def test_jit_can_tell_learners_with_the_same_settings_apart():
    ppo, pqn = (small(kind, tasks.Spring(), normalize_rewards=False) for kind in (PPO, PQN))
    assert jax.tree.structure(ppo) != jax.tree.structure(pqn)
    assert jax.tree.structure(ppo) == jax.tree.structure(jax.tree.map(jnp.asarray, ppo.replace(gamma=0.5)))


def test_a_whole_float_is_a_count():
    assert PPO.tuned("CartPole-v1", total_steps=1e6) == PPO.tuned("CartPole-v1", total_steps=1_000_000)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: PPO("CartPole-v1"), r"use PPO.tuned\('CartPole-v1'\)"),
        (lambda: PPO(jaxenv.make_vec("CartPole-v1", 4)), "takes an unbatched environment"),
        (lambda: PPO(tasks.Quiz), r"got a class. Write Quiz\(\)"),
        (lambda: PPO(MaskedSwitches()), "action_mask goes with Discrete or MultiDiscrete actions"),
        (lambda: PPO(Duet()), "one reward a step"),
        (lambda: PQN(jaxenv.make("Pendulum-v1")), r"PQN takes one Discrete action, got Box\(-2.0, 2.0"),
        (lambda: DQN(tasks.TwoPartQuiz()), "DQN takes one Discrete action"),
        (lambda: SAC(tasks.Quiz()), "SAC takes a Box of floats"),
        (lambda: SAC(tasks.DialQuiz()), "with finite bounds"),
        (lambda: DQN(jaxenv.make("mpe/SimpleTag")), "DQN takes one team"),
    ],
)
def test_an_environment_that_does_not_fit_is_refused(build, message):
    with pytest.raises(TypeError, match=message):
        build().train(key())


def test_a_recurrent_policy_asks_for_its_carry():
    agent = small(PPO, tasks.Quiz(), recurrent=True)
    state = jax.eval_shape(agent.init, key())
    with pytest.raises(TypeError, match="initial_carry"):
        jax.eval_shape(lambda state: jaxenv.evaluate(agent.env, agent.policy(state), key(), 2), state)


def test_the_folder_can_be_copied_because_it_uses_only_the_public_api(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "jaxenv/agents", tmp_path / "my_agents")
    public = {"jaxenv": jaxenv.__all__} | {
        n: getattr(jaxenv, n).__all__ for n in ("faults", "masks", "random", "spaces", "wrappers")
    }
    for path in folder.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("jaxenv"):
                assert {name.name for name in node.names} <= set(importlib.import_module(node.module).__all__)
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in public:
                assert node.attr in public[node.value.id]
    monkeypatch.syspath_prepend(tmp_path)
    copied = importlib.import_module("my_agents").PPO
    assert copied is not PPO
    assert jax.eval_shape(small(copied, tasks.Quiz()).train, key())[1]["steps"].shape == (64,)


def test_the_convolution_by_patches_is_xlas_own():
    rng = np.random.default_rng(0)
    arguments = (
        np.float32(rng.normal(size=(2, 5, 7, 3))),
        np.float32(rng.normal(size=(3, 3, 3, 4))),
        (1, 1),
        "SAME",
    )
    layout = {"dimension_numbers": ("NHWC", "HWIO", "NHWC")}
    expected = jax.lax.conv_general_dilated(*arguments, **layout)
    assert_allclose(convolve(*arguments, **layout), expected, atol=1e-5)
    with accelerator_forms():
        assert_allclose(convolve(*arguments, **layout), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.train(0), r"^train\(key\) takes a key, got the int 0.*jax.random.key\(0\)"),
        (lambda agent: agent.init(None), r"^init\(key\) takes a key"),
        (lambda agent: PPO(agent.env, lr=0.1), "no setting 'lr'. Did you mean 'learning_rate'"),
        (lambda agent: agent.replace(gama=0.1), "no setting 'gama'. Did you mean 'gamma'"),
        (lambda agent: PQN(agent.env, gravity=1), r"jaxenv.make\(id, gravity=...\)"),
        (lambda agent: PPO.tuned("CartPole-v1", gravity=1), r"jaxenv.make\(id, gravity=...\)"),
    ],
)
def test_a_mistaken_call_is_told_the_right_one(call, message):
    with pytest.raises(TypeError, match=message):
        call(PPO(jaxenv.make("CartPole-v1")))


def test_a_learner_without_its_replay_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "flashbax", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "jaxenv\[replay\]"'):
        jax.eval_shape(DQN(jaxenv.make("CartPole-v1")).init, key())

"""The learners' formulas, networks and refusals."""

import ast
import importlib
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import jaxenv
from jaxenv import spaces
from jaxenv.agents import PPO, PQN
from jaxenv.agents._distributions import Categorical, Gaussian
from jaxenv.agents._networks import convolve
from jaxenv.agents._returns import lambda_returns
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


@pytest.mark.parametrize(("kind", "id"), [(PPO, "Pendulum-v1"), (PQN, "CartPole-v1")])
def test_training_keeps_its_types_with_x64_on_and_takes_a_raw_key(kind, id):
    agent = kind.tuned(id, recurrent=True)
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
        ({"learning_rate": lambda step: 1e-3}, "learning_rate must be one number"),
        ({"gamma": 99}, "gamma must be from 0 to 1"),
        ({"num_envs": 0}, "num_envs must be a positive int"),
        ({"total_steps": 1.5}, "total_steps must be a positive int"),
        ({"total_steps": 10}, r"total_steps \(10\) must be at least num_envs \* num_steps"),
        ({"num_steps": 30}, "must be a multiple of num_minibatches"),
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
        (lambda: PQN.tuned("Pendulum-v1"), r"PQN takes one Discrete action, got Box\(-2.0, 2.0"),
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
                assert node.module == "jaxenv"
                assert {name.name for name in node.names} <= set(public["jaxenv"])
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

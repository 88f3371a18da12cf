"""A user's own network, optimiser, presets and copy of an algorithm."""

import importlib
import inspect
import shutil

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.agents import DQN, PPO, PQN, SAC
from jaxenv.envs.classic_control.cartpole import CartPole
from tests.agents import tasks
from tests.agents.tasks import small
from tests.agents.test_teams import School
from tests.support import deep, key


class Values(nn.Module):
    """Written for exactly one batch axis, as most are."""

    size: int = 3

    @nn.compact
    def __call__(self, obs, *others):
        x = jnp.concatenate([jax.nn.one_hot(obs, 4).reshape(len(obs), -1), *others], axis=1)
        return nn.Dense(self.size)(nn.relu(nn.Dense(32, kernel_init=nn.initializers.orthogonal(2))(x)))


class Both(nn.Module):
    size: int = 3

    @nn.compact
    def __call__(self, obs):
        return Values(self.size)(obs), Values(1)(obs)


class Normal(nn.Module):
    @nn.compact
    def __call__(self, obs):
        return Values(2)(obs), self.param("log_std", nn.initializers.zeros, (2,))


class WithLSTM(nn.Module):
    @nn.compact
    def __call__(self, obs, memory):
        memory, x = nn.LSTMCell(16)(memory, jax.nn.one_hot(obs, 4))
        return (nn.Dense(3)(x), nn.Dense(1)(x)), memory

    def initial_carry(self, batch_shape):
        return (jnp.zeros((*batch_shape, 16)),) * 2


def mean_return(agent):
    return agent.evaluate(agent.train(key())[0], key(1), 64).returns.mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "task", "settings"),
    [
        (PPO, tasks.DelayedQuiz(), {"network": WithLSTM(), "recurrent": True, "entropy_weight": 0.1}),
        (PQN, tasks.Quiz(), {"network": Values(), "num_minibatches": 32}),
        deep(PPO, tasks.Quiz(), {"network": Both()}),
        deep(DQN, tasks.Quiz(), {"network": Values()}),
        deep(SAC, tasks.BoundedDialQuiz(), {"network": (Normal(), Values(1))}),
    ],
)
def test_your_own_network_and_optimiser_learn(kind, task, settings):
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adamw(optax.linear_schedule(1e-2, 3e-3, 500)))
    assert mean_return(small(kind, task, total_steps=32768, optimizer=optimizer, **settings)) > 0.8


def test_the_params_are_the_modules_own_variables_as_its_initialisers_drew_them():
    agent = small(PQN, tasks.Quiz(), network=Values())
    state = agent.init(key())
    kernel = np.asarray(state.params["params"]["Dense_1"]["kernel"])
    assert_allclose(kernel @ kernel.T, 4 * np.eye(4), atol=1e-4)
    obs = np.int32([[0, 1, 2], [2, 1, 0]])
    best = jax.jit(Values().apply)(state.params, obs.ravel()).argmax(-1)
    assert_array_equal(jax.jit(agent.policy(state))(key(), obs), best.reshape(2, 3))


@pytest.mark.slow
def test_the_optimiser_alone_decides_the_step_and_can_be_swept():
    def moved(rate):
        agent = small(PQN, tasks.Quiz(), optimizer=optax.sgd(rate), num_epochs=1, num_minibatches=1)
        state = agent.init(key())
        after = agent.update(state)[0]
        return after.params["params"]["q"]["Dense_1"]["bias"] - state.params["params"]["q"]["Dense_1"]["bias"]

    none, once, twice = jax.jit(jax.vmap(moved))(jnp.array([0, 0.1, 0.2]))
    assert_array_equal(none, 0)
    assert np.abs(once).max() > 1e-3
    assert_allclose(twice, 2 * once, rtol=1e-4)


def test_an_optimiser_that_watches_the_loss_and_a_bridged_nnx_module_fit():
    from flax import nnx  # here, since the run on the newest jax collects this file, and NNX lags behind jax

    class Table(nnx.Module):
        def __init__(self, rngs):
            self.table = nnx.Embed(3, 3, rngs=rngs)

        def __call__(self, obs):
            return self.table(obs)

    optimizer = optax.chain(optax.adam(1e-3), optax.contrib.reduce_on_plateau())
    agent = small(PQN, tasks.Quiz(), optimizer=optimizer, network=nnx.bridge.to_linen(Table))
    assert jax.eval_shape(agent.train, key())[1]["q"].shape == (64,)


def test_each_team_may_have_a_module_of_its_own():
    class Dial(nn.Module):
        @nn.compact
        def __call__(self, obs):
            return tuple(nn.Dense(1)(obs) for _ in range(2)), nn.Dense(1)(obs)

    agent = small(PPO, School(), network={"pupil": Both(), "tutor": Dial()})
    params = jax.eval_shape(agent.train, key())[0].params["params"]
    assert {team: len(layers) for team, layers in params.items()} == {"team_pupil": 2, "team_tutor": 3}


class WithBatchNorm(nn.Module):
    @nn.compact
    def __call__(self, obs):
        return nn.BatchNorm(use_running_average=False)(Values()(obs))


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (PPO, {"network": Values()}, r"return \(logits of shape \(16, 3\), value of shape \(16,\)\), got an"),
        (PPO, {"network": Both(4)}, r"got \(an array of shape \(16, 4\), an array"),
        (PPO, {"network": Both(), "recurrent": True}, "needs a method initial_carry"),
        (PPO, {"network": {"pupil": Both()}}, r"modules for \['pupil'\], but the teams are \[\]"),
        (PQN, {"network": WithBatchNorm()}, "'batch_stats'.*use LayerNorm"),
        (PQN, {"network": (Values(), Values())}, "takes one module"),
        (PQN, {"network": Values}, r"got a class. Write Values\("),
        (PQN, {"network": "mlp"}, "must be a flax.linen module"),
        (
            PQN,
            {"network": Values(), "hidden_sizes": (8,)},
            "hidden_sizes does nothing beside your own network",
        ),
        (PQN, {"optimizer": optax.adam}, "must be an optax optimiser"),
        (PQN, {"optimizer": optax.adam(1), "learning_rate": 1}, "learning_rate does nothing beside your own"),
        (SAC, {"network": Normal()}, r"a pair of modules, \(actor, critic\)"),
    ],
)
def test_a_part_that_does_not_fit_is_named(kind, settings, message):
    task = tasks.BoundedDialQuiz() if kind is SAC else tasks.Quiz()
    with pytest.raises((TypeError, ValueError), match=message):
        jax.eval_shape(small(kind, task, **settings).train, key())


def test_a_rate_cannot_be_swept_past_your_own_optimiser():
    agent = PPO.tuned("CartPole-v1", optimizer=optax.adam(1e-3))  # whose preset has a rate
    assert agent.replace(gamma=0.5).gamma == 0.5
    assert agent.replace(optimizer=None, learning_rate=0.5).learning_rate == 0.5
    with pytest.raises(TypeError, match="learning_rate does nothing"):
        agent.replace(learning_rate=0.5)


def test_a_flag_of_your_own_must_be_static():
    with pytest.raises(TypeError, match=r"Mine.huber cannot be traced. Use parts.static\(True\)"):

        class Mine(DQN):
            huber: bool = True


class HeavyPole(CartPole):
    gravity: float = 20.0


def test_presets_follow_ids_subclasses_wrappers_and_families():
    wrapped = jaxenv.wrappers.FrameStack(jaxenv.wrappers.TimeLimit(HeavyPole(), 9), 2)
    assert jaxenv.lineage(wrapped) == ["CartPole-v1", "classic_control"]
    for task in ("cartpole", wrapped):
        assert PPO.tuned(task).gae_lambda == PPO.presets["CartPole-v1"]["gae_lambda"] != PPO.gae_lambda
    assert jaxenv.lineage(jaxenv.make("MiniGrid-DoorKey-6x6")) == ["MiniGrid-DoorKey-6x6-v0", "minigrid"]
    assert jaxenv.lineage(jaxenv.make("MiniGrid-DoorKey-6x6", size=7)) == ["minigrid"]
    assert PQN.tuned("MiniGrid-LavaGapS5").flatten_observations


@pytest.mark.parametrize("kind", [PPO, PQN, SAC, DQN])
def test_every_preset_names_an_id_or_a_family_and_is_valid(kind):
    families = {family.__name__.rpartition(".")[2] for family in jaxenv.envs._FAMILIES}
    assert kind.presets.keys() <= {*jaxenv.list_envs(), *families}
    assert all(kind(None, **preset).num_updates for preset in kind.presets.values())


def test_a_task_without_presets_says_so_even_if_it_has_the_name_of_one_with():
    namesake = type("CartPole", (tasks.Quiz,), {})()
    for task, name in [("Taxi-v4", "Taxi-v4"), (namesake, "CartPole")]:
        with pytest.warns(UserWarning, match=f"PPO has no tuned settings for {name}, so") as caught:
            agent = PPO.tuned(task, gamma=0.5)
        assert caught[0].filename == __file__
        assert agent == PPO(agent.env, gamma=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PPO, PQN, DQN, SAC])
def test_a_copy_of_an_algorithms_file_trains_with_a_setting_of_its_own(kind, tmp_path, monkeypatch):
    copy = shutil.copy(inspect.getfile(kind), tmp_path / f"my_{kind.__name__}.py")
    text = copy.read_text(encoding="utf-8").replace(
        "\n    presets = ", "    bonus: float = -1.0\n    presets = "
    )
    copy.write_text(text, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    copied = getattr(importlib.import_module(copy.stem), kind.__name__)
    task = tasks.BoundedDialQuiz() if kind is SAC else tasks.Quiz()
    assert mean_return(small(copied, task, total_steps=16384, bonus=-2.0)) > 0.8

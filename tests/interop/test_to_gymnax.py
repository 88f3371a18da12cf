"""These serve gymnax 1.x and 0.0.9, whichever is first on the path."""

import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.interop import from_gymnax, to_gymnax
from tests.interop.foreign import assert_both_ends
from tests.support import TASKS, Clock, assert_same, compilations, key

pytestmark = pytest.mark.slow

KEYS = np.random.default_rng(0).integers(0, 2**32, (40, 2), np.uint32)


@pytest.fixture
def gymnax():
    import gymnax

    return gymnax


def played(env, params):
    """What each step returned, without the states."""

    def step(state, key):
        obs, state, *rest = env.step(key, state, key[0] % 3, params)
        return state, (obs, *rest)

    return jax.lax.scan(step, env.reset(KEYS[0], params)[1], KEYS[1:])[1]


def played_by_us(env):
    env = wrappers.AutoReset(wrappers.EpisodeStats(env))
    return jax.lax.scan(lambda state, key: env.step(key, state, key[0] % 3), env.reset(KEYS[0])[0], KEYS[1:])[
        1
    ]


@pytest.fixture(scope="module")
def expected():
    return jax.device_get(played_by_us(wrappers.TimeLimit(Clock(), 4)))


def test_five_values_are_the_environments_own_episodes(expected):
    obs, reward, done, info = played(*to_gymnax(Clock()))
    assert_both_ends(expected)
    assert_same((obs, reward, done), (expected.obs, expected.reward, expected.done))
    assert_same(
        info,
        {name: expected.info[name] for name in ("action", "time_left")}
        | {name: getattr(expected, name) for name in ("terminated", "truncated", "discount")}
        | {"final_observation": expected.final_obs},
    )


def test_six_values_tell_the_ends_apart(expected):
    result = played(*to_gymnax(Clock(), six_values=True))
    assert_same(result[:4], (expected.obs, expected.reward, expected.terminated, expected.truncated))


def test_gymnaxs_wrappers_go_around_it(gymnax, expected):
    from gymnax.wrappers.purerl import FlattenObservationWrapper, LogWrapper

    square = wrappers.TransformObservation(Clock(), lambda obs: obs.reshape(2, 2), spaces.Box(0, 9, (2, 2)))
    env, params = to_gymnax(square, six_values=hasattr(gymnax, "register"))  # as its own step has them
    env = LogWrapper(FlattenObservationWrapper(env))
    obs, *_, info = played(env, params)
    assert env.observation_space(params).shape == (4,)
    assert_same(obs, expected.obs)
    for theirs, ours in (
        ("returned_episode_returns", "episode_return"),
        ("returned_episode_lengths", "episode_length"),
    ):
        np.testing.assert_array_equal(info[theirs][expected.done], expected.info[ours][expected.done])


def test_params_change_the_dynamics_and_the_limit_under_vmap():
    env, params = to_gymnax(Clock(), six_values=True)
    assert vars(params) == {"max_steps_in_episode": 4, "pay": 0.5}
    several = params.replace(pay=jnp.array([2.0, 3.0]), max_steps_in_episode=jnp.array([2, 5]))
    _, reward, _, truncated, info = jax.vmap(lambda params: played(env, params))(several)
    time = info["final_observation"][..., 0]
    np.testing.assert_array_equal(reward, several.pay[:, None] * time + info["action"])
    np.testing.assert_array_equal(truncated, time == several.max_steps_in_episode[:, None])
    assert time.max(1).tolist() == [2, 5]


def test_a_limit_inside_other_wrappers_is_the_one_that_changes():
    drawn = wrappers.DomainRandomization(wrappers.TimeLimit(Clock(), 2), lambda key: {"pay": 1.0})
    env, params = to_gymnax(drawn)
    assert vars(params) == {"max_steps_in_episode": 2}
    assert played(env, params.replace(max_steps_in_episode=3))[-1]["final_observation"][:, 0].max() == 3


def test_copies_are_equal_and_compile_nothing():
    env, params = to_gymnax(Clock())
    state = env.reset(KEYS[0])[1]
    env.step(KEYS[1], state, 1)
    with compilations() as seen:
        for other, others in (
            to_gymnax(Clock()),
            copy.deepcopy((env, params)),
            pickle.loads(pickle.dumps((env, params))),
        ):
            assert (other, hash(other), others) == (env, hash(env), params)
            assert other.step(KEYS[1], state, 1, others.replace(pay=np.float32(7)))[2].item() == 8
    assert not seen
    assert env != to_gymnax(Clock(longest=3))[0]


def test_spaces_are_gymnaxs_and_follow_the_params():
    from gymnax.environments import environment
    from gymnax.environments import spaces as theirs

    env, params = to_gymnax("Pendulum-v1")
    actions = env.action_space(params.replace(max_torque=3))
    assert isinstance(env, environment.Environment)
    assert (type(actions), actions.high, actions.shape, env.num_actions) == (theirs.Box, 3, (1,), 1)
    state = jax.eval_shape(env.reset, key())[1]
    assert jax.eval_shape(env.step, key(), state, 0.5)[0].shape == (3,)  # squeezed, as rejax's are

    env, params = to_gymnax("Blackjack-v1")
    assert [(type(part), part.n) for part in env.observation_space(params).spaces] == [
        (theirs.Discrete, n) for n in (32, 11, 2)
    ]
    assert (params.max_steps_in_episode, env.num_actions, env.name) == (10_000, 2, "Blackjack")

    env, params = to_gymnax("MaxCut-v0")
    space, obs = env.observation_space(params), jax.eval_shape(env.reset, key())[0]
    assert space.spaces["observation"].spaces["senders"].shape == obs["observation"].senders.shape


def test_every_task_takes_its_params_traced():
    def zeros(space):  # teams have a dict of actions
        return jax.tree.map(zeros, space.spaces) if hasattr(space, "spaces") else jnp.zeros(space.shape)

    for id in TASKS:
        env, params = to_gymnax(id)
        actions = jax.eval_shape(lambda params, env=env: zeros(env.action_space(params)), params)
        assert jax.tree.map(jnp.shape, actions) == jaxenv.make(id).action_space.shape
        assert params.max_steps_in_episode == (jaxenv.make(id).max_episode_steps or 10_000)


def test_a_task_without_a_limit_gets_one_that_can_be_scanned_and_that_holds():
    env, params = to_gymnax("CliffWalking-v1")

    def go_up(state, _):  # for ever, against the wall
        _, state, _, _, info = env.step(key(), state, 0, params)
        return state, info["truncated"]

    truncated = jax.lax.scan(go_up, env.reset(key())[1], length=params.max_steps_in_episode)[1]
    assert np.flatnonzero(truncated).tolist() == [9_999]
    assert to_gymnax("CliffWalking-v1", max_episode_steps=-1)[1].max_steps_in_episode == 2**31 - 1


@pytest.mark.parametrize("call", ["step", "step_env"])
def test_gradients_stop_where_gymnax_stops_them_unless_asked_for(gymnax, call):
    def gradients(env, state):
        def two_steps(torques):
            _, after, first, *_ = getattr(env, call)(key(), state, torques[:1], env.default_params)
            obs, _, second, *_, info = getattr(env, call)(key(), after, torques[1:], env.default_params)
            return jnp.stack([first, second, obs[2], info.get("final_observation", obs)[2]])

        return jax.jit(jax.jacobian(two_steps))(jnp.array([0.5, -1.0]))

    ours, theirs = to_gymnax("Pendulum-v1")[0], gymnax.make("Pendulum-v1")[0]
    (cos, sin, speed), start = ours.reset(key())
    their_start = theirs.reset(key())[1].replace(theta=jnp.arctan2(sin, cos), theta_dot=speed)
    np.testing.assert_allclose(gradients(ours, start), gradients(theirs, their_start), rtol=1e-5)

    through = gradients(ours.with_transition_gradients(), start)
    assert ours.with_transition_gradients() != ours
    np.testing.assert_allclose(through[2:, 1], 3 * 0.05, rtol=1e-5)  # 3 dt / (m l²)
    if hasattr(theirs, "with_transition_gradients"):
        expected = gradients(theirs.with_transition_gradients(), their_start)
        np.testing.assert_allclose(through, expected, rtol=1e-4)


def test_the_way_back_gives_the_same_episodes():
    def episodes(env):  # reset by hand, since the key of an automatic reset depends on the class
        def step(state, key):
            state, timestep = env.step(key, state, key[0] % 3)
            return env.reset_where(key, state, timestep.done)[0], timestep

        return jax.lax.scan(step, env.reset(KEYS[0])[0], KEYS[1:])[1]

    expected = episodes(wrappers.TimeLimit(Clock(), 4))
    assert_both_ends(expected)
    assert_same(episodes(from_gymnax(*to_gymnax(Clock())))[:5], expected[:5])


def test_bad_input_is_named(gymnax):
    class Speaker(Clock):
        action_space = spaces.Text(4)

    env, params = to_gymnax("CartPole-v1")
    with pytest.raises(TypeError, match="no space for actions in Text"):
        to_gymnax(Speaker())
    with pytest.raises(TypeError, match="cannot go around Batch"):
        to_gymnax(jaxenv.make_vec("CartPole-v1", 2))
    with pytest.raises(TypeError, match="this environment's default_params"):
        env.reset(key(), gymnax.make("CartPole-v1")[1])
    with pytest.raises(ValueError, match="masspole must be above 0"):
        env.reset(key(), params.replace(masspole=-1))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:tensorflow_probability")
def test_rejax_learns_cartpole():
    import rejax

    settings = {"num_envs": 16, "num_steps": 64, "num_epochs": 4, "num_minibatches": 4, "learning_rate": 3e-3}
    agent = rejax.PPO.create(
        env=to_gymnax("CartPole-v1", max_episode_steps=200)[0],
        total_timesteps=20_480,
        eval_freq=20_480,
        skip_initial_evaluation=True,
        **settings,
    )
    _, (_, returns) = jax.jit(agent.train)(jax.random.PRNGKey(0))
    assert returns[-1].mean() > 60  # random play gets 22


def test_a_limit_beyond_the_tasks_own_is_refused():
    env, params = to_gymnax("MiniGrid-Empty-5x5-v0", view="image")
    with pytest.raises(ValueError, match=r"max_steps_in_episode=101 would have no effect.* max_steps="):
        env.reset(jax.random.key(0), params.replace(max_steps_in_episode=101))


@pytest.mark.parametrize("changed", [{"masspole": -1.0}, {"max_steps_in_episode": 0}])
def test_a_step_refuses_an_impossible_parameter(changed):
    env, params = to_gymnax("CartPole-v1")
    state = env.reset(key(), params)[1]
    with pytest.raises(ValueError, match=f"{next(iter(changed))} must be"):
        env.step(key(), state, 0, params.replace(**changed))

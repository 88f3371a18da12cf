import os
import signal

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv.interop import from_envpool
from tests.interop.hosted import assert_steps_equal, scan
from tests.support import key

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*precision lowered")]


def played_alone(id, lane, actions, **config):
    """One lane's first observation and steps in EnvPool's own Python loop, with its next-step resets."""
    import envpool

    pool, steps = envpool.make_gymnasium(id, num_envs=1, seed=7 + lane, **config), []
    first = pool.reset()[0][0]
    for action in actions:
        final, reward, terminated, truncated, _ = pool.step(action[None])
        obs = pool.step(action[None])[0] if terminated[0] or truncated[0] else final
        steps.append([x[0] for x in (obs, reward, terminated, truncated, final)])
    return first, steps


def narrowed(value):
    return np.float32(value) if value.dtype == np.float64 else value


@pytest.mark.parametrize(
    ("id", "count", "config"),
    [
        ("CartPole-v1", 120, {"max_episode_steps": 18}),
        ("Hopper-v4", 140, {"max_episode_steps": 20}),  # in float64
        ("Pong-v5", 400, {"max_episode_steps": 200, "frame_skip": 16}),
    ],
)
def test_episodes_equal_envpools_own(id, count, config):
    with from_envpool(id, 2, seed=7, **config) as env:
        actions = np.asarray(env.action_space.expand(count).sample(key()))
        state, first = env.reset(key())
        steps = scan(env, state, actions)[1]
    firsts, lanes = zip(*(played_alone(id, i, actions[:, i], **config) for i in range(2)), strict=True)
    np.testing.assert_array_equal(first.obs, narrowed(np.array(firsts)))
    expected = [[narrowed(np.array(x)) for x in zip(*rows, strict=True)] for rows in zip(*lanes, strict=True)]
    assert_steps_equal(steps, expected)
    assert env.info_space["elapsed_step"].shape == (2,)
    np.testing.assert_array_equal(steps.info["elapsed_step"], steps.info["episode_length"])


def test_returns_are_the_games_own_when_rewards_are_clipped():
    with from_envpool("SpaceInvaders-v5", 1, reward_clip=True) as env:
        steps = jaxenv.rollout(env, None, key(), 150, keep=("reward", "info")).trajectory
    assert steps.reward.max() == 1
    assert steps.info["episode_return"][-1] == steps.info["reward"].sum() >= 5 * steps.reward.sum()


def test_dict_observations_lie_in_their_space():
    with from_envpool(" cheetahrun-v1", 2) as env:
        obs = env.reset(key())[1].obs
        assert obs["velocity"].min() < 0
        assert obs in env.observation_space


@pytest.mark.parametrize(("num_envs", "batch_size"), [(7, 3), (5, 4)])
def test_each_asynchronous_lane_plays_envpools_own_episodes(num_envs, batch_size):
    script = np.random.default_rng(0).integers(2, size=(num_envs, 400), dtype=np.int32)

    def turn(carry, _):
        state, env_id, taken = carry
        env_id = env_id[::-1]
        state = env.send(state, jnp.asarray(script)[env_id, taken[env_id]], env_id)
        state, timestep = env.recv(state)
        return (state, timestep.info["env_id"], taken.at[env_id].add(1)), timestep

    with from_envpool("CartPole-v1", num_envs, batch_size=batch_size, seed=7, max_episode_steps=18) as env:
        state, first = env.reset(key())
        start = state, first.info["env_id"], jnp.zeros(num_envs, jnp.int32)
        later = jax.jit(lambda start: jax.lax.scan(turn, start, length=390)[1])(start)
    rows = jax.tree.map(lambda a, b: np.concatenate([a, np.concatenate(np.asarray(b))]), first, later)
    for lane in range(num_envs):
        own = jax.tree.map(lambda leaf, lane=lane: leaf[rows.info["env_id"] == lane], rows)
        obs, expected = played_alone(
            "CartPole-v1", lane, script[lane, : len(own.obs) - 1], max_episode_steps=18
        )
        np.testing.assert_array_equal((own.obs[0], own.final_obs[0]), (obs, obs))
        assert (own.reward[0], own.done[0], own.info["episode_length"][0]) == (0, False, 0)
        assert_steps_equal(jax.tree.map(lambda leaf: leaf[1:], own), expected)


def test_asynchronous_pong_runs_in_a_fori_loop():
    def turn(_, carry):
        state, timestep, most = carry
        state, timestep = env.recv(env.send(state, env.action_space.zeros()))
        return state, timestep, most.at[timestep.info["env_id"]].max(timestep.info["episode_length"])

    with from_envpool("Pong-v5", 4, batch_size=2) as env:
        _, timestep, lengths = jax.jit(
            lambda: jax.lax.fori_loop(0, 30, turn, (*env.reset(key()), jnp.zeros(4, int)))
        )()
    assert lengths.sum() == 31 * 2 - 4  # each lane's first report is of no step
    assert timestep.obs in env.observation_space
    assert timestep.obs.any()


def test_an_asynchronous_pool_refuses_calls_that_would_hang_or_corrupt_it():
    def fails(call, message):
        with pytest.raises((RuntimeError, TypeError), match=message):
            jax.block_until_ready(call())

    actions = np.zeros(2, np.int32)
    with from_envpool("CartPole-v1", 4, batch_size=2) as env:
        first, timestep = env.reset(key())
        fails(lambda: env.recv(first), "it is send's")
        fails(lambda: env.send(first, actions, timestep.info["env_id"][:1].repeat(2)), "env_id must name")
        fails(lambda: env.reset(key()), "a second reset")
        fails(lambda: jaxenv.rollout(env, None, key(), 2), "is asynchronous, so it has only")
        sent = env.send(first, actions)
        fails(lambda: env.send(first, actions), "has moved on from this state")
        fails(lambda: env.send(sent, actions), "it is recv's")
        assert env.recv(sent)[1].obs.shape == (2, 4)


@pytest.mark.parametrize("batch_size", [2, 4])
def test_closing_ends_the_pools_threads(batch_size):
    def threads():
        return set(os.listdir("/proc/self/task"))

    before = threads()
    env = from_envpool("CartPole-v1", 4, batch_size=batch_size, num_threads=2)
    started = threads() - before
    env.reset(key())
    env.close()
    assert len(started - threads()) >= 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": "Pongg-v5"}, "Did you mean 'Pong-v5'"),
        ({"batch_size": 3}, "batch_size must be at least 1 and at most 2"),
        ({"frameskip": 2}, "frameskip"),
        ({"env_type": "dm"}, "takes no env_type"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_envpool(**{"id": "CartPole-v1", "num_envs": 2} | arguments)


@pytest.mark.parametrize("calls", [0, 1, 2])
def test_a_reset_mends_a_step_that_was_cut_short(calls, monkeypatch):
    monkeypatch.setattr("jaxenv.interop._envpool._from._STEP_SECONDS", 0.1)
    actions = np.zeros(4, np.int32)
    with from_envpool("CartPole-v1", 4) as env:
        lanes = env._lanes

        @jax.jit
        def part_of_a_step(ticket):
            handle = lanes.admit(ticket, lanes._begin_step, actions)[1]
            handle = lanes.send(handle, actions, np.arange(4, dtype=np.int32)) if calls else handle
            return lanes.recv(handle) if calls == 2 else handle

        jax.block_until_ready(part_of_a_step(env.reset(key())[0].ticket))
        state, start = env.reset(key())
        after = env.step(key(), state, actions)[1]
    assert (start.info["elapsed_step"].tolist(), after.info["elapsed_step"].tolist()) == ([0] * 4, [1] * 4)
    np.testing.assert_allclose(after.obs[:, 1], start.obs[:, 1] - 0.195, atol=0.002)


@pytest.fixture
def interruptible():
    """A shell starts a background job with SIGINT ignored, and Python leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_does_not_part_a_restart_from_its_report(monkeypatch):
    with from_envpool("CartPole-v1", 4) as env:
        pool, recv = env._lanes._pool, env._lanes._pool.recv
        env.reset(key())

        def interrupted(*arguments, **options):
            signal.raise_signal(signal.SIGINT)
            return recv(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(pool, "recv", interrupted)
            with pytest.raises(KeyboardInterrupt):
                env._lanes._restart(np.arange(4) < 2)
        after = env.step(key(), env.reset(key())[0], np.zeros(4, np.int32))[1]
    assert after.info["elapsed_step"].tolist() == [1] * 4


def test_actions_without_bounds_may_be_negative(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # ViZDoom writes its settings there
    with from_envpool("Deathmatch-v1", 1, seed=7) as env:
        assert (env.single_action_space.low == -np.inf).all()
        actions = np.zeros((3, *env.action_space.shape), np.float32)
        actions[..., -3:] = -10  # turns and sidesteps to the left
        last = scan(env, env.reset(key())[0], actions)[1].obs[-1, 0]
    turned, still = (
        played_alone("Deathmatch-v1", 0, each[:, 0])[1][-1][0] for each in (actions, 0 * actions)
    )
    np.testing.assert_array_equal(last, turned)
    assert (turned != still).any()

import functools
import subprocess
import sys

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

from jaxenv import wrappers
from jaxenv.interop import to_envpool
from tests.interop.clockwork import Menagerie, TalkingClock, assert_clock_episodes
from tests.support import ROOT, Clock, assert_same, compilations

both_flavours = pytest.mark.parametrize("env_type", ["gymnasium", "dm"])
both_modes = pytest.mark.parametrize("batch_size", [5, 2])


def clocks(batch_size=None, **options):
    return to_envpool(Clock(), 5, batch_size=batch_size, **options)


def read(result):
    """The ids, observations, rewards and ends in either flavour's result."""
    if hasattr(result, "observation"):
        return result.observation.env_id, result.observation.obs, result.reward, result.last()
    obs, reward, terminated, truncated, info = result
    return info["env_id"], obs, reward, terminated | truncated


def policy(obs):
    return (obs[:, 2] > obs[:, 3]).astype(np.int32)


def stacked(results):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *results)


def host_loop(pool, count):
    pool.async_reset()
    results = []
    for _ in range(count):
        results.append(pool.recv())
        ids, obs, *_ = read(results[-1])
        pool.send(policy(obs), ids)
    return stacked(results)


def logged_loop(turn, handle, result, count):
    """`count` results, starting with the given one, from a jitted `fori_loop`."""

    def body(index, carry):
        handle, result, log = carry
        return *turn(handle, result), jax.tree.map(lambda rows, row: rows.at[index].set(row), log, result)

    log = jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape), leaf.dtype), result)
    return jax.device_get(
        jax.jit(lambda *carry: jax.lax.fori_loop(0, count, body, carry))(handle, result, log)[2]
    )


def compiled_async_loop(pool, count):
    handle, recv, send, _ = pool.xla()
    pool.async_reset()

    def turn(handle, result):
        ids, obs, *_ = read(result)
        return recv(send(handle, policy(obs), ids))

    return logged_loop(turn, *recv(handle), count)


def compiled_sync_loop(pool, count):
    handle, _, _, step = pool.xla()
    result = pool.reset()  # after xla(), as EnvPool's users do
    if not hasattr(result, "observation"):
        obs, info = result
        result = obs, np.zeros(len(obs), np.float32), *np.zeros((2, len(obs)), bool), info
    return logged_loop(lambda handle, result: step(handle, policy(read(result)[1])), handle, result, count)


LOOPS = [(host_loop, 5), (host_loop, 2), (compiled_sync_loop, 5), (compiled_async_loop, 2)]


def by_lane(log, *more):
    """For each lane, its rows of `(obs, reward, is_last, *more)` in order."""
    ids, *columns = *read(log), *more
    return [list(zip(*(column[ids == lane] for column in columns), strict=True)) for lane in np.unique(ids)]


def whole_episodes(rows):
    ends = [at + 1 for at, row in enumerate(rows) if row[2]]
    return [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@both_flavours
@both_modes
def test_episodes_are_the_sources_with_next_step_resets(env_type, batch_size):
    log = host_loop(clocks(batch_size, env_type=env_type), 40)
    info = log.observation._asdict() if env_type == "dm" else log[4]
    flags = [log.discount == 0] if env_type == "dm" else log[2:4]
    episodes, returns = [], []
    for rows in by_lane(log, info["elapsed_step"], info["episode_return"], info["action"], *flags):
        for first, *steps in whole_episodes(rows):
            assert [row[3] for row in (first, *steps)] == list(range(len(steps) + 1))
            assert not any(first[1:])
            assert [row[5] for row in steps] == policy(np.stack([first[0], *(row[0] for row in steps)]))[
                1:
            ].tolist()
            episodes.append([first[0], *((row[5], row[0], row[1], *row[6:]) for row in steps)])
            returns.append(steps[-1][4])
    assert assert_clock_episodes(episodes) == returns
    if env_type == "dm":
        np.testing.assert_array_equal(log.first(), info["elapsed_step"] == 0)


@pytest.mark.slow
@both_flavours
@pytest.mark.parametrize(("loop", "batch_size"), LOOPS[2:])
def test_a_compiled_loop_equals_the_hosts(env_type, loop, batch_size):
    make = functools.partial(clocks, batch_size, env_type=env_type)
    assert_same(loop(make(), 20), host_loop(make(), 20))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*precision lowered")
@both_flavours
@pytest.mark.parametrize(("loop", "batch_size"), LOOPS)
def test_one_actor_loop_sees_the_same_protocol_in_envpool_and_here(env_type, loop, batch_size):
    import envpool

    options = {"env_type": env_type, "num_envs": 5, "batch_size": batch_size, "max_episode_steps": 3}
    theirs, ours = envpool.make("CartPole-v1", **options), to_envpool("CartPole-v1", **options)
    assert (len(ours), ours.is_async) == (len(theirs), theirs.is_async)
    assert ours.config.items() <= theirs.config.items()
    assert ours.spec.config.max_episode_steps == theirs.spec.config.max_episode_steps
    if env_type == "dm":
        assert ours.action_spec() == theirs.action_spec()
        assert ours.observation_spec().obs.shape == theirs.observation_spec().obs.shape
    else:
        assert (ours.action_space, ours.single_observation_space) == (
            theirs.action_space,
            theirs.observation_space,
        )
        assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    logs = loop(theirs, 25), loop(ours, 25)
    types = [
        {jax.tree_util.keystr(at): (x.shape, x.dtype) for at, x in jax.tree.leaves_with_path(log)}
        for log in logs
    ]
    assert types[0].items() <= types[1].items()
    for log in logs:  # threads decide EnvPool's order, so lanes are compared one by one
        for rows in by_lane(log, log.step_type if env_type == "dm" else log[4]["elapsed_step"]):
            stages = [0, 1, 1, 2] if env_type == "dm" else range(4)
            expected = list(zip([0, 1, 1, 1], [False, False, False, True], stages, strict=True)) * 7
            assert [row[1:] for row in rows] == expected[: len(rows)]


def test_the_dm_flavour_shows_its_lanes_as_players():
    players = clocks(env_type="dm").reset().observation.players
    assert (type(players).__name__, players.env_id.tolist()) == ("Players", [0, 1, 2, 3, 4])


def test_lanes_take_turns_and_play_the_same_episodes_at_any_batch_size():
    log = host_loop(clocks(2), 25)
    assert read(log)[0].ravel().tolist() == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4] * 5
    assert_same(by_lane(log), by_lane(host_loop(clocks(), 10)))
    assert not np.isin(read(host_loop(clocks(2, seed=1), 3))[1][..., 2], read(log)[1]).any()


def test_only_the_reported_lanes_are_computed():
    handle, recv, _, _ = to_envpool(Clock(), 77, batch_size=3).xla()
    text = jax.jit(recv).lower(handle).as_text()
    arithmetic = [
        line for line in text.splitlines() if "stablehlo.multiply" in line or "stablehlo.xor" in line
    ]
    assert any("<3x" in line for line in arithmetic)
    assert not any("<77x" in line for line in arithmetic)


def test_a_synchronous_pool_serves_any_lanes_in_any_order_with_one_program():
    pool = clocks()
    first, _ = pool.reset()
    pool.reset(np.array([4]))
    with compilations() as compiled:
        obs, reward, *_, info = pool.step({"action": np.array([2, 0, 1]), "env_id": np.array([3, 0, 1])})
        assert (info["env_id"].tolist(), reward.tolist()) == ([3, 0, 1], [2.5, 0.5, 1.5])
        np.testing.assert_array_equal(obs[:, 1:], first[[3, 0, 1], 1:])
        obs, info = pool.reset(options={"reset_mask": np.arange(5) < 2})
        assert (info["env_id"].tolist(), obs[:, 0].tolist()) == ([0, 1], [0, 0])
        assert not np.isin(obs[:, 2], first).any()
        assert pool.step(np.zeros(5, int))[4]["elapsed_step"][[0, 1, 2, 4]].tolist() == [1, 1, 1, 1]
        assert not np.isin(clocks(seed=3).reset()[0][:, 2], first).any()
    assert compiled == []


def test_arrays_on_either_side_are_the_callers_own():
    pool, twin, action = clocks(2), clocks(2), np.ones(2, np.int32)
    for each in (pool, twin):
        each.async_reset()
    handle = pool.xla()[0]
    before, kept = jax.device_get(handle), []
    for _ in range(8):
        result, expected = pool.recv(), twin.recv()
        assert_same(result, expected)
        kept.append((expected, jax.tree.map(np.copy, expected)))
        pool.send(given := action.copy(), result[4]["env_id"])
        twin.send(action, expected[4]["env_id"])
        for leaf in jax.tree.leaves((result, given)):
            leaf[:] = 0
    assert_same(*zip(*kept, strict=True))
    assert_same(jax.device_get(handle), before)


def test_a_handle_goes_on_from_the_hosts_state_and_can_be_reused_and_vmapped():
    pool = clocks(2)
    host_loop(pool, 7)
    handle, recv, _, _ = pool.xla()
    expected = pool.recv()
    assert_same(jax.device_get(recv(handle)[1]), expected)
    other = clocks(2, seed=1).xla()[0]
    both = jax.vmap(recv)(jax.tree.map(lambda *leaves: jnp.stack(leaves), handle, other))[1]
    assert_same(jax.device_get(both), stacked([expected, recv(other)[1]]))


def test_a_handle_from_before_an_asynchronous_reset_follows_it():
    pool = clocks(2)
    handle, recv, send, _ = pool.xla()
    obs, info = pool.reset()
    for _ in range(6):
        handle, result = recv(send(handle, policy(obs), info["env_id"]))
        obs, *_, info = expected = pool.step(policy(obs), info["env_id"])
        assert_same(jax.device_get(result), expected)


def test_misuse_on_the_host_is_an_error_that_changes_nothing():
    pool, two = clocks(2), np.zeros(2, int)
    with pytest.raises(RuntimeError, match="needs 2 pending, but 0"):
        pool.recv()
    with pytest.raises(RuntimeError, match="lane 0 takes no action until reset"):
        pool.send(two, [0, 1])
    pool.reset()
    for action, ids, error, message in [
        (two, [0, 5], ValueError, "holds 5, but the lanes are 0 to 4"),
        (two, [-1, 0], ValueError, "holds -1"),
        (two, [1, 1], ValueError, "holds 1 more than once"),
        (two, [0.0, 1.0], ValueError, "vector of 1 to 5 integers"),
        (two, [1, 2], RuntimeError, "lane 2 takes no action"),
        (two, None, RuntimeError, "lane 2 takes no action"),
        (two, [0], ValueError, r"action must have shape \(1,\)"),
        (two + 0.5, [0, 1], TypeError, "integer dtype"),
    ]:
        with pytest.raises(error, match=message):
            pool.send(action, ids)
    assert pool.recv()[4]["env_id"].tolist() == [2, 3]
    with pytest.raises(RuntimeError, match="needs 2 pending, but 1"):
        pool.recv()
    assert pool.step(two, [1, 0])[4]["env_id"].tolist() == [4, 1]


def test_misuse_inside_jit_shows_in_the_rows_and_raises_under_checkify():
    handle, recv, send, _ = clocks(2).xla()
    handle = recv(recv(handle)[0])[0]
    after, (_, reward, *_, info) = recv(send(handle, jnp.zeros(2, int), jnp.array([-1, 5])))
    assert (info["env_id"].tolist(), np.isnan(reward).tolist()) == ([4, -1], [False, True])
    assert_same(after.lanes, handle.lanes)
    assert "fewer than batch_size" in checkify.checkify(recv)(handle)[0].get()
    assert "no lane has" in checkify.checkify(send)(handle, jnp.zeros(1, int), jnp.array([5]))[0].get()
    with pytest.raises(TypeError, match="first argument is the handle"):
        recv((handle, info))


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="batch_size must be at least 0 and at most 5"):
        clocks(6)
    with pytest.raises(ValueError, match="env_type must be 'gymnasium' or 'dm'"):
        clocks(env_type="gym")
    with pytest.raises(ValueError, match="reset_mask must pick some of 5 lanes"):
        clocks().reset(options={"reset_mask": np.ones(4, bool)})
    with pytest.warns(UserWarning, match="ignores its seed"):
        clocks().reset(seed=1)


def test_gymnasiums_vector_wrappers_count_its_episodes():
    pool, ended = gymnasium.wrappers.vector.RecordEpisodeStatistics(clocks()), 0
    pool.reset()
    for _ in range(12):
        *_, terminated, truncated, info = pool.step(np.ones(5, int))
        if (done := terminated | truncated).any():
            assert info["episode"]["r"][done].tolist() == info["episode_return"][done].tolist()
            ended += done.sum()
    assert ended >= 10


def test_every_kind_of_space_is_padded_in_both_flavours():
    pool, dm_pool = (to_envpool(Menagerie(), 2, env_type=name) for name in ("gymnasium", "dm"))
    pool.reset(), dm_pool.reset()
    action = stacked([pool.action_space.sample() for _ in range(2)])
    handle, _, _, step = pool.xla()
    (obs, reward, *_), timestep = pool.step(action), dm_pool.step(action)
    assert_same(jax.device_get(step(handle, action)[1][:2]), (obs, reward))
    assert jax.tree.map(lambda leaf: leaf[0, ...], obs) in pool.observation_space
    assert_same(obs, {name: getattr(timestep.observation, name) for name in obs})
    spec = dm_pool.observation_spec()
    jax.tree.map(lambda spec, rows: spec.validate(rows[0]), spec, timestep.observation)


def test_it_draws_lanes_and_reports_declared_info_padded():
    pool = to_envpool(TalkingClock(), 2, env_type="dm")
    pool.reset()
    timestep = pool.step(np.zeros(1, int), [1])
    assert pool.render([1, 0])[:, 0, 0, 0].tolist() == [1, 0]
    assert timestep.observation.said["bytes"][0, 0] == ord("1")
    assert jax.tree.structure(pool.observation_spec()) == jax.tree.structure(timestep.observation)


def test_a_checked_environment_passes_resets_and_raises_at_a_bad_action():
    pool = to_envpool(wrappers.Checked(Clock()), 2)
    assert read(host_loop(pool, 12))[3].sum() >= 4
    pool.reset()
    with pytest.raises(ValueError, match="the action is outside"):
        pool.step(np.array([0, 3]))
    assert pool.reset()[1]["elapsed_step"].tolist() == [0, 0]


@pytest.mark.slow
def test_it_imports_no_envpool():
    script = (
        "import sys, jaxenv; jaxenv.interop.to_envpool('CartPole', 1); assert 'envpool' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)

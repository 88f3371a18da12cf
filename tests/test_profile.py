"""`profile` names the true cause. Each planted cost is hundreds of times the rest, so load cannot hide it."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from benchmarks import slow_environments as slow
from jaxenv import ops, wrappers
from jaxenv._util import _memory
from jaxenv.run import _trips
from tests.support import deep

pytestmark = pytest.mark.unoptimised

LANES = 256


class EvenLoop(slow.UnevenLoop):
    """As heavy, and its length is as unknown to the compiler, but it is the same in every lane."""

    def gust(self, bits, rounds):
        return super().gust(bits, jnp.maximum(rounds, self.work))


class CheapUnevenLoop(slow.UnevenLoop):
    def gust(self, bits, rounds):
        return slow.stirred(super().gust(bits, jnp.minimum(rounds, 3)), self.work)


def test_a_costly_reset_is_named_and_the_report_shows_the_fields():
    found = jaxenv.profile(slow.CostlyReset(), LANES, work=20_000)
    assert list(found.advice) == ["reset"]
    assert "`sparse_reset = True`" in found.advice["reset"]
    assert sum(found.shares.values()) == pytest.approx(1)
    assert (found.state_bytes, found.observation_bytes) == (3 * 4 + 4 + 2 * 4, 8)  # its own, a clock, totals
    assert (found.name, found.num_envs, found.loops) == ("CostlyReset", LANES, ())
    assert repr(found) == str(found)
    for figure in f"{found.speeds[0].steps_per_second:,.0f}", f"{found.shares['reset']:.0%}", "\nAdvice\n":
        assert figure in str(found)


@pytest.mark.slow
def test_a_costly_observation_is_named_in_a_wrapped_batch():
    found = jaxenv.profile(jaxenv.make_vec(wrappers.ClipReward(slow.CostlyObservation(), 0, 1), (2, 64)))
    assert list(found.advice) == ["observation"]
    assert "never_nan" in found.advice["observation"]
    assert [speed.num_envs for speed in found.speeds] == [128]


@pytest.mark.slow
def test_a_loop_that_waits_for_its_slowest_lane_is_named_with_its_line_and_trips():
    found = jaxenv.profile(slow.UnevenLoop(), 1024, work=1000)
    (loop,) = found.loops
    lines, first = inspect.getsourcelines(slow.UnevenLoop.gust)
    line = first + next(index for index, text in enumerate(lines) if "while_loop" in text)
    assert f"slow_environments.py:{line}:" in loop.place
    assert (loop.part, loop.most_trips) == ("dynamics", 1000)
    assert loop.mean_trips == pytest.approx(1000 / 128, rel=0.5)  # four deviations, in 8,192 draws
    assert found.advice.keys() - {"waits"} == {"loop"}
    assert loop.place.split()[0] in found.advice["loop"]


@pytest.mark.slow
@pytest.mark.parametrize(("env", "uneven_loops"), [(EvenLoop(), 0), (CheapUnevenLoop(work=20_000), 1)])
def test_heavy_dynamics_are_not_blamed_on_a_loop(env, uneven_loops):
    found = jaxenv.profile(env, LANES)
    assert max(found.shares, key=found.shares.get) == "dynamics"
    assert len(found.loops) == uneven_loops
    assert found.advice.keys() <= {"waits"}


@pytest.mark.slow
def test_a_reset_that_is_sparse_already_is_not_told_to_be():
    found = jaxenv.profile(slow.SparseReset(), LANES, max_episode_steps=1)
    assert "although it is sparse" in found.advice["reset"]


@pytest.mark.slow
def test_a_sparse_reset_is_seen_when_all_lanes_end_at_once_at_the_time_limit():
    class Endless(slow.SparseReset):
        def transition(self, key, state, action):
            state, outcome = super().transition(key, state, action)
            return state, outcome._replace(terminated=False)

    found = jaxenv.profile(Endless(work=200_000), 64, max_episode_steps=300)
    assert "although it is sparse" in found.advice["reset"]


@pytest.mark.parametrize("cured", [deep(cured) for cured in slow.CURES.values()])
def test_following_the_advice_changes_no_episode(cured):
    (original,) = (each for each, cure in slow.CURES.items() if cure is cured)
    before, after = (
        jaxenv.rollout(jaxenv.make_vec(kind(work=5), 64), None, jax.random.key(0), 200).trajectory
        for kind in (original, cured)
    )
    np.testing.assert_array_equal(before.obs, after.obs)


@pytest.mark.slow
@pytest.mark.parametrize("id", ["TicTacToe-v0", "mpe/SimpleSpeakerListener-v4", deep("TSP-v0")])
def test_masks_teams_and_dicts_are_profiled_and_a_built_in_task_gets_no_advice(id):
    found = jaxenv.profile(id.lower(), 8)
    obs = jaxenv.make(id).observation_space.zeros()
    assert (found.name, found.advice) == (id, {})
    assert found.observation_bytes == sum(leaf.nbytes for leaf in jax.tree.leaves(obs))
    assert "Advice" not in str(found)


@pytest.mark.slow
def test_by_default_no_batch_is_larger_than_memory_allows(monkeypatch):
    class Large(slow.Walk):
        def scenery(self, bits):
            return jnp.full(2**14, bits)

        def view(self, state):
            return state.scenery[state.goal]

    monkeypatch.setattr(_memory, "_capacity", lambda: 2**26)
    (speed,) = jaxenv.profile(Large()).speeds
    assert 1 < speed.num_envs <= 2**26 // 4 // (16 * 2**16)  # a quarter of it, for 8 samples and their stack
    with pytest.raises(MemoryError, match="1,024 lanes"):
        jaxenv.profile(Large(), 1024)


def countdown(count, is_shared=False):
    goes_on = ops.in_any_lane if is_shared else jnp.asarray
    return jax.lax.while_loop(
        lambda now: goes_on(now[0] > 0), lambda now: (now[0] - 1, now[1] + (now[0] > 0)), (count, 0)
    )[1]


def in_a_scan(count):
    total, each = jax.lax.scan(lambda sum, x: (sum + countdown(x * count), sum), 0, jnp.arange(1, 3))
    return total + each


@pytest.mark.newest_jax
@pytest.mark.parametrize(
    ("function", "runs", "trips", "slowest"),
    [
        (countdown, [1, 1, 1], [0, 1, 5], [5, 5, 5]),
        (jax.jit(jax.checkpoint(countdown)), [1, 1, 1], [0, 1, 5], [5, 5, 5]),
        (lambda count: countdown(count, is_shared=True), [1, 1, 1], [0, 1, 5], [5, 5, 5]),
        (in_a_scan, [2, 2, 2], [0, 3, 15], [15, 15, 15]),
        (lambda count: jax.lax.cond(count > 0, countdown, abs, count), [0, 1, 1], [0, 1, 5], [0, 5, 5]),
        (lambda count: jax.vmap(countdown)(jnp.array([count, 2])), [1, 1, 1], [2, 2, 5], [5, 5, 5]),
    ],
    ids=["plain", "calls", "in_any_lane", "scan", "cond", "vmap"],
)
def test_trips_are_counted_wherever_the_loop_is_and_the_results_stay(function, runs, trips, slowest):
    counts = jnp.array([0, 1, 5])
    (place,) = _trips.places(function, counts[0])
    counted = jax.vmap(lambda count: _trips.counted(function, {place: 99}, count), axis_name=_trips.LANES)
    results, tallies = jax.jit(counted)(counts)
    assert tallies[place].T.tolist() == [runs, trips, slowest]
    np.testing.assert_array_equal(results, jax.jit(jax.vmap(function))(counts))


def test_a_loop_in_one_of_jaxs_functions_is_placed_at_its_call():
    def draw(key):
        return jax.random.binomial(key, 9, 0.5)

    (place,) = _trips.places(draw, jax.random.key(0))
    assert place.startswith(f"{__file__}:{draw.__code__.co_firstlineno + 1}:")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (lambda: [slow.Walk], TypeError, r"Write Walk\(\)"),
        (lambda: ["CartPol"], ValueError, "Did you mean 'CartPole-v1'"),
        (lambda: ["CartPole-v1", 0], ValueError, "num_envs"),
        (lambda: ["CartPole-v1", []], ValueError, "at least one"),
        (lambda: ["CartPole-v1", [8, 2.5]], TypeError, "num_envs"),
        (lambda: [wrappers.Checked(slow.Walk())], TypeError, "without it"),
        (lambda: [wrappers.NormalizeReward(jaxenv.make_vec(slow.Walk(), 2))], TypeError, "spans episodes"),
        (lambda: [jaxenv.interop.from_gymnasium("CartPole-v1", 2)], TypeError, "runs on the host"),
    ],
)
def test_what_cannot_be_profiled_is_refused_with_the_reason(arguments, error, message):
    with pytest.raises(error, match=message):
        jaxenv.profile(*arguments())


def test_an_unknown_gpu_is_refused():
    with pytest.raises(ValueError, match="H100, A100"):
        jaxenv.profile("CartPole-v1", gpu="H1000")

"""Tasks as values: given lane by lane, held, replaced, stored and scored."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jax import P
from jax.sharding import AxisType, NamedSharding
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import Task, innermost_state, task_of
from jaxenv import wrappers as w
from tests.support import Clock, ClockState, assert_same, compilations, key, mesh_of

step = jax.jit(lambda env, *arguments: env.step(*arguments))
reset = jax.jit(lambda env, key: env.reset(key))
reset_to = jax.jit(lambda env, *arguments, **lanes: env.reset_to(*arguments, **lanes))


def draw_pay(key):
    return {"pay": jaxenv.random.uniform(key)}


def lane_of(tree, lane):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[lane], tree)


def clocks(horizons):
    horizons = np.int32(horizons)
    return ClockState(np.zeros_like(horizons), horizons, np.float32(np.stack([horizons / 8] * 2, -1)))


class TallyState(NamedTuple):
    inner: Any
    actions: jax.Array


class Tally(w.EpisodeWrapper):
    """A user's wrapper, which pays for the episode's actions so far."""

    def wrap_state(self, key, inner):
        return TallyState(inner, jnp.int32(0))

    def transition(self, key, state, action):
        inner, outcome = self.env.transition(key, state.inner, action)
        return TallyState(inner, state.actions + action), outcome._replace(
            reward=outcome.reward + state.actions
        )


LAYERS = {
    "stack": lambda env: w.FrameStack(env, 2),
    "repeat": lambda env: w.RepeatAction(env, 2),
    "time": w.TimeAwareObservation,
    "previous": w.PreviousActionObservation,
    "scale": lambda env: w.ScaleReward(env, 3),
    "tally": Tally,
}


def wrapped(env, names):
    return functools.reduce(lambda env, name: LAYERS[name](env), names, env)


@pytest.mark.slow
@settings(max_examples=5)
@given(
    stacks=st.tuples(*[st.lists(st.sampled_from(sorted(LAYERS)), max_size=2)] * 3),
    shape=st.sampled_from([(1,), (3,), (2, 2)]),
    held=st.sampled_from(["start", "params", "both", "per_lane"]),
    seed=st.integers(0, 99),
)
@example((["repeat"], ["tally"], ["stack"]), (2, 2), "both", 1)
@example((["time"], ["previous"], ["tally"]), (3,), "params", 2)
@example((["scale"], ["stack"], ["repeat"]), (3,), "per_lane", 3)
def test_a_held_task_is_a_python_loop_over_with_params_and_reset_to(stacks, shape, held, seed):
    rng, (inside, between, outside) = np.random.default_rng(seed), stacks
    env = wrapped(w.TimeLimit(Clock(), 4), inside)
    plain = wrapped(env, between + outside)
    env = wrapped(w.DomainRandomization(env, draw_pay) if held in ("params", "both") else env, between)
    env = wrapped(w.HoldTask(env, hold_start=held != "params"), outside)
    per_lane = {"pay": rng.random(shape)} if held == "per_lane" else None
    env = jaxenv.make_vec(env, shape, per_lane=per_lane)

    state, timestep = reset(env, key(seed))
    tasks = {lane: lane_of(task_of(state), lane) for lane in np.ndindex(shape)}

    def begin(lane):
        single = plain.with_params(**tasks[lane].params or {})
        start = lane_of(innermost_state(state), lane) if held == "params" else tasks[lane].start
        own, first = reset_to(single, key(), start)
        assert_allclose(timestep.obs[lane], first.obs, rtol=1e-6)
        return single, own

    singles, episodes = {lane: begin(lane) for lane in tasks}, np.zeros(shape)
    for index in range(26):
        if index == 13:
            mask = rng.random(shape) < 0.5
            mask.flat[0], others = True, task_of(reset(env, key(100))[0])
            others = others._replace(params=others.params and {"pay": np.float32(rng.random(shape))})
            state, timestep = reset_to(env, key(101), others, mask=mask, current=state)
            for lane in zip(*mask.nonzero(), strict=True):
                tasks[lane] = lane_of(others, lane)
                singles[lane] = begin(lane)
        action = rng.integers(3, size=shape)
        state, timestep = step(env, key(index), state, action)
        episodes += timestep.done
        for lane, (single, own) in singles.items():
            own, expected = step(single, key(), own, action[lane])
            for field in ("final_obs", "reward", "terminated", "truncated"):
                assert_allclose(getattr(timestep, field)[lane], getattr(expected, field), rtol=1e-6)
            singles[lane] = begin(lane) if expected.done else (single, own)
            assert_same(lane_of(task_of(state), lane), tasks[lane])
    assert episodes.min() >= 6


def held_clocks(lanes=4, **options):
    env = w.HoldTask(w.DomainRandomization(w.ScaleReward(Clock(), 1), draw_pay), hold_start=True)
    return jaxenv.make_vec(env, lanes, per_lane={"scale": np.arange(1.0, lanes + 1)}, **options)


@jax.jit
def replace_and_play(env, state):
    mask = jnp.arange(math.prod(env.batch_shape)) % 3 == 0
    state, _ = env.reset_to(key(1), Task({"pay": 7.0}), mask=mask, current=state)
    return jaxenv.rollout(env, None, key(2), 13, state=state)


def test_a_masked_lane_keeps_what_the_task_leaves_out_and_the_others_keep_everything():
    env = held_clocks()
    state = step(env, key(), reset(env, key())[0], np.zeros(4, int))[0]
    mask, before = np.array([True, False, True, False]), task_of(state)
    after, timestep = reset_to(env, key(1), Task({"pay": 7}), mask=mask, current=state)
    assert_same(lane_of(after, ~mask), lane_of(state, ~mask))
    assert_same(
        task_of(after), Task(before.params | {"pay": jnp.where(mask, 7, before.params["pay"])}, before.start)
    )
    assert not timestep.info["episode_length"][mask].any()


def test_without_a_mask_what_is_left_out_is_as_at_reset():
    env = held_clocks()
    drawn, given = task_of(reset(env, key(3))[0]), task_of(reset_to(env, key(3), clocks(2))[0])
    assert_same(given.params, drawn.params)
    assert given.start.horizon.tolist() == [2] * 4
    assert given.params["scale"].tolist() == [1, 2, 3, 4]


def test_holding_changes_no_first_draw_and_without_it_a_task_lasts_one_episode():
    randomized = w.DomainRandomization(Clock(), draw_pay)
    env, holding = (
        jaxenv.make_vec(each, 3) for each in (randomized, w.HoldTask(randomized, hold_start=True))
    )
    assert_same(reset(holding, key())[1], reset(env, key())[1])
    state, _ = reset_to(env, key(), Task({"pay": 7.0}, clocks(1)))
    state, timestep = step(env, key(), state, np.zeros(3, int))
    assert timestep.reward.tolist() == [7] * 3
    assert (task_of(state).params["pay"] < 1).all()


def test_tasks_and_the_states_that_hold_them_survive_saving(tmp_path):
    env = held_clocks()
    state = reset(env, key())[0]
    jaxenv.save(tmp_path / "a", saved := {"state": state, "tasks": task_of(state)})
    loaded = jaxenv.load(tmp_path / "a", like=jax.eval_shape(lambda: saved))
    assert_same(replace_and_play(env, loaded["state"]), replace_and_play(env, state))
    assert_same(reset_to(env, key(5), loaded["tasks"])[0], state)
    alike = jaxenv.load(tmp_path / "a")
    assert type(alike["tasks"]) is Task
    assert_same(task_of(alike["state"]), alike["tasks"])


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_one_device_and_eight_hold_the_same_tasks(kind):
    alone, spread = held_clocks(16), held_clocks(16, sharding=NamedSharding(mesh_of(8, kind), P("lanes")))
    expected, actual = (replace_and_play(env, reset(env, key())[0]) for env in (alone, spread))
    assert expected.trajectory.done.sum(0).min() >= 3
    jax.tree.map(functools.partial(assert_allclose, rtol=1e-6), actual, expected)
    assert len(task_of(actual.state).params["scale"].sharding.device_set) == 8


def test_inside_shard_map_each_device_gives_its_own_lanes_values():
    def rewards(pay, **options):
        env = jaxenv.make_vec(Clock(), len(pay), per_lane={"pay": pay}, **options)
        return jaxenv.rollout(env, None, key(), 9).trajectory.reward

    pay, local = jnp.arange(16.0), functools.partial(rewards, axis_name="lanes")
    spread = jax.shard_map(local, mesh=mesh_of(8), in_specs=P("lanes"), out_specs=P(None, "lanes"))
    assert_array_equal(jax.jit(spread)(pay), rewards(pay))


def test_new_values_for_the_lanes_compile_nothing_and_can_be_differentiated():
    env = jaxenv.make_vec(Clock(), 2, per_lane={"pay": [1, 2]})
    reset(env, key())
    other = env.with_params(per_lane={"pay": [3, 4]})
    with compilations() as compiled:
        state, _ = reset(other, key(0))
    assert not compiled
    assert task_of(state).params["pay"].tolist() == [3, 4]

    def paid(pay):
        env = jaxenv.make_vec(Clock(), 2, per_lane={"pay": pay})
        return env.step(key(), env.reset(key())[0], np.zeros(2, int))[1].reward @ np.float32([1, 5])

    assert jax.jit(jax.grad(paid))(jnp.ones(2)).tolist() == [1, 5]


class Counting(Clock):
    """Its tag counts the episodes."""

    def restart(self, key, state):
        return self.initial(key)._replace(tag=jnp.floor(state.tag) + 1)


@pytest.mark.parametrize(
    "build",
    [
        lambda: jaxenv.make_vec(Counting(), 2, per_lane={"pay": [1, 2]}),
        lambda: jaxenv.make_vec(w.HoldTask(w.DomainRandomization(Counting(), draw_pay)), 2),
    ],
)
def test_held_parameters_leave_an_authors_restart_in_charge(build):
    result = jaxenv.rollout(build(), None, key(), 13)
    assert_array_equal(innermost_state(result.state).tag[:, 0], result.trajectory.done.sum(0))


class CountState(NamedTuple):
    inner: Any
    steps: jax.Array


class CountSteps(w.StreamWrapper):
    """A user's, whose reset_to knows no mask."""

    def reset(self, key):
        inner, timestep = self.env.reset(key)
        return CountState(inner, jnp.int32(0)), timestep

    def step(self, key, state, action):
        inner, timestep = self.env.step(key, state.inner, action)
        return CountState(inner, state.steps + 1), timestep

    def reset_where(self, key, state, mask):
        inner, timestep = self.env.reset_where(key, state.inner, mask)
        return state._replace(inner=inner), timestep

    def reset_to(self, key, start):
        inner, timestep = self.env.reset_to(key, start)
        return CountState(inner, jnp.int32(0)), timestep


def test_a_mask_passes_through_stream_wrappers_which_keep_their_state():
    env = CountSteps(normalized := w.NormalizeReward(jaxenv.make_vec(Clock(), 2, per_lane={"pay": [1, 2]})))
    state = jaxenv.rollout(env, None, key(), 3).state
    after, _ = reset_to(env, key(), clocks(5), mask=np.array([False, True]), current=state)
    assert after.steps == 3
    assert innermost_state(after).horizon[1] == 5
    assert_same((after.inner.statistics, task_of(after)), (state.inner.statistics, task_of(state)))
    assert normalized.frozen(state.inner).env == w.TimeLimit(Clock(), 4)


def test_one_environment_takes_a_mask_too():
    env = w.HoldTask(Clock())
    state, _ = env.reset(key())
    assert_same(env.reset_to(key(), clocks(5), mask=False, current=state)[0], state)
    assert task_of(env.reset_to(key(), clocks(5), mask=True, current=state)[0]).start.horizon == 5


def test_only_the_lanes_that_start_must_have_a_possible_task():
    env = jaxenv.make_vec("bsuite/DeepSea-v0", 2, size=2, per_lane={"mapping_seed": [0, 1]})
    state = reset(env, key())[0]
    bad_start = innermost_state(state)._replace(row=np.int32([0, 9]))
    bad_map = Task({"action_map": np.int32([0, 9])[:, None, None] * np.ones((2, 2), int)})
    for bad, message in (
        (bad_start, "in lane 1: state.row"),
        (bad_map, r"\['action_map'\] must be at most 1"),
    ):
        env.reset_to(key(), bad, mask=[True, False], current=state)
        with pytest.raises(ValueError, match=message):
            env.reset_to(key(), bad, mask=[False, True], current=state)


def test_a_traced_value_beyond_its_limits_is_a_fault():
    def faults(mass):
        env = jaxenv.make_vec("Pendulum-v1", 2, per_lane={"m": mass})
        return env.step(key(), env.reset(key())[0], np.zeros((2, 1)))[1].info["step_fault"]

    assert jax.jit(faults)(jnp.array([1.0, -1.0])).tolist() == [0, jaxenv.faults.Fault.PARAMETER]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params"), [("SimpleBandit", {}), ("DeepSea", {"size": 4}), ("DiscountingChain", {})]
)
def test_each_lane_has_the_mapping_of_its_own_seed(name, params):
    id, seeds = f"bsuite/{name}-v0", [3, 0, 3, 7]
    env = jaxenv.make_vec(id, 4, per_lane={"mapping_seed": seeds}, **params)
    result = jaxenv.rollout(env, None, key(), 600)
    for lane, seed in [(1, 0), (3, 7)]:
        alike = jaxenv.make_vec(id, 4, mapping_seed=seed, **params)
        expected = jaxenv.rollout(alike, None, key(), 600)
        assert_same(
            *(jax.tree.map(lambda x, i=lane: x[:, i], each.trajectory) for each in (result, expected))
        )
    if name != "DeepSea":  # whose picture does not show the mapping
        assert_array_equal(jax.jit(env.render)(result.state)[3], jax.jit(alike.render)(expected.state)[3])
    assert (result.trajectory.reward[:, 1] != expected.trajectory.reward[:, 1]).any()


def always(action):
    return lambda key, obs: jnp.full(len(obs), action)


def test_evaluate_reports_task_by_task():
    tasks = Task({"pay": [1, 2, 10]}, clocks([1, 3, 6]))
    scores = jaxenv.evaluate(Clock(), always(1), key(), 2, starts=tasks)
    assert scores.lengths.tolist() == [[1, 1], [3, 3], [4, 4]]
    assert scores.returns.tolist() == [[1 + 1] * 2, [2 * 6 + 3] * 2, [10 * 10 + 4] * 2]
    assert scores.info["time_left"].tolist() == [[0, 0], [0, 0], [2, 2]]
    assert scores.faults.shape == (3, 2)
    listed = [Task({"pay": pay}, clocks(horizon)) for pay, horizon in ((1, 1), (2, 3), (10, 6))]
    drawing = w.DomainRandomization(Clock(), draw_pay)
    assert_same(jaxenv.evaluate(drawing, always(1), key(), 2, starts=listed).returns, scores.returns)


def test_evaluate_draws_what_a_task_leaves_out_and_gives_each_start_the_carry():
    def policy(key, obs, carry):
        return carry, carry

    score = functools.partial(jaxenv.evaluate, Clock(), policy, key(), 3, carry=jnp.arange(3))
    assert score(starts=clocks([1, 1])).returns.tolist() == [[0.5, 1.5, 2.5]] * 2
    scores = jax.jit(lambda pay: score(starts=Task({"pay": pay})))(jnp.zeros(8))
    assert len(np.unique(scores.lengths)) > 1
    assert_array_equal(scores.returns, scores.lengths * np.arange(3))


def per_lane(id="Pendulum-v1", **values):
    return jaxenv.make_vec(id, 2, per_lane=values)


def given_to(env, task, **lanes):
    return lambda: jax.eval_shape(lambda: env.reset_to(key(), task, **lanes))


def scored(starts):
    return lambda: jaxenv.evaluate(Clock(), None, key(), 2, starts=starts)


DRAWING = w.DomainRandomization(Clock(), draw_pay)
TWO = jaxenv.make_vec(w.HoldTask(DRAWING), 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: per_lane(gravity=[1, 2]), TypeError, "Pendulum has no parameter 'gravity'"),
        (
            lambda: per_lane(g=[1, 2, 3]),
            ValueError,
            r"per_lane\['g'\] must start with the batch shape \(2,\)",
        ),
        (lambda: per_lane(g=1.0), ValueError, "must start with the batch shape"),
        (lambda: per_lane(g=np.ones((2, 3))), ValueError, r"\['g'\] must have shape \(2,\), a number"),
        (lambda: per_lane(g=["a", "b"]), TypeError, r"per_lane\['g'\] must be numbers"),
        (lambda: per_lane(g=[1, np.nan]), ValueError, r"per_lane\['g'\] must be a finite number"),
        (lambda: per_lane(m=[1, -1]), ValueError, r"per_lane\['m'\] must be above 0, got -1"),
        (lambda: per_lane("MountainCar-v0", start_low=[-0.6, 0]), ValueError, "must not exceed start_high"),
        (
            lambda: per_lane("MountainCar-v0", start_low=[-0.6, -0.5]).reset_to(
                key(), Task({"start_low": 0})
            ),
            ValueError,
            "must not exceed start_high",
        ),
        (lambda: per_lane(max_episode_steps=[1, 2]), TypeError, "max_episode_steps, which is static"),
        (lambda: per_lane(g=[1, 2]).with_params(g=3), ValueError, "each lane has its own g"),
        (lambda: per_lane(g=[1, 2]).with_params(per_lane={"m": [1, 2]}), ValueError, "must name g here"),
        (lambda: per_lane("bsuite/SimpleBandit", rewards=np.ones((2, 3))), ValueError, r"shape \(11,\)"),
        (lambda: per_lane("bsuite/DeepSea", action_map=np.ones((2, 10, 10))), TypeError, "must be ints"),
        (
            lambda: jax.jit(lambda x: per_lane("bsuite/DeepSea", mapping_seed=x))(np.arange(2)),
            TypeError,
            "give",
        ),
        (lambda: jaxenv.make_vec(Clock(), 2, per_lane=[1, 2]), TypeError, "per_lane must be a dict"),
        (lambda: jaxenv.make_vec(Clock(), 2, pay=1, per_lane={"pay": [1, 2]}), ValueError, "pay both"),
        (lambda: jaxenv.make_vec(DRAWING, 2, per_lane={"pay": [1, 2]}), ValueError, "draws pay"),
        (
            lambda: jaxenv.make_vec(jax.vmap(Clock)(jnp.ones(2)), 2),
            TypeError,
            "Clock.pay has an axis.*per_lane",
        ),
        (given_to(TWO, Task()), ValueError, "an empty Task"),
        (given_to(TWO, {"pay": 1}), TypeError, r"Parameters go in jaxenv.Task\(params\)"),
        (given_to(TWO, Task(clocks(1))), TypeError, "task.params must be a dict"),
        (given_to(TWO, Task({"pay": np.ones(3)})), ValueError, r"\['pay'\] must have shape \(2,\) or \(\)"),
        (given_to(TWO, Task({"pay": (1, 2)})), TypeError, r"\['pay'\] must be like"),
        (given_to(TWO, Task({"longest": 3})), TypeError, "Clock.longest, which is static"),
        (given_to(TWO, Task(start=clocks(1))), ValueError, "hold_start=True"),
        (given_to(Clock(), Task({"pay": 1})), ValueError, r"\['pay'\] is shared by all lanes"),
        (given_to(Clock(), Task(start=(1, 2))), TypeError, "takes the innermost state, a ClockState"),
        (given_to(TWO, clocks(1), mask=[True, False]), TypeError, "mask= and current= together"),
        (
            given_to(TWO, clocks(1), mask=[1, 0], current=()),
            TypeError,
            r"reset_to\(key, state\): mask must be",
        ),
        (given_to(TWO, clocks(1), mask=[True] * 2, current=clocks([1, 1])), TypeError, "reset_to's current="),
        (lambda: task_of(clocks(1)), ValueError, "found no task"),
        (scored(clocks(1)), ValueError, r"along a leading axis. For one, pass starts=\[task\]"),
        (lambda: w.HoldTask(w.Trials(DRAWING, 2), hold_start=True), ValueError, "Trials hold_start=True"),
        (lambda: w.HoldTask(w.Trials(Clock(), 2, hold_start=False)), ValueError, "only the first episode"),
        (lambda: jaxenv.make("Pendulum-v1", per_lane={}), TypeError, "call jaxenv.make_vec"),
        (
            lambda: per_lane("TSP-v0", coordinates=[np.eye(2), np.ones((3, 2))]),
            ValueError,
            "one shape in all",
        ),
        (given_to(TWO, [clocks(1)] * 2), TypeError, "one whose arrays have a leading axis"),
        (scored([">G"]), TypeError, "not text"),
        (scored([]), ValueError, "one or more tasks"),
        (scored(Task({"pay": [1, 2, 3]}, clocks([1, 2]))), ValueError, r"\['pay'\] must start with"),
        (scored(np.ones(3)), TypeError, r"evaluate\(starts=\) takes the innermost state"),
    ],
)
def test_a_task_of_the_wrong_shape_or_kind_is_refused_by_name(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.slow
def test_batches_that_hold_tasks_conform():
    jaxenv.check_env(held_clocks(2), num_steps=16)

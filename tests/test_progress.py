"""The progress bar, as it appears on stderr."""

import io
import re
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

import jaxenv
from jaxenv import ProgressBar
from jaxenv.run import progress
from tests.support import assert_same, compilations, key


@pytest.fixture
def bars(capsys, monkeypatch):
    """Gives the last state of each bar that has been closed since the last call, as 'count numbers'."""
    monkeypatch.delenv("COLUMNS", raising=False)  # readline may set it for workers, and tqdm cuts lines to it

    def read():
        jax.effects_barrier()
        lines = capsys.readouterr().err.split("\n")[:-1]
        found = [re.search(r"(\d+/\d+) \[[^,]*,[^,\]]*,?(.*)\]", line.split("\r")[-1]) for line in lines]
        return [match[1] + match[2] for match in found]

    return read


@pytest.fixture
def reports(monkeypatch):
    """The steps that reach the host."""
    steps, show = [], progress._Display.show

    def spy(self, names, step, *values):
        steps.append(int(step))
        show(self, names, step, *values)

    monkeypatch.setattr(progress._Display, "show", spy)
    return steps


def count_up(start, total=250, wrap=lambda body: body):
    bar = ProgressBar(total)

    def body(value, step):
        value = value + 1
        bar.update(step, value=value.mean())
        return value, None

    return jax.lax.scan(wrap(body), start, jnp.arange(total))[0]


def count_to(limit, bar):
    def body(step):
        bar.update(step)
        return step + 1

    return jax.lax.while_loop(lambda step: step < limit, body, limit * 0)


@pytest.mark.parametrize("total", [1, 2, 7, 100, 101, 12_345])
def test_the_bar_reaches_its_total_in_about_a_hundred_reports(bars, reports, total):
    count_up(jnp.float32(0), total)
    assert bars() == [f"{total}/{total} value={total:,}"]
    assert min(total, 50) <= len(reports) <= 101


def test_tracing_shows_nothing_and_each_run_shows_a_fresh_bar(bars, capsys):
    run = jax.jit(count_up).lower(0.0).compile()
    assert capsys.readouterr().err == ""
    with compilations() as seen:
        run(0.0), run(1.0)
    assert (bars(), seen) == (["250/250 value=250", "250/250 value=251"], [])


def test_a_python_loop_inside_jit_shows_when_it_runs(bars):
    bar = ProgressBar(3)
    run = jax.jit(lambda: [bar.update(step) for step in range(3)]).lower().compile()
    assert bars() == []
    run()
    assert bars() == ["3/3"]
    bar.close()  # jax 0.7.2 runs the last report first, and the others open a second bar


def test_one_bar_spans_several_calls_of_a_fori_loop(bars):
    bar = ProgressBar(300)
    run = jax.jit(lambda start: jax.lax.fori_loop(start, start + 100, lambda step, _: bar.update(step), None))
    for start in (0, 100, 200):
        run(start)
    assert bars() == ["300/300"]


def test_a_loop_that_ends_early_is_closed_by_the_next_run_or_by_close(bars):
    with ProgressBar(10) as bar:
        run = jax.jit(lambda limit: count_to(limit, bar))
        run(4), run(20), run(6)
    assert bars() == ["4/10", "10/10", "6/10"]


def test_vmap_shows_one_bar_with_the_mean_of_the_numbers(bars, reports):
    jax.vmap(jax.vmap(jax.jit(count_up)), axis_name="seeds")(jnp.array([[0, 2, jnp.nan], [4, 6, jnp.nan]]))
    assert bars() == ["250/250 value=253"]
    assert len(reports) <= 101


def test_a_batched_step_follows_the_furthest_lane_and_reports_as_rarely(bars, reports):
    jax.vmap(lambda limit: count_to(limit, ProgressBar(1000)))(jnp.array([10, 1000, 500]))
    assert bars() == ["1000/1000"]
    assert len(reports) <= 101


def test_pmap_shows_one_bar_with_the_first_devices_numbers(bars, reports):
    jax.pmap(count_up)(jnp.arange(8.0))
    assert bars() == ["250/250 value=250"]
    assert len(reports) <= 101


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
def test_shard_map_and_a_sharded_jit_show_one_bar_each(bars, reports, axis_type):
    mesh = Mesh(np.array(jax.devices()).reshape(2, 4), ("a", "b"), axis_types=(axis_type,) * 2)
    spec = PartitionSpec(("a", "b"))
    start = jax.device_put(jnp.arange(8.0), NamedSharding(mesh, spec))
    jax.jit(jax.shard_map(count_up, mesh=mesh, in_specs=spec, out_specs=spec))(start)
    assert bars() == ["250/250 value=250"]
    jax.jit(count_up)(start)
    assert bars() == ["250/250 value=253.5"]
    assert len(reports) <= 202


@pytest.mark.parametrize("wrap", [lambda body: body, jax.checkpoint])
def test_a_gradient_shows_one_bar_on_each_run(bars, wrap):
    run = jax.jit(jax.vmap(jax.grad(lambda start: count_up(start, wrap=wrap) ** 2)))
    assert [run(jnp.zeros(2)).tolist() for _ in range(2)] == [[500, 500]] * 2
    assert bars() == ["250/250 value=250"] * 2


def test_checkify_finds_no_fault_in_the_bar(bars):
    error, value = jax.jit(checkify.checkify(count_up, checkify.all_checks))(0.0)
    assert (error.get(), value, bars()) == (None, 250, ["250/250 value=250"])


def test_checkify_finds_no_fault_in_the_mean_of_unknown_numbers(bars):
    run = jax.vmap(lambda known: ProgressBar(1).update(0, score=jnp.where(known, 1.0, jnp.nan)))
    error, _ = jax.jit(checkify.checkify(run, checkify.all_checks))(jnp.zeros(2, bool))
    assert (error.get(), bars()) == (None, ["1/1"])


def test_results_are_the_same_bit_for_bit(bars):
    env = jaxenv.make_vec("CartPole-v1", 16)

    def run(report):
        def body(state, step):
            step_key = jax.random.fold_in(key(), step)
            state, timestep = env.step(step_key, state, env.action_space.sample(step_key))
            report(step, angle=timestep.obs[:, 2].mean())
            return state, timestep

        return jax.jit(lambda: jax.lax.scan(body, env.reset(key())[0], jnp.arange(200)))()

    assert_same(run(ProgressBar(200).update), run(lambda step, angle: None))
    assert len(bars()) == 1


def test_a_python_loop_compiles_nothing_and_a_nan_keeps_the_last_number(bars):
    with compilations() as seen:
        bar = ProgressBar(5 * 10**9)
        bar.update(0, score=0.123456, count=12345, never=float("nan"))
        bar.update(np.int64(5 * 10**9 - 1), score=np.float32("nan"))
    assert (bars(), seen) == (["5000000000/5000000000 score=0.1235, count=12,345"], [])


def test_the_rate_of_a_resumed_loop_leaves_out_the_skipped_steps(capsys):
    with ProgressBar(10**9, "resumed") as bar:
        bar.update(10**8)
    last = capsys.readouterr().err.split("\r")[-1]
    assert re.fullmatch(r"resumed: .* 100000001/1000000000 \[.*\?step/s\]\s*\n", last)


@pytest.mark.parametrize(("is_terminal", "draws"), [(True, 51), (False, 2)])
def test_a_log_gets_fewer_draws_than_a_terminal(monkeypatch, is_terminal, draws):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr(sys, "stderr", Stream())
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_DRAWS", 0)
    bar = ProgressBar(50)
    for step in range(50):
        bar.update(step)
    assert sys.stderr.getvalue().count("\r") == draws


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ProgressBar(-1), ValueError, "total must be at least 0"),
        (lambda: ProgressBar(1e3), TypeError, "total must be an int"),
        (lambda: jax.jit(ProgressBar)(3), TypeError, "total must be an int known before tracing"),
        (lambda: ProgressBar(3, 4), TypeError, "description must be a string"),
        (lambda: ProgressBar(3).update(1.0), TypeError, "step must be an int"),
        (lambda: ProgressBar(3).update(None), TypeError, "step must be an int"),
        (lambda: ProgressBar(3).update(key()), TypeError, "step must be an int"),
        (
            lambda: ProgressBar(3).update(0, score=jnp.ones(2)),
            TypeError,
            "score must be a single real number",
        ),
        (lambda: ProgressBar(3).update(0, score="high"), TypeError, "score must be a single real number"),
        (lambda: jax.jit(ProgressBar(2**31).update)(0), ValueError, "total of a compiled loop"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()

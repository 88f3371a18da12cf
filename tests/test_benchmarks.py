"""The benchmarks run. Nothing here is judged by its time."""

import re
import subprocess
import sys

import jax
import numpy as np
import pytest

from benchmarks import accelerator
from benchmarks.agreement import errors_by_lane
from benchmarks.learners import matrix_operations
from tests.support import FAMILY_OF, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.unoptimised]


def printed_rows(benchmark, *options):
    command = [sys.executable, "-m", f"benchmarks.{benchmark}", *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if re.search(r"-v\d \|", line)]


def test_the_classic_control_benchmark_prints_a_row_for_each_peer_and_size():
    options = ["--tasks", "CartPole-v1", "FrozenLake-v1", "--lanes", "8", "--total-steps", "256"]
    rows = printed_rows("classic_control", *options)
    assert [len(row) for row in rows] == [7, 7, 5, 7, 7]
    assert all(float(cell) >= 0 for row in rows for cell in row[1:])


@pytest.mark.deep
def test_the_learners_benchmark_races_each_beside_rejax():
    rows = printed_rows("learners", "--share-of-steps", "0.11")
    assert {row[0][:3] for row in rows} == {"PPO", "PQN", "DQN", "SAC"}
    for own, theirs, ratio in (map(float, row[2:5]) for row in rows):
        assert ratio == pytest.approx(theirs / own, rel=0.02)


def test_the_benchmark_of_envpools_ports_prints_its_ratios():
    ((task, own, theirs, ratio),) = printed_rows(
        "ports", "--families", "Snake", "--lanes", "4", "--steps", "8"
    )
    assert task == "Snake-v1"
    assert float(ratio) == pytest.approx(float(theirs) / float(own), rel=0.02, abs=0.06)


@pytest.mark.deep
def test_the_benchmark_of_level_replay_scores_both_methods():
    command = [sys.executable, "-m", "benchmarks.level_replay", "--steps", "200000", "--seeds", "2"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    rows = [line.split("|")[1:-1] for line in printed.splitlines() if re.search(r"\| 2 +\|", line)]
    assert [row[0].strip() for row in rows] == ["Domain randomisation", "Level replay"]
    assert all(0.2 < float(row[3].split()[0]) <= 1 for row in rows)


def test_matrix_operations_are_counted_through_loops():
    def powers(x):
        return jax.lax.scan(lambda y, _: (y @ x, None), np.ones((2, 3), np.float32), length=5)[0]

    assert matrix_operations(jax.make_jaxpr(powers)(np.eye(3, dtype=np.float32)).jaxpr) == 5 * 2 * (2 * 3 * 3)


@pytest.mark.deep
def test_both_stacks_reach_cartpoles_score():
    ((_, _, _, own, _, _, theirs, _),) = printed_rows(
        "time_to_score", "--tasks", "CartPole-v1", "--seeds", "1"
    )
    assert np.isfinite([float(own), float(theirs)]).all()


@pytest.mark.deep
def test_the_learning_benchmark_prints_a_row_for_each_learner():
    options = ["--tasks", "FrozenLake-v1", "--seeds", "1", "--episodes", "100"]
    rows = printed_rows("learning", *options)
    assert [(row[1], float(row[3]) > 0.5 > float(row[6])) for row in rows] == [("PPO", True), ("PQN", True)]


@pytest.mark.deep
def test_the_craftax_benchmark_compares_with_the_faster_peer():
    options = "--tasks Craftax-Classic-Symbolic-v1 --lanes 16 --share-of-steps 0.2"
    ((_, own, _, *peers, ratio, _, _, _),) = printed_rows("craftax", *options.split())
    fastest = min(float(peer) for peer in peers if peer != "none")
    assert float(ratio) == pytest.approx(fastest / float(own), rel=0.02, abs=0.06)


@pytest.mark.deep
def test_the_multi_agent_benchmark_compares_with_the_faster_peer():
    options = "--tasks Hanabi-v0 Foraging-8x8-2p-2f-coop-v3 --lanes 16 --share-of-steps 0.1"
    rows = printed_rows("multi_agent", *options.split())
    assert [row[2] for row in rows] == ["jaxmarl", "jumanji"]
    for _, own, _, *peers, ratio, _ in rows:
        fastest = min(float(peer) for peer in peers if peer != "none")
        assert float(ratio) == pytest.approx(fastest / float(own), rel=0.02, abs=0.06)


def test_the_suites_benchmark_compares_with_the_faster_peer():
    tasks = "MinAtar/Breakout-v1", "Taxi-v4"
    arcade, alone = printed_rows("suites", "--tasks", *tasks, "--lanes", "8", "--total-steps", "256")
    own, gymnax, pgx, ratio, _ = map(float, arcade[1:])
    assert ratio == pytest.approx(own / max(gymnax, pgx), rel=0.02, abs=0.06)
    assert (alone[0], *alone[2:4]) == ("Taxi-v4", "none", "")


def test_the_tables_benchmark_measures_what_it_computes():
    rows = printed_rows("tables", "--tasks", "FrozenLake-v1", "--episodes", "2000")
    figures = [map(float, row[3:]) for row in rows]
    assert [abs(computed - measured) <= 4 * error + 1e-3 for computed, measured, error in figures] == [
        True
    ] * 2


@pytest.mark.deep
def test_the_pass_ordering_benchmark_ranks_random_orders_below_the_pipeline():
    options = [
        "--views",
        "counts",
        "--seeds",
        "1",
        "--programs",
        "200",
        "--tries",
        "20",
        "--total-steps",
        "30000",
    ]
    at_random, shuffled, pipeline, _, learned = (
        float(row[5]) for row in printed_rows("pass_ordering", *options)
    )
    assert max(at_random, shuffled) < pipeline == 1
    assert learned > at_random


def test_the_capacity_benchmark_compares_ten_times_the_capacity():
    rows = printed_rows("capacity", "--tasks", "TSP-v0", "--lanes", "8", "--steps", "4")
    small, large, ratio = map(float, rows[0][6:])
    assert 1 < ratio == pytest.approx(large / small, rel=0.02)


def test_the_host_side_benchmark_compares_each_source_with_its_own_loop():
    rows = printed_rows("host_side", "--tasks", "CartPole-v1", "--total-steps", "2048")
    assert [row[0] for row in rows] == ["EnvPool", "Gymnasium"]
    for own, theirs, ratio in (map(float, row[4:]) for row in rows):
        assert ratio == pytest.approx(own / theirs, rel=0.02, abs=0.01)


def test_the_accelerator_benchmark_checks_races_and_trains_on_a_cpu_too():
    options = "--tasks CartPole-v1 TSP-v0 --lanes 8 --checked-steps 4 --seeds 2 --total-steps 5000"
    *checks, ppo, cartpole, tsp = printed_rows("accelerator", *options.split())
    assert [row[1:3] for row in checks] == [["160", "0"]] * 2
    assert (cartpole[3], tsp[3], ppo[1]) == ("gymnax", "jumanji", "2")
    assert float(tsp[5]) == pytest.approx(float(tsp[2]) / float(tsp[4]), rel=0.02, abs=0.06)


def test_the_accelerator_benchmark_has_a_task_of_each_family():
    assert {FAMILY_OF[id] for id in accelerator.TASKS} == set(FAMILY_OF.values())


@pytest.mark.deep
def test_the_accelerator_benchmark_traces_every_task_with_its_peer():
    script = """from benchmarks.accelerator import *
for id in TASKS:
    print(*[name for name, each in entrants(id, 8).items() if lowered(id, each, 8).advance.as_text()])"""
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).splitlines()
    raced = [line for line in lines if line.startswith("jaxenv")]
    assert raced == [f"jaxenv {task.peer or ''}".strip() for task in accelerator.TASKS.values()]


def test_the_accelerator_benchmark_says_what_it_had_no_time_for(capsys):
    accelerator.time_steps(["LunarLander-v3"], [8, 16], deadline=0)
    assert "no time for 2 more rows" in capsys.readouterr().out


@pytest.mark.deep
def test_the_accelerator_benchmark_runs_every_task_on_a_cpu():
    rows = printed_rows("accelerator", "--lanes", "8", "--checked-steps", "2", "--minutes", "60")
    assert [row[0] for row in rows] == [*accelerator.TASKS, "CartPole-v1", "CartPole-v1", *accelerator.TASKS]


def test_the_accelerators_check_tells_rounding_from_a_difference():
    expected = np.float32([1, 1, 1, 1]), np.int32([[0, 1]] * 4)
    found = np.float32([1, 1.0002, np.nan, 1]), np.int32([[0, 1]] * 3 + [[0, 2]])
    assert errors_by_lane(expected, found) == pytest.approx([0, 1e-4, np.inf, np.inf], rel=1e-3)

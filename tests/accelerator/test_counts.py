"""The counts of programs whose kernels and waits can be worked out by hand."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import jaxenv
from jaxenv.cli._determinism import FLAGS
from jaxenv.run import _gpu
from jaxenv.run._launches import Launches
from tests.support import ROOT, Clock

X = jax.ShapeDtypeStruct((4096,), jnp.float32)


def count(function, gpu="H100"):
    return _gpu.compiled(function, X, gpu=gpu).in_all()


def until_small(x):
    return lax.while_loop(lambda x: x[0] > 1, jnp.sin, x)


@pytest.mark.parametrize("gpu", [*_gpu.GPUS, "h100"])
def test_arithmetic_on_each_lane_is_one_kernel(gpu):
    assert count(lambda x: jnp.sin(x) * 2 + 1, gpu) == Launches(kernels=1)


def test_a_loop_of_known_length_counts_each_trip_and_never_waits():
    short, long = (count(lambda x, n=n: lax.fori_loop(0, n, lambda _, x: jnp.sin(x), x)) for n in (100, 200))
    assert (long.kernels - short.kernels, long.waits) == (100 * 2, 0)  # the sine and the counter


@pytest.mark.parametrize(
    ("function", "waits"),
    [
        (until_small, 1),
        (lambda x: lax.fori_loop(0, 100, lambda _, x: until_small(x * 3), x), 100),
        (lambda x: lax.cond(x[0] > 0, jnp.sort, until_small, x), 2),
        (lambda x: lax.switch(x.argmax(), [jnp.sort, jnp.cumsum, until_small], x), 2),
        (lambda x: lax.platform_dependent(x, cpu=until_small, default=jnp.sin), 0),
        (lambda x: lax.platform_dependent(x, cpu=jnp.sin, default=until_small), 1),
    ],
)
def test_the_host_waits_for_branches_and_loops_of_unknown_length(function, waits):
    assert count(function).waits == waits


def test_a_step_is_counted_apart_from_what_goes_round_it():
    def step(x, _):
        return lax.fori_loop(0, 100, lambda _, x: jnp.sin(x), x)

    assert 200 < _gpu.scan_launches(step, X, X).kernels < 210


@pytest.mark.parametrize(("wish", "waits"), [(False, 0), ("cpu", 0), (True, 1), ("rare", 1)])
def test_a_sparse_reset_adds_one_wait_which_is_told_apart(wish, waits):
    class Sparse(Clock):
        sparse_reset = wish

    assert _gpu.step_launches(Sparse(), 4096)[1:] == (0, waits, 0)


def test_the_flags_of_training_do_not_make_a_sparse_reset_write_one_lane_at_a_time():
    script = """from tests.test_sparse_reset import SparseClock
from jaxenv.run._gpu import step_launches
print(step_launches(SparseClock(), 4096).kernels)"""
    variables = os.environ | {"XLA_FLAGS": " ".join(FLAGS)}
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=variables)) < 50


def test_an_opponent_waits_once_for_its_replies_and_once_for_its_opening():
    env = jaxenv.wrappers.AgainstOpponent(jaxenv.make("TicTacToe-v0"))
    assert _gpu.step_launches(env, 4096)[1:] == (0, 0, 2)


def test_an_unknown_gpu_is_refused():
    with pytest.raises(ValueError, match="gpu must be one of H100, A100, L4, T4, got 'H900'"):
        count(jnp.sin, "H900")

"""Two real processes, joined by `jax.distributed`, give the episodes of one device."""

import socket
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.experimental import multihost_utils

import jaxenv
from jaxenv.wrappers import NormalizeObservation

# The tests' own `support` would start a backend before the processes have met.
LANES, STEPS = 16, 100


def episodes(**placement):
    env = jaxenv.make_vec("CartPole-v1", placement.pop("num_envs", LANES), **placement)
    result = jaxenv.rollout(env, None, jax.random.key(0), STEPS)
    return result.trajectory, result.state


def statistics(**placement):
    env = NormalizeObservation(jaxenv.make_vec("CartPole-v1", LANES, **placement))
    return jaxenv.rollout(env, None, jax.random.key(0), STEPS, keep=()).state.statistics


def weights(**placement):
    agent = jaxenv.agents.PPO.tuned("CartPole-v1", num_envs=LANES, num_steps=8, total_steps=512, **placement)
    return agent.train(jax.random.key(0))[0].params


def work(address, process, path):
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(
        address, 2, int(process), cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    mesh = jax.sharding.Mesh(jax.devices(), "lanes")
    sharding = jax.NamedSharding(mesh, jax.P("lanes"))
    by_hand = jax.shard_map(
        lambda: episodes(num_envs=LANES // 4, axis_name="lanes"),
        mesh=mesh,
        in_specs=(),
        out_specs=(jax.P(None, "lanes"), jax.P("lanes")),
    )
    results = {name: run(sharding=sharding) for name, run in RUNS.items()} | {"by hand": jax.jit(by_hand)()}
    obs = results["episodes"][0].obs
    assert (len(obs.sharding.device_set), len(obs.addressable_shards)) == (4, 2)

    jaxenv.save(path, results)
    loaded = jaxenv.load(path, like=results)
    assert loaded["episodes"][0].obs.sharding.is_equivalent_to(obs.sharding, obs.ndim)
    jax.tree.map(
        np.testing.assert_array_equal, *multihost_utils.process_allgather((loaded, results), tiled=True)
    )


RUNS = {"episodes": episodes, "statistics": statistics, "weights": weights}


@pytest.mark.slow
def test_two_processes_roll_out_normalise_train_and_save_as_one_device_does(tmp_path, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")  # each process compiles for itself
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    path = tmp_path / "results.npz"
    workers = [subprocess.Popen([sys.executable, __file__, address, str(index), path]) for index in range(2)]
    try:
        expected = {name: run() for name, run in RUNS.items()}
        assert [worker.wait(timeout=600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()

    results = jaxenv.load(path, like=expected | {"by hand": expected["episodes"]})
    assert expected["episodes"][0].done.sum(0).min() >= 2
    for name in ("episodes", "by hand"):
        jax.tree.map(np.testing.assert_array_equal, results[name], expected["episodes"])
    for name in ("statistics", "weights"):  # sums over devices are taken in another order
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-5), results[name], expected[name])


if __name__ == "__main__":
    work(*sys.argv[1:])

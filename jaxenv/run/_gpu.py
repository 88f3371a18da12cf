"""XLA's compiler for a GPU, which needs the CUDA plugin but no GPU."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
from jax import Array
from jax.experimental import topologies

from jaxenv.core.env import Env
from jaxenv.registry import make_vec
from jaxenv.run._launches import Launches, Program

_CACHED_FROM = "jax_persistent_cache_min_compile_time_secs"
# Autotuning would run kernels, and without it Triton's matrix products can fail to compile.
_UNTUNED: dict[str, Any] = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
_TRIPS = 1009  # of the scan around a step: a length by which to know it from the step's own loops


class _Card(NamedTuple):
    capability: tuple[int, int]
    cores: int  # streaming multiprocessors, each with:
    threads: int
    fpus: int
    shared_kib: int
    gigahertz: float
    cache_mib: int
    memory_gib: int
    gigabytes_a_second: int


GPUS = {
    "H100": _Card((9, 0), 132, 2048, 128, 228, 1.98, 50, 79, 3352),
    "A100": _Card((8, 0), 108, 2048, 64, 164, 1.41, 40, 79, 2039),
    "L4": _Card((8, 9), 58, 1536, 128, 100, 2.04, 48, 22, 300),
    "T4": _Card((7, 5), 40, 1024, 64, 64, 1.59, 4, 15, 320),
}


def has_compiler() -> bool:
    try:
        _device("H100")
    except ModuleNotFoundError:
        return False
    return True


def step_launches(env: Env, lanes: int, gpu: str = "H100") -> Launches:
    """Of one step of `make_vec(env, lanes)` in a scan, which keeps all of the timestep."""
    batch, key = make_vec(env, lanes), jax.eval_shape(jax.random.key, 0)

    def step(carry: Any, inputs: tuple[Array, Any]) -> Any:
        return batch.step(inputs[0], carry[0], inputs[1])

    inputs = key, jax.eval_shape(batch.action_space.zeros)
    return scan_launches(step, jax.eval_shape(batch.reset, key), inputs, gpu)


def scan_launches(step: Callable[[Any, Any], Any], carry: Any, inputs: Any, gpu: str = "H100") -> Launches:
    """Of one pass of `carry = step(carry, inputs)` in a scan. The arguments need have only shapes."""

    def scan(carry: Any, all_inputs: Any) -> Any:
        return jax.lax.scan(lambda carry, inputs: (step(carry, inputs), None), carry, all_inputs)[0]

    all_inputs = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((_TRIPS, *leaf.shape), leaf.dtype), inputs)
    return compiled(scan, carry, all_inputs, gpu=gpu).in_one_pass(_TRIPS)


def compiled(function: Callable[..., Any], *arguments: Any, gpu: str = "H100") -> Program:
    there = jax.NamedSharding(jax.sharding.Mesh([_device(gpu)], "gpu"), jax.P())
    shapes = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=there), arguments
    )
    lowered, threshold = jax.jit(function).lower(*shapes), getattr(jax.config, _CACHED_FROM)
    jax.config.update(_CACHED_FROM, math.inf)  # a program without a device cannot be loaded again
    try:
        with tempfile.TemporaryDirectory() as folder:
            # On jax 0.7.2 such a program has no `as_text`.
            lowered.compile(compiler_options=_UNTUNED | {"xla_dump_to": folder})
            (dump,) = Path(folder).glob("*gpu_after_optimizations.txt")
            return Program(dump.read_text(encoding="utf-8"))
    finally:
        jax.config.update(_CACHED_FROM, threshold)


def _device(gpu: str) -> Any:
    if gpu.upper() not in GPUS:
        raise ValueError(f"gpu must be one of {', '.join(GPUS)}, got {gpu!r}")
    jax.devices()  # loads the plugins
    try:
        target = _description(gpu.upper())
        return topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1").devices[
            0
        ]
    except RuntimeError as error:
        plugin = " ".join(f"jax-cuda12-{part}=={jax.__version__}" for part in ("plugin", "pjrt"))
        raise ModuleNotFoundError(
            "compiling for a GPU needs JAX's CUDA plugin, which is missing or did not start. Without a GPU, "
            "it starts only with JAX_PLATFORMS=cpu and JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1. To install it:\n"
            f"  pip install --no-deps {plugin} nvidia-cuda-nvcc-cu12"
        ) from error


def _description(gpu: str) -> str:
    """XLA's `GpuTargetConfigProto`, as text."""
    card = GPUS[gpu]
    reserved_kib = int(card.capability >= (8, 0))
    return f"""
        platform_name: "CUDA"
        device_description_str: "NVIDIA {gpu}"
        dnn_version_info {{ major: 9 minor: 7 }}
        gpu_device_info {{
            cuda_compute_capability {{ major: {card.capability[0]} minor: {card.capability[1]} }}
            core_count: {card.cores}
            fpus_per_core: {card.fpus}
            clock_rate_ghz: {card.gigahertz}
            threads_per_warp: 32
            threads_per_block_limit: 1024
            threads_per_core_limit: {card.threads}
            registers_per_block_limit: 65536
            registers_per_core_limit: 65536
            block_dim_limit_x: {2**31 - 1}
            block_dim_limit_y: 65535
            block_dim_limit_z: 65535
            shared_memory_per_block: {48 << 10}
            shared_memory_per_block_optin: {card.shared_kib - reserved_kib << 10}
            shared_memory_per_core: {card.shared_kib << 10}
            l2_cache_size: {card.cache_mib << 20}
            device_memory_size: {card.memory_gib << 30}
            memory_bandwidth: {card.gigabytes_a_second * 10**9}
        }}"""

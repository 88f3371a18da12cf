"""A progress bar for loops, compiled or not."""

import functools
import math
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._compat import device_axes, get_opaque_trace_state
from jaxenv._util._messages import as_count, as_int, describe
from jaxenv._util._strictness import lenient

_MAX_REPORTS = 100
_SECONDS_BETWEEN_DRAWS = 0.1
_SECONDS_BETWEEN_DRAWS_IN_A_LOG = 30.0


class ProgressBar:
    """A tqdm bar on stderr for a `scan`, `fori_loop`, `while_loop` or Python loop of `total` steps.

    It can be made inside or outside `jit`. It opens when the loop runs, anew on each run, and closes at the
    last step. For a loop that may end sooner, call `close` or use the bar as a context manager.

    A loop may start part-way, and may be under `grad`. Only process 0 prints. A notebook shows a widget if it
    has `ipywidgets`. In a log the bar is drawn at its start, at its end, and at most every 30 seconds
    between.

    On a two-core CPU a bar costs 20 to 80 ms a run, plus up to 1 µs a step; one lane of CartPole takes 0.1 µs
    a step. The numbers are computed on every step, so a mean over a sharded batch makes the devices
    communicate.
    """

    def __init__(self, total: int, description: str | None = None) -> None:
        self._total = as_int("total", total)
        if self._total < 0:
            raise ValueError(f"total must be at least 0, got {self._total:,}")
        if description is not None and not isinstance(description, str):
            raise TypeError(f"description must be a string, got {describe(description)}")
        self._stride = max(1, math.ceil(self._total / _MAX_REPORTS))
        self._display = _Display(self._total, description, self._stride)
        self._was_traced = False

    @lenient
    def update(self, step: int | Array, **numbers: Any) -> None:
        """Reports that the step of index `step`, counted from 0, has been taken.

        `numbers` are scalars to show beside the bar; a NaN keeps the last value. A compiled loop reports only
        about 100 of its steps. Under `vmap` the bar shows the mean of the numbers, and under `pmap` or
        `shard_map` those of the first device. A step outside the total is ignored.
        """
        _check_scalar("step", step, "an int", jnp.integer)
        for name, number in numbers.items():
            _check_scalar(name, number, "a single real number", jnp.integer, jnp.floating, jnp.bool_)
        if not _is_tracing():
            self._display.show(tuple(numbers), step, *numbers.values())
            return
        self._was_traced = True
        last = as_count("the total of a compiled loop", self._total, least=0) - 1
        show = functools.partial(self._display.show, tuple(numbers))
        step = _furthest(jnp.asarray(step).astype(jnp.int32))
        is_due = ((step % self._stride == 0) & (step < last)) | (step == last)
        for axis in device_axes():  # each device would report on its own
            is_due &= _furthest(-jax.lax.axis_index(axis)) == 0
        values = [jax.lax.stop_gradient(jnp.asarray(number)) for number in numbers.values()]
        jax.lax.cond(is_due, lambda: jax.debug.callback(show, step, *map(_mean, values)), lambda: None)

    def close(self) -> None:
        """Ends the bar where it stands. A later update opens a new one."""
        if self._was_traced:
            jax.effects_barrier()
        self._display.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Display:
    """The host's side, which tells one run from the next by the order of the steps."""

    def __init__(self, total: int, description: str | None, stride: int) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # it falls back on text
            from tqdm.auto import tqdm
        self._open = functools.partial(tqdm, total=total, desc=description, unit="step", miniters=1)
        self._total, self._stride = total, stride
        self._lock = threading.RLock()
        self._bar: Any = None
        self._numbers: dict[str, str] = {}
        self._echo: int | None = None

    def show(self, names: tuple[str, ...], step: Any, *values: Any) -> None:
        step = int(step)
        if not 0 <= step < self._total or jax.process_index() != 0:
            return
        numbers = {name: np.asarray(value).item() for name, value in zip(names, values, strict=True)}
        with self._lock:
            if self._is_echo(step):
                return
            if self._bar is not None and step + 1 < self._bar.n:
                self.close()
            self._numbers |= {name: _format(value) for name, value in numbers.items() if value == value}
            postfix = ", ".join(f"{name}={text}" for name, text in self._numbers.items())
            if self._bar is None:
                # The steps so far were not timed, and `initial` keeps them out of the rate.
                self._bar = self._open(initial=step + 1, postfix=postfix, **_pace())
            else:
                self._bar.set_postfix_str(postfix, refresh=False)
                self._bar.update(step + 1 - self._bar.n)
            if step + 1 == self._total:
                self.close()
                self._echo = step or None

    def close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            self._bar, self._numbers, self._echo = None, {}, None

    def _is_echo(self, step: int) -> bool:
        """Whether this is the gradient of a `jax.checkpoint`, which repeats a finished run backwards."""
        is_echo = step == self._echo
        self._echo = (step - 1) // self._stride * self._stride if is_echo else None
        return is_echo


def _pace() -> dict[str, Any]:
    is_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "google.colab"))
    if is_notebook or getattr(sys.stderr, "isatty", bool)():
        return {"mininterval": _SECONDS_BETWEEN_DRAWS}
    return {"mininterval": _SECONDS_BETWEEN_DRAWS_IN_A_LOG}


def _format(number: float) -> str:
    return f"{number:,.0f}" if isinstance(number, int) or 1e3 <= abs(number) < 1e12 else f"{number:.4g}"


def _check_scalar(name: str, value: Any, wanted: str, *kinds: Any) -> None:
    dtype = getattr(value, "dtype", type(value) if isinstance(value, (int, float)) else object)
    if getattr(value, "shape", ()) != () or not any(jnp.issubdtype(dtype, kind) for kind in kinds):
        raise TypeError(f"ProgressBar.update: {name} must be {wanted}, got {describe(value)}")


def _is_tracing() -> bool:
    # The arguments do not tell: a Python loop inside jit has plain ints for steps.
    current = get_opaque_trace_state()
    with jax.core.eval_context():
        return current != get_opaque_trace_state()


def _pooled(reduce: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """The identity, except that under `vmap` it gives one value for all lanes.

    With a value for each lane, `cond` would take its branch on every step, and call back once for each lane.
    """
    pool = jax.custom_batching.custom_vmap(lambda value: value)
    pool.def_vmap(lambda _size, _batched, lanes: (pool(reduce(lanes)), False))
    return pool


def _mean_of_known(lanes: Array) -> Array:
    # nanmean would divide 0 by 0, which checkify reports.
    is_known = lanes == lanes
    total = jnp.where(is_known, lanes.astype(jnp.float32), 0).sum()
    return jnp.where(is_known.any(), total / jnp.maximum(is_known.sum(dtype=jnp.float32), 1), jnp.nan)


_furthest = _pooled(lambda lanes: lanes.max(initial=-1))
_mean = _pooled(_mean_of_known)

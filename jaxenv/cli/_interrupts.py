"""Making sure that Ctrl-C arrives."""

import _thread
import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def never_lost() -> Iterator[None]:
    """Python drops an interrupt that comes during a finaliser, and JAX runs many. This sends it again."""
    before = sys.unraisablehook

    def resend(dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main).start()  # at once, it would land in this hook
        else:
            before(dropped)

    sys.unraisablehook = resend
    try:
        yield
    finally:
        sys.unraisablehook = before

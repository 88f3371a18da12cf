"""The command line: `jaxenv list`, `info`, `run`, `profile`, `play`, `train`, `eval`, `render`, `compare`."""

import contextlib
import io
import json
import os
import sys
from collections.abc import Sequence

from jaxenv._util._strictness import marking as _marking
from jaxenv.cli._arguments import parser as _parser
from jaxenv.cli._cache import kept_programs as _kept_programs
from jaxenv.cli._interrupts import never_lost as _never_lost
from jaxenv.cli._loading import place_of as _place_of
from jaxenv.cli._output import plain as _plain

__all__ = ["main"]

_BAD_INPUT = 2
_INTERRUPTED = 130


@_marking
def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns the exit status."""
    # Windows writes a redirected stdout in its code page, which may lack a π or a letter of a path.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        # What the user's own code prints must not get into the JSON.
        printed = contextlib.redirect_stdout(sys.stderr if arguments.json else sys.stdout)
        with _never_lost(), _kept_programs(), printed:
            facts, text = arguments.command(arguments)
        print(json.dumps(_plain(facts), indent=2) if arguments.json else text, flush=True)
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TypeError, ValueError, MemoryError, OSError, NotImplementedError, ModuleNotFoundError) as error:
        print(f"jaxenv: error: {error}{_place_of(error, vars(arguments).get('id') or '')}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        if argv is None:  # XLA may still be compiling on another thread, which an orderly exit would crash
            os._exit(_INTERRUPTED)
        return _INTERRUPTED
    return 0

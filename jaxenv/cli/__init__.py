"""The command line: `jaxenv list`, `info`, `run`, `profile`, `train`, `eval` and `render`."""

import io
import json
import os
import sys
from collections.abc import Sequence

from jaxenv._util._strictness import marking as _marking
from jaxenv.cli._arguments import parser as _parser
from jaxenv.cli._cache import kept_programs as _kept_programs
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
        with _kept_programs():
            facts, text = arguments.command(arguments)
        print(json.dumps(_plain(facts), indent=2) if arguments.json else text, flush=True)
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TypeError, ValueError, MemoryError, OSError, NotImplementedError, ModuleNotFoundError) as error:
        print(f"jaxenv: error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0

"""What can break an episode inside compiled code, where nothing can raise. See docs/guide/faults.md."""

from jaxenv._util._strictness import lenient
from jaxenv.core._faults import Fault, FaultError, First, first, marked, never_nan, of

__all__ = ["Fault", "FaultError", "First", "first", "lenient", "marked", "never_nan", "of"]

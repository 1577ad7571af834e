"""How a command reports trouble."""

import io
import sys
import warnings
from collections.abc import Callable

from ..errors import MedlinkError


def one_line_messages(run: Callable[[], object]) -> int:
    """Run a command and return its exit status. Bad input and warnings take one line each."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end a long job.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        try:
            run()
        except (MedlinkError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0

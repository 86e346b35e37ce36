"""The entry point: a command, or else the window."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status. Without `arguments`, it takes the program's own."""
    # Our own threads fill the cores. BLAS reads this when it loads, and would start idle ones that spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes a great many objects and no garbage; collecting at exit is as pointless.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console's encoding may lack a letter of ours or of a name.
            stream.reconfigure(errors="backslashreplace")
    from srcore.io.atomic import clean_up_when_terminated
    from srgui.cli.main import run_command_line

    clean_up_when_terminated()
    return run_command_line(list(sys.argv[1:] if arguments is None else arguments))


if __name__ == "__main__":
    sys.exit(main())

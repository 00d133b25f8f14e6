"""The conversion of expected exceptions into a one-line message and an exit code."""

import os
import sys
from collections.abc import Callable

from irsight.app.console import report_error
from irsight.core.errors import InputError

EXIT_INPUT_ERROR = 2
EXIT_INTERRUPTED = 130


def run_with_exit_code(function: Callable[[], int]) -> int:
    """Return the result of `function`, or the exit code for the expected exception that it raised."""
    try:
        return function()
    except InputError as error:
        report_error(str(error))
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        report_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return EXIT_INPUT_ERROR

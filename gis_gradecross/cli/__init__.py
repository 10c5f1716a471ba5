"""The `gradecross` command. Each module here parses, calls one function of the API and prints."""

import atexit
import gc
import logging
import os
import pkgutil
import signal
import sys
import threading
import traceback
import warnings
from importlib import import_module
from typing import NoReturn

from gis_gradecross.cli.console import expand_wildcards, print_any_text
from gis_gradecross.core.errors import GradecrossError
from gis_gradecross.core.urls import without_secrets

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130


def main() -> None:
    """Run the command line."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    print_any_text()
    # Work is shared out by process. Idle BLAS threads would spin while the workers load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(_skip_last_collection)
    sys.excepthook = lambda _, error, __: _say("".join(traceback.format_exception(error)))
    warnings.formatwarning = lambda message, *_, **__: without_secrets(f"Note: {message}\n")
    from gis_gradecross.cli.app import app

    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    try:
        app(expand_wildcards(sys.argv[1:]) if os.name == "nt" else None)
    except GradecrossError as error:
        _say(f"Error: {error}")
        sys.exit(EXIT_BAD_INPUT)


def _skip_last_collection() -> None:
    """It would only delay the exit. But the packet decoder lists all that is not freed as leaks."""
    if "velodyne_decoder" not in sys.modules:
        gc.freeze()


def _say(message: str) -> None:
    print(without_secrets(message), file=sys.stderr)


def _interrupt(*_: object) -> NoReturn:
    """Unwind quietly, wherever Ctrl-C lands: in an import, a destructor or a library's thread.

    A second Ctrl-C ends the process at once, which a results folder survives like any kill.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.excepthook = lambda *_: os._exit(EXIT_INTERRUPTED)
    sys.unraisablehook = lambda _: os._exit(EXIT_INTERRUPTED)
    threading.excepthook = lambda _: None
    logging.disable()
    raise KeyboardInterrupt

"""Waits for long calls of the library so that Ctrl-C works, and shows that they go on."""

import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.2


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def wait_for(
    work: Callable[[], T],
    describe: Callable[[], str],
    cancel: Callable[[], object] | None = None,
    progress: bool | None = None,
) -> T:
    """Work that cannot be cancelled is left to end by itself after Ctrl-C."""
    results: list[T] = []
    failures: list[BaseException] = []
    has_ended = threading.Event()

    def attempt() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)
        finally:
            has_ended.set()

    start, shown = time.monotonic(), ""
    threading.Thread(target=attempt, daemon=True).start()
    try:
        while not has_ended.wait(_POLL_SECONDS):
            seconds = time.monotonic() - start
            if progress or (progress is None and seconds > _QUIET_SECONDS and _is_watched()):
                shown = f"ipusim: {describe()}, {seconds:.0f} s".ljust(len(shown))
                print("\r" + shown, end="", file=sys.stderr, flush=True)
    except BaseException:
        while cancel and not has_ended.is_set():
            cancel()
            has_ended.wait(_POLL_SECONDS)
        raise
    finally:
        if shown:
            print("\r" + " " * len(shown), end="\r", file=sys.stderr, flush=True)
    if failures:
        raise failures.pop()
    return results[0]

"""Ctrl-C during compiled code. Python runs signal handlers only in the main thread, and only between its own steps."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not break into a wait that has no time limit


def in_background[Answer](work: Callable[[], Answer], *, daemon: bool = True) -> Future[Answer]:
    """Start `work` on a thread of its own. A daemon thread does not keep the process alive."""
    future: Future[Answer] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="fastbandit", daemon=daemon).start()
    return future


def interruptibly[Answer](work: Callable[[], Answer], stop: Callable[[], None] | None = None) -> Answer:
    """`work()`, with the main thread left free to take Ctrl-C, which calls `stop`.

    Work that has no `stop` is left to finish, and the process waits for it before it exits.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    try:
        future = in_background(work, daemon=stop is not None)
        while not future.done():
            wait([future], POLL_SECONDS)
    except BaseException:
        if stop:
            stop()
        raise
    return future.result()

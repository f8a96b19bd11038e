"""The progress bar. Plain text with carriage returns, so that it also works in notebooks and log files."""

import sys
import time
from typing import Any

lazy from tqdm import tqdm

QUIET_SECONDS = 1.0


def someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """Shows the share done and the time left, once a run has lasted long enough to need it."""

    def __init__(self, wanted: bool | None) -> None:
        self._wanted = wanted
        self._began = time.monotonic()
        self._bar: Any = None

    def show(self, computed: float, restored: float, total: float) -> None:
        """Costs are in any one unit. Restored work moves the bar, but says nothing about speed."""
        elapsed = time.monotonic() - self._began
        if elapsed < QUIET_SECONDS or not (someone_is_watching() if self._wanted is None else self._wanted):
            return
        left = max(total - restored - computed, 0.0)
        time_left = tqdm.format_interval(elapsed * left / computed) if computed else "?"
        if self._bar is None:
            self._bar = tqdm(
                total=total,
                bar_format="{percentage:3.0f}% |{bar}| {desc}",
                desc=f"{time_left} left",
                initial=total - left,
                leave=False,
                dynamic_ncols=True,
                miniters=0,
                mininterval=0.2 if someone_is_watching() else 10,
            )
        self._bar.set_description_str(f"{tqdm.format_interval(elapsed)} so far, {time_left} left", refresh=False)
        self._bar.update(total - left - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

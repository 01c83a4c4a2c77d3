"""The progress bar: an element in a notebook, a line in a terminal, and otherwise nothing."""

from __future__ import annotations

import sys
import time
from typing import Any

# In seconds. A quick call shows no bar.
DELAY = 0.5
PERIOD = 0.2
WIDTH = 30


class Bar:
    """It is cleared when it is closed."""

    def __init__(self) -> None:
        self.start = time.monotonic()
        self.due = self.start + DELAY
        self.element: Any = None
        self.is_drawn = False

    def close(self) -> None:
        if self.element is not None:
            self.element.update({"text/html": "", "text/plain": ""}, raw=True)
        if self.is_drawn:
            self._draw("")

    def update(self, share: float, ran: int, cached: int) -> None:
        now = time.monotonic()
        if now < self.due:
            return
        self.due = now + PERIOD
        text = f"{share:4.0%} {now - self.start:.0f}s {ran} tasks ran, {cached} cached"
        if _is_notebook():
            self._display(f'<progress value="{share:.3f}"></progress> {text}', text)
        elif sys.stderr is not None and sys.stderr.isatty():
            self._draw(f"{'█' * round(share * WIDTH):░<{WIDTH}} {text}")

    def _display(self, html: str, text: str) -> None:
        content = {"text/html": html, "text/plain": text}
        if self.element is None:
            display = sys.modules["IPython.display"].display
            self.element = display(content, raw=True, display_id=True)
        else:
            self.element.update(content, raw=True)

    def _draw(self, line: str) -> None:
        self.is_drawn = True
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")

"""Times the stages of a run, and shows them on a terminal or in a notebook. A log gets nothing."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress


class Progress:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._bars: rich.progress.Progress | None = None

    @contextmanager
    def stage(self, name: str, rows: int | None = None) -> Iterator[None]:
        start = time.perf_counter()
        try:
            with self._shown(name, rows):
                yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def advance(self, rows: int) -> None:
        if self._bars:
            self._bars.advance(self._bars.task_ids[-1], rows)

    @contextmanager
    def _shown(self, name: str, rows: int | None) -> Iterator[None]:
        if self._bars or not ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            yield
            return
        from rich import console, progress

        columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TimeElapsedColumn())
        self._bars = progress.Progress(
            *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
        )
        try:
            with self._bars:
                self._bars.add_task(name, total=rows)
                yield
        finally:
            self._bars = None

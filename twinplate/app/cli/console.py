"""Progress bars, notices and errors on a terminal."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from twinplate.core.errors import Fault, notices


class _Notices(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._said = set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            self._console.print(f"Warning: {message}", markup=False, emoji=False, highlight=False, soft_wrap=True)


class Bars:
    """A bar for each stage of a job. They appear with the first, so that an early error stands alone."""

    def __init__(self, console: Console) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        self.display = Progress(
            *columns, TimeRemainingColumn(elapsed_when_finished=True), console=console, redirect_stdout=False
        )
        self._bars: dict[str, TaskID] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage not in self._bars:
            self._bars[stage] = self.display.add_task(stage)
            self.display.start()
        self.display.update(self._bars[stage], completed=done, total=total)

    def clear(self) -> None:
        if self._bars:
            self.display.stop()
        for bar in self._bars.values():
            self.display.remove_task(bar)
        self._bars.clear()

    def say(self, text: str) -> None:
        self.clear()
        click.echo(text)


@contextmanager
def reporting() -> Iterator[Bars]:
    """Around a command: a `Fault` becomes a sentence on stderr and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it has a code page that lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(stderr=True)
    bars = Bars(console)
    handler = _Notices(console)
    notices.addHandler(handler)
    try:
        yield bars
    except Fault as fault:
        raise click.ClickException(str(fault)) from fault
    except OSError as error:
        raise click.ClickException(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise click.ClickException("There is not enough memory for this.") from error
    finally:
        bars.clear()
        notices.removeHandler(handler)

"""Printing. Results go to standard output; progress and warnings to standard error."""

import io
import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from analytics.errors import may_hold_password

#: Control codes and direction overrides, with which text from a database could rewrite the screen.
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
FIGURE = re.compile(r"[-+]?[\d,.]+%?|(under|over) \d+%|–|")
LOG = logging.getLogger("analytics")


def tolerate_any_encoding() -> None:
    """A character that the terminal lacks is printed as a question mark."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def without_passwords(message: str, typed: Iterable[str]) -> str:
    """click repeats an argument that it does not expect, such as a URL that lacks its --db."""
    for argument in filter(may_hold_password, typed):
        message = message.replace(repr(argument), "'***'").replace(argument, "***")
    return message


def plain(value: object, *, keep_lines: bool = False) -> str:
    text = value.hex() if isinstance(value, bytes) else "" if value is None else str(value)
    text = text if keep_lines else re.sub(r"[\r\n\t]+", " ", text)
    return CONTROLS.sub("\ufffd", text)


def say(text: str = "") -> None:
    click.echo(plain(text))


def heading(text: str) -> None:
    click.secho(f"\n{plain(text)}", bold=True)


def note(text: str) -> None:
    click.secho(plain(text), dim=True, err=True)


def warn(text: str) -> None:
    click.secho(f"Warning: {plain(text)}", fg="yellow", err=True)


def document(content: Mapping[str, Any]) -> None:
    click.echo(json.dumps(content, indent=2, default=plain, allow_nan=False))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of figures are set to the right. Cells are never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[plain(cell) for cell in row] for row in rows]
    if not cells:
        return
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(headers), pad_edge=False)
    for place, header in enumerate(headers):
        figures = all(FIGURE.fullmatch(row[place]) for row in cells)
        grid.add_column(Text(plain(header)), justify="right" if figures else "left", no_wrap=figures, overflow="fold")
    for row in cells:
        grid.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else 140)
    with console.capture() as captured:
        console.print(grid)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def totals(figures: dict[str, Any], currency: str | None = None) -> None:
    rows = [(name, f"{count:,}") for name, count in figures.items() if not name.endswith("revenue")]
    if figures.get("revenue") is not None:
        rows.append((f"revenue ({currency})" if currency else "revenue", f"{figures['revenue']:,.2f}"))
    if figures.get("guest_revenue"):
        rows.append(("of which guests", f"{figures['guest_revenue']:,.2f}"))
    table(("", ""), rows)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and nothing in a log."""
    if not sys.stderr.isatty() or LOG.isEnabledFor(logging.DEBUG):
        yield lambda doing, done, steps: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    spinner = SpinnerColumn("line" if console.options.ascii_only else "dots")
    columns = (spinner, "{task.description:<24}", BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda doing, done, steps: bar.update(task, description=doing, completed=done, total=steps)


def error(text: str) -> None:
    click.secho(f"Error: {plain(text, keep_lines=True)}", fg="red", err=True)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(plain(self.format(record), keep_lines=True), err=True)


@contextmanager
def logging_steps() -> Iterator[None]:
    """Meanwhile, each step goes to standard error with its time, and each failure with its traceback."""
    handler, level = _ToStandardError(), LOG.level
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    LOG.addHandler(handler)
    LOG.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)

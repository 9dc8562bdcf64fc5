"""The options that commands share, and those that come from a settings class."""

import atexit
import gc
import logging
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from analytics.cli import output
from analytics.config.settings import Run, Settings
from analytics.errors import AnalyticsError, explanation

if TYPE_CHECKING:
    from analytics.project import Project

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
CONNECTION = ("db", "config", "output_db", "as_of", "seed", "jobs", "cluster")
log = logging.getLogger(__name__)


class Command(click.Command):
    """A command whose errors end in one message and exit status 1."""

    def __init__(self, *arguments: Any, **keywords: Any):
        super().__init__(*arguments, **keywords)
        self.params.append(verbose_option())

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(200_000)  # Imports make many objects and no garbage; collecting costs a tenth of start-up.
        atexit.register(gc.freeze)  # Nor is there any point in collecting on the way out.
        verbose = ctx.params.pop("verbose") or ctx.find_root().params.get("verbose")
        with output.logging_steps() if verbose else nullcontext():
            try:
                return super().invoke(ctx)
            except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
                raise
            except Exception as error:
                log.exception("%s stopped", self.name)
                if ctx.params.get("as_json"):
                    output.document({"error": explanation(error)})
                raise click.ClickException(output.plain(explanation(error), keep_lines=True)) from error


def verbose_option() -> click.Option:
    return click.Option(["--verbose", "-v"], is_flag=True, help="Log each step, and the traceback of any failure.")


def combined(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def settings_options(settings: type[Settings], *only: str) -> Decorator:
    """An option for each setting. None has a default of its own, so that the config file can speak."""
    return combined(*(_option(settings, name, settings.model_fields[name]) for name in only or settings.model_fields))


def _option(settings: type[Settings], name: str, field: FieldInfo) -> Decorator:
    def check(ctx: click.Context, param: click.Parameter, value: Any) -> Any:
        if value is not None:
            try:
                settings.parse({name: value}, "the call")
            except AnalyticsError as error:
                raise click.BadParameter(str(error).partition(": ")[2]) from None
        return value

    flag = name.replace("_", "-")
    kind: Any = field.annotation
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    if kind is bool:
        flags = f"--{flag}" if field.default is False else f"--{flag}/--no-{flag}"
        return click.option(flags, is_flag=True, default=None, help=field.description)
    kind = click.Choice(get_args(kind)) if get_origin(kind) is Literal else kind if kind in (int, float) else str
    default = "" if field.default is None else f"  [default: {field.default}]"
    help_text = f"{field.description}{default}"
    return click.option(f"--{flag}", type=kind, metavar=field.title, callback=check, help=help_text)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Do the work but change nothing.")
force_option = click.option("--force", is_flag=True, help="Publish even if a guard objects.")
refit_option = click.option("--refit", is_flag=True, help="Fit anew instead of reusing the stored model.")
db_option = click.option(
    "--db", metavar="URL", help="Database URL or SQLite path; else the config's, else DATABASE_URL."
)
new_config_option = click.option(
    "--config",
    metavar="FILE",
    default="analytics.toml",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The config file to write.",
)
database_options = combined(
    db_option,
    click.option("--config", metavar="FILE", help="Config file.  [default: ./analytics.toml, else discovery]"),
    click.option("--output-db", metavar="URL", help="Keep the results in this database instead."),
)
analysis_options = combined(
    database_options,
    settings_options(Run, "as_of", "seed", "jobs", "cluster"),
    force_option,
    dry_run_option,
    json_option,
)


def project(options: dict[str, Any]) -> "Project":
    """Take the options that describe the project out of `options`, and open it."""
    from analytics.project import connect

    return connect(**{name: options.pop(name) for name in CONNECTION if name in options})

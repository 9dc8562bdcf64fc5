"""The command that each analysis gets from its declaration."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from analytics.analyses.declaration import AnyAnalysis
from analytics.cli import outcome
from analytics.cli.options import (
    Command,
    Decorator,
    analysis_options,
    combined,
    project,
    refit_option,
    settings_options,
)

if TYPE_CHECKING:
    from analytics.project import Project


def command_of(analysis: AnyAnalysis, *own_options: Decorator) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a function the analysis's command."""
    options = combined(
        settings_options(analysis.settings), *own_options, *[refit_option] * bool(analysis.storage), analysis_options
    )
    return lambda function: click.command(analysis.name, cls=Command, help=analysis.help)(options(function))


def plain_command(analysis: AnyAnalysis) -> click.Command:
    return command_of(analysis)(lambda **options: publish(analysis, options))


def publish(analysis: AnyAnalysis, options: dict[str, Any], then: Callable[["Project"], None] | None = None) -> None:
    """`then` is called once the result is published."""
    app = project(options)
    dry_run, as_json, refit = options.pop("dry_run"), options.pop("as_json"), options.pop("refit", False)
    force = options.pop("force")
    done = outcome.perform(app, {analysis.name: options}, refit=refit, dry_run=dry_run, force=force)
    if then and done.results and done.published:
        then(app)
    outcome.print_one(app, done, dry_run=dry_run, as_json=as_json)

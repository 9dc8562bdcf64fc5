"""The `userlore` command. A command parses, calls the Project and prints."""

from typing import Any

import click

from analytics.analyses.registry import ANALYSES
from analytics.cli import backtest, clean, demo, forget, init, load, output, recommend, report, run, show, similar
from analytics.cli.analysis import plain_command
from analytics.cli.options import verbose_option


class Userlore(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        output.tolerate_any_encoding()
        return super().main(*arguments, **keywords)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            message = output.without_passwords(error.format_message(), ctx.meta["typed"])
            if message != error.format_message():
                raise click.UsageError(message, error.ctx) from None
            raise


@click.group(
    cls=Userlore,
    params=[verbose_option()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="userlore")
def main(verbose: bool) -> None:
    """Answers about an application's users, from its SQL database.

    \b
    Examples:
      userlore demo                             try it on a synthetic shop
      userlore init --db postgres:///shop       see what it finds in your database
      userlore run --db postgres:///shop        write the analytics_* tables
    """


WITH_OWN_OPTIONS = {command.name: command for command in (similar.similar, recommend.recommend)}

for command in (
    demo.demo,
    init.init,
    run.run,
    *(WITH_OWN_OPTIONS.get(name) or plain_command(analysis) for name, analysis in ANALYSES.items() if analysis.help),
    backtest.backtest,
    report.report,
    show.show,
    forget.forget,
    clean.clean,
    load.load,
):
    main.add_command(command)

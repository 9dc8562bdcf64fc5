"""The `userlore` command. A command parses, calls the Project and prints."""

import click

from analytics.cli import analyse, demo, manage, prepare, tell


class InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="userlore")
def main() -> None:
    """Answers about an application's users, from its SQL database.

    \b
    Examples:
      userlore demo                             try it on a synthetic shop
      userlore init --db postgres:///shop       see what it finds in your database
      userlore run --db postgres:///shop        write the analytics_* tables
    """


for command in (
    demo.demo,
    prepare.init,
    analyse.run,
    analyse.gender,
    analyse.locate,
    analyse.segment,
    analyse.similar,
    analyse.recommend,
    analyse.next_order,
    analyse.forecast,
    analyse.backtest,
    tell.report,
    tell.show,
    manage.forget,
    manage.clean,
    prepare.load,
):
    main.add_command(command)

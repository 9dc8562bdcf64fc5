"""`userlore forget`."""

from typing import Any

import click

from analytics.cli import output
from analytics.cli.options import Command, database_options, dry_run_option, json_option, project
from analytics.wording import counted


@click.command(cls=Command)
@click.argument("user_ids", metavar="USER_ID...", nargs=-1, required=True)
@database_options
@dry_run_option
@json_option
def forget(user_ids: tuple[str, ...], dry_run: bool, as_json: bool, **options: Any) -> None:
    """Erase users from the results and stored models, for good.

    Later runs leave them out. The application's own rows are not touched.

    \b
    Example:
      userlore forget 42 57
    """
    app = project(options)
    erased = app.forget(*user_ids, dry_run=dry_run)
    for user in erased["without_results"]:
        output.warn(
            f"No result mentions the user {output.plain(user)}. Check the id; it goes on the list all the same."
        )
    for database in erased.get("still_in", []):
        output.warn(f"Earlier results in {database} still mention them. Run forget or clean on that database too.")
    if as_json:
        output.document({"database": app.output, "dry_run": dry_run} | erased)
    else:
        output.say(
            f"{'Would forget' if dry_run else 'Forgot'} {counted(len(erased['forgotten']), 'user')} in {app.output}."
        )

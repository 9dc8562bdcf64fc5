"""What to do next, by what the driver's message says."""

import re

ADVICE = {
    r"affected by row-level security": "Results from some of the rows would be wrong. Use a role with BYPASSRLS, "
    "or accept the rows that the policy shows with `[database] row_security = true`.",
    r"no equivalent in encoding": "This database's encoding cannot hold that text, and ids are never altered. "
    "Send results to a UTF-8 database with --output-db.",
    r"violates foreign key|foreign key constraint": "Your rows refer to rows of ours that would go or change. "
    "Change those rows, or drop the foreign key.",
    r"invalid byte sequence": "The text is not UTF-8. Convert it in the query, with convert_from.",
    r"password|access denied for user .*using|authentication": "Check the user and the password. A config "
    "file holds none: give it in --db, DATABASE_URL, PGPASSWORD or MYSQL_PWD.",
    r"read.?only|permission denied|denied|must be owner": "Check this user's privileges. To keep the "
    "application's database read-only, send results elsewhere with --output-db.",
    r"locked|lock timeout|lock wait": "Another program holds a lock. Try again, or raise [output] lock_timeout.",
    r"is full|no space|disk full|disk i/o|too large": "Free some disk space and run again.",
    r"blob too big": "A column is past SQLite's limit of 1 GB at once. Read in ranges, with --cluster serial.",
    r"not a database": "Check that the path is that of a SQLite file. If it is a CSV export, put it in one with: "
    "userlore load csv FILE",
    r"malformed$": "Check that the path is that of a sound SQLite file.",
    r"database .* does not exist|unknown database|schema .* does not exist": "Check the name, or create it.",
    r"connect|gone away|terminat|shutdown|closed": "Check the address, and that the server is running.",
}


def advice_on(message: str) -> str | None:
    if re.search(r"syntax|column|no such|relation .* not exist", message, re.IGNORECASE):
        return None  # These repeat the query's own words, which may be any of those above.
    return next((tip for sign, tip in ADVICE.items() if re.search(sign, message, re.IGNORECASE)), None)

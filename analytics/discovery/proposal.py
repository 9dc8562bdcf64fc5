"""What `init` offers: the queries, the reasons for them and their totals, as a config file."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl
import tomlkit
from sqlalchemy import URL

from analytics.config.file import Config
from analytics.config.settings import Run
from analytics.config.status import MoneyStatus
from analytics.db import urls
from analytics.db.database import Database
from analytics.discovery.discover import discover
from analytics.discovery.evidence import Evidence, gather, zones_of
from analytics.discovery.findings import Choices, Discovery, OpenChoice, Receipt
from analytics.engine.reader import digest
from analytics.errors import AnalyticsError
from analytics.files import replacing
from analytics.wording import listed


@dataclass(repr=False)
class Proposal:
    """`totals` and `queries` are what was found; `write` keeps it as a config file."""

    source: URL
    found: Discovery
    evidence: Evidence
    #: What `init` was told.
    answers: dict[str, Any]

    def __repr__(self) -> str:
        return f"Proposal({self.totals}, money={self.money!r}, open_choices={len(self.open_choices)})"

    @property
    def queries(self) -> dict[str, str]:
        return self.found.written_queries

    @property
    def totals(self) -> dict[str, Any]:
        return self.evidence.totals

    @property
    def open_choices(self) -> list[OpenChoice]:
        return self.found.open_choices

    @property
    def money(self) -> MoneyStatus:
        return self.found.money

    @property
    def receipts(self) -> list[Receipt]:
        return self.found.receipts

    @property
    def account(self) -> list[str]:
        return self.evidence.sentences()

    def document(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        evidence = asdict(self.evidence)
        obstacles = evidence.pop("obstacles")
        return {
            "database": urls.public(self.source),
            **evidence,
            "currency": self.found.currency,
            "money": self.money,
            "grounds": self.found.grounds,
            "receipts": [asdict(each) for each in self.receipts],
            "applications": self.found.applications,
            "guesses": [{"relation": each.relation, "what": each.what, "why": each.why} for each in self.found.guesses],
            "open_choices": [each.document() for each in self.open_choices],
            "analyses": {name: {"possible": not why, "why_not": why} for name, why in obstacles.items()},
            "queries": self.queries,
        }

    def text(self, folder: Path = Path(), output: URL | None = None, kept: Mapping[str, Any] | None = None) -> str:
        """The config, for a file in `folder`. `kept` are further sections, such as an earlier file's settings."""
        parts = [_comments(["Written by userlore init. The queries are yours to edit."])]
        status = self.found.status.model_copy(update={"answers": self.answers})
        if self.open_choices:
            assumed = listed([each.assumed for each in self.open_choices])
            parts.append(
                _comments([f"OPEN CHOICES are listed in [discovery.open]. For now the queries use {assumed}."])
            )
            status = status.model_copy(update={"queries": digest(self.queries.values())})
        settings = {name: dict(section) for name, section in (kept or {}).items()}
        if output:
            settings.setdefault("output", {})["url"] = urls.for_config(output, folder)
        database = settings.pop("database", {}) | {"url": urls.for_config(self.source, folder)}
        if self.found.currency and re.fullmatch("[A-Z]{3}", self.found.currency):
            settings.setdefault("report", {})["currency"] = self.found.currency
        state = status.model_dump(exclude_defaults=True, exclude={"watch"})
        parts.append(tomlkit.dumps({"database": database, "discovery": state}))
        for relation, sql in self.queries.items():
            reasons = _comments(str(guess) for guess in self.found.guesses if guess.relation == relation)
            parts.append(f"[{relation}]\n{reasons}sql = {_block(sql)}\n")
        if status.watch:
            watched = (f"{tomlkit.key(name).as_string()} = {_block(sql)}\n" for name, sql in status.watch.items())
            parts.append("[discovery.watch]\n# A run warns of whatever these find.\n" + "".join(watched))
        return "\n".join([*parts, tomlkit.dumps(settings)]).rstrip() + "\n"

    def write(
        self,
        path: str | Path = "analytics.toml",
        force: bool = False,
        output: URL | None = None,
        kept: Mapping[str, Any] | None = None,
    ) -> Path:
        """Write the config, with `output` as the database for results. An existing file needs `force`."""
        file = Path(path).expanduser()
        refuse_to_overwrite(file, force)
        with replacing(file) as draft:
            draft.write_text(self.text(file.parent, output, kept), encoding="utf-8", newline="\n")
        return file


def propose(db: Database, config: Config, run: Run, choices: Mapping[str, Any], forgotten: pl.Series) -> Proposal:
    found = discover(db, choices, zones_of(config, run))
    mistaken = {"order", "revenue"} if found.fits == 0 else set()
    answers = Choices.given(choices).model_dump(exclude_defaults=True, exclude={"confirm", *mistaken})
    return Proposal(db.url, found, gather(db, found, config, run, forgotten), answers)


def refuse_to_overwrite(file: Path, force: bool) -> None:
    if file.exists() and not force:
        raise AnalyticsError(f"{file} exists already. Pass --force to replace it, or --config to name another file.")


def _comments(sentences: Iterable[str]) -> str:
    printable = (re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e]", " ", sentence) for sentence in sentences)
    wrapped = (
        textwrap.fill(each, 110, initial_indent="# ", subsequent_indent="#   ", break_on_hyphens=False)
        for each in printable
    )
    return "".join(f"{each}\n" for each in wrapped)


def _block(sql: str) -> str:
    """SQL as it would be typed, unless it holds something that only escapes can keep."""
    if "'''" in sql or re.search(r"[\x00-\x09\x0b-\x1f\x7f]", sql):
        escaped = (json.dumps(line, ensure_ascii=False)[1:-1].replace("\x7f", "\\u007f") for line in sql.split("\n"))
        return '"""\n' + "\n".join(escaped) + '\n"""'
    return f"'''\n{sql}\n'''"

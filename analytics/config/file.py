"""Reading analytics.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from analytics.config.settings import SECTIONS, Query, Settings
from analytics.config.status import MARKS, Status
from analytics.errors import AnalyticsError, suggest
from analytics.files import read_text, replacing

DEFAULT_FILE = Path("analytics.toml")
RELATIONS = ("users", "events", "items")
Section = TypeVar("Section", bound=Settings)


@dataclass(frozen=True)
class Config:
    """The sections of a config file. Relative paths in it start at `folder`."""

    sections: dict[str, Settings] = field(default_factory=dict)
    folder: Path = Path()

    def section(self, name: str, kind: type[Section]) -> Section:
        """The defaults, if the file has no such section."""
        written = self.sections.get(name)
        return written if isinstance(written, kind) else kind()

    @property
    def status(self) -> Status:
        return self.section("discovery", Status)

    @property
    def queries(self) -> dict[str, str]:
        return {name: self.section(name, Query).sql for name in RELATIONS if name in self.sections}


def load(path: str | Path | None, analyses: Mapping[str, type[Settings]]) -> Config:
    """The given file, else ./analytics.toml, else no settings at all. Each of `analyses` may have a section."""
    if path is None and not DEFAULT_FILE.exists():
        return Config()
    file = Path(path or DEFAULT_FILE).expanduser()
    try:
        document = tomllib.loads(text := read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise AnalyticsError(f"{file} is not valid TOML: {error}. Correct that line.") from None

    known: dict[str, type[Settings]] = {**SECTIONS, "discovery": Status, **analyses}
    sections: dict[str, Settings] = {}
    for heading, values in document.items():
        name = heading.replace("_", "-")
        if not isinstance(values, dict):
            raise AnalyticsError(f"'{heading}' in {file} is outside any [section]. Move it below its heading.")
        if name not in known:
            raise AnalyticsError(f"Unknown section [{heading}] in {file}. {suggest(name, known)}")
        keys = {key.replace("-", "_"): value for key, value in values.items()}
        sections[name] = known[name].parse(keys, f"[{heading}] of {file}", file.parent)
    if "items" in sections and "events" not in sections:
        raise AnalyticsError(f"{file} has [items] but no [events]. Add an [events] query, or remove [items].")
    sections["discovery"] = Config(sections).status.with_marks_in(text)
    return Config(sections, file.parent)


def confirm_in_place(file: Path) -> None:
    """Accept every open choice, and leave the rest of the file as it is."""
    import tomlkit

    document = tomlkit.parse(MARKS.sub("", read_text(file)))
    status = document.get("discovery", {})
    for key in {"open", "queries"} & status.keys():
        del status[key]
    if status.get("money") == "open":
        status["money"] = "confirmed"
    with replacing(file) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8", newline="\n")

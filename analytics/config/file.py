"""Reading analytics.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analytics.config.settings import SECTIONS, Settings
from analytics.errors import AnalyticsError, suggest
from analytics.files import read_text

DEFAULT_FILE = Path("analytics.toml")
RELATIONS = ("users", "events", "items")


@dataclass(frozen=True)
class Config:
    """The sections of a config file. Relative paths in it start at `folder`."""

    sections: dict[str, Settings] = field(default_factory=dict)
    folder: Path = Path()

    def section(self, name: str) -> Any:
        return self.sections.get(name) or SECTIONS[name]()

    @property
    def queries(self) -> dict[str, str]:
        return {name: self.section(name).sql for name in RELATIONS if name in self.sections}


def load(path: str | Path | None) -> Config:
    """The given file, else ./analytics.toml, else no settings at all."""
    if path is None and not DEFAULT_FILE.exists():
        return Config()
    file = Path(path or DEFAULT_FILE).expanduser()
    try:
        document = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise AnalyticsError(f"{file} is not valid TOML: {error}. Correct that line.") from None

    sections: dict[str, Settings] = {}
    for heading, values in document.items():
        name = heading.replace("_", "-")
        if not isinstance(values, dict):
            raise AnalyticsError(f"'{heading}' in {file} is outside any [section]. Move it below its heading.")
        if name not in SECTIONS:
            raise AnalyticsError(f"Unknown section [{heading}] in {file}. {suggest(name, SECTIONS)}")
        keys = {key.replace("-", "_"): value for key, value in values.items()}
        if name == "locate" and isinstance(keys.get("geoip"), str):
            keys["geoip"] = str(file.parent / Path(keys["geoip"]).expanduser())
        sections[name] = SECTIONS[name].parse(keys, f"[{heading}] of {file}")
    if "items" in sections and "events" not in sections:
        raise AnalyticsError(f"{file} has [items] but no [events]. Add an [events] query, or remove [items].")
    return Config(sections, file.parent)

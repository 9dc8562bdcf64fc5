"""The settings in a URL's `options`, which poolers refuse at login, so that each transaction can set them instead."""

import re

import sqlalchemy as sa

WORD = r"(?:\\.|[^\s\\])+"
SETTING = re.compile(rf"(?<!\S)(?:-c\s*|--)([\w.-]+)=({WORD})?")


def split_settings(url: sa.URL) -> tuple[sa.URL, dict[str, str]]:
    """The URL without them, and the settings. Other words, such as a host's `endpoint=…`, stay in the URL."""
    options = " ".join(url.normalized_query.get("options", ()))
    settings = {
        name.lower().replace("-", "_").replace("default_transaction_read", "transaction_read"): re.sub(
            r"\\(.)", r"\1", value
        )
        for name, value in SETTING.findall(options)
    }
    rest = SETTING.sub("", options).strip()
    bare = url.difference_update_query(["options"])
    return bare.update_query_dict({"options": rest}) if rest else bare, settings

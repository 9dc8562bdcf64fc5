"""userlore: answers about an application's users, from its SQL database."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from analytics.errors import AnalyticsError

if TYPE_CHECKING:
    from analytics.project import Project, connect

__all__ = ["AnalyticsError", "Project", "connect"]

# Nothing is logged anywhere until the program that uses us sets up logging.
logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `userlore --help` does not wait for polars and SQLAlchemy.
    if name in __all__:
        return getattr(import_module("analytics.project"), name)
    raise AttributeError(f"module 'analytics' has no attribute {name!r}")

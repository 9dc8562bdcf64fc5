"""Stored models as bytes: a NumPy .npz archive of arrays and one JSON document, never a pickle."""

import json
from dataclasses import fields
from io import BytesIO
from typing import Any, TypeVar

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from analytics.analyses.model import AnyModel

ARRAY = "$array"
#: The first release's models have no such mark.
FORMAT, MODEL_FORMAT = "$format", 2
Stored = TypeVar("Stored", bound=AnyModel)


def dump(document: dict[str, Any]) -> bytes:
    """JSON values, arrays, and dataclasses of these."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {ARRAY: name}

    text = json.dumps(document, default=plain).encode()
    archive = BytesIO()
    np.savez(archive, allow_pickle=False, json=np.frombuffer(text, np.uint8), **arrays)
    return archive.getvalue()


def load(stored: bytes) -> dict[str, Any]:
    """The archive's checksums make any damage an exception."""
    with np.load(BytesIO(stored), allow_pickle=False) as archive:
        document: dict[str, Any] = json.loads(
            archive["json"].tobytes(),
            object_hook=lambda node: archive[node[ARRAY]] if ARRAY in node else node,
        )
    return document


def dump_model(model: AnyModel) -> bytes:
    return dump({FORMAT: MODEL_FORMAT, "model": model})


def load_model(kind: type[Stored], stored: bytes) -> Stored:
    document = load(stored)
    values = document["model"] if FORMAT in document else kind.from_format_1(document)
    # pydantic takes its settings only for a type that is no dataclass itself.
    listed: Any = list[kind]  # type: ignore[valid-type]
    model: Stored = TypeAdapter(listed, config=ConfigDict(arbitrary_types_allowed=True)).validate_python([values])[0]
    return model

"""Stored models as bytes: a NumPy .npz archive of arrays and one JSON document, never a pickle."""

import json
from io import BytesIO
from typing import Any

import numpy as np

from analytics.dataset import Array, State

ARRAY = "$array"


def dump(state: State) -> bytes:
    arrays: dict[str, Any] = {}

    def set_aside(value: Array | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {ARRAY: name}

    document = json.dumps(state, default=set_aside).encode()
    archive = BytesIO()
    np.savez(archive, allow_pickle=False, json=np.frombuffer(document, np.uint8), **arrays)
    return archive.getvalue()


def load(stored: bytes) -> State:
    """The archive's checksums make any damage an exception."""
    with np.load(BytesIO(stored), allow_pickle=False) as archive:
        state: State = json.loads(
            archive["json"].tobytes(),
            object_hook=lambda node: archive[node[ARRAY]] if ARRAY in node else node,
        )
    return state

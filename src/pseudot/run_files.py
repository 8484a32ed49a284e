"""The names of a run folder's files, and its record."""

import json
from pathlib import Path
from typing import Any

from pseudot.errors import PseudotError
from pseudot.files import write_text
from pseudot.version import FORMAT, require_known_format

RECORD = "run.json"
MODEL = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"


def read_record(run: Path | str) -> dict[str, Any]:
    path = Path(run).expanduser() / RECORD
    if not path.is_file():
        raise PseudotError(f"{run} is not a run folder: it has no {RECORD}.")
    try:
        record = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise PseudotError(f"{path} is damaged: {error}") from error
    require_known_format(record.get("format"), path)
    return record


def write_record(run: Path, record: dict[str, Any]) -> None:
    write_text(run / RECORD, json.dumps({"format": FORMAT, **record}, indent=1, default=str) + "\n")

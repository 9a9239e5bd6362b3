"""Read the file of an imported dialect table, and say exactly where it is damaged."""

import json
from pathlib import Path
from typing import Any

from mlir_lens.ir.dialects.table import TABLE_FORMAT, Entries
from mlir_lens.ir.dialects.validation import entry_fault
from mlir_lens.server.settings.keys import SettingsError


class _Object(dict[str, Any]):
    """`json` keeps the last of two equal keys, which would hide a merge that kept both sides."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.conflicts = [key for key, value in pairs if value != self[key]]


def table_entries(path: Path, content: bytes) -> Entries:
    try:
        return _entries(json.loads(content, object_pairs_hook=_Object))
    except json.JSONDecodeError as error:
        fault = f"not a dialect table: invalid JSON at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        fault = "not a dialect table"
    except SettingsError as error:
        fault = str(error)
    raise SettingsError(f"{path}: {fault}; write it again with `mlir-lens --import-dialect`")


def _entries(table: Any) -> Entries:
    match table:
        case {"format": version} if version != TABLE_FORMAT:
            raise SettingsError(
                f"the table has format {version!r}, but this version of mlir-lens"
                f" reads format {TABLE_FORMAT}"
            )
        case {"format": _, "ops": _Object() as entries}:
            if entries.conflicts:
                raise SettingsError(f"op `{entries.conflicts[0]}` has two different entries")
            for name, entry in entries.items():
                if fault := entry_fault(entry):
                    raise SettingsError(f"op `{name}` is damaged: {fault}")
            return entries
    raise SettingsError("not a dialect table")

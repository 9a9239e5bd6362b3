"""The table of a user's own dialect, for which no hand-written semantics exist."""

from collections.abc import Iterator, Mapping

from mlir_lens.ir.dialects.generator import Record, documented_entries_of, op_name
from mlir_lens.ir.dialects.table import Entries


def user_entries_of(records: Mapping[str, Record]) -> Entries:
    """Documented entries, in which a write with `FullEffect` is also an "overwrite"."""
    entries = documented_entries_of(records)
    for op in (records[name] for name in records["!instanceof"].get("Op", ())):
        filled = set(_fully_written(op, records))
        for operand in entries[op_name(op, records)].get("operands", ()):
            if operand["name"] in filled and "read" not in operand["effects"]:
                operand["effects"].append("overwrite")
    return entries


def _fully_written(op: Record, records: Mapping[str, Record]) -> Iterator[str]:
    for argument, name in op["arguments"]["args"]:
        for decorator in records[argument["def"]].get("decorators", ()):
            effect = records[decorator["def"]]
            if effect.get("effect", "").endswith("::Write") and effect.get("effectOnFullRegion"):
                yield name

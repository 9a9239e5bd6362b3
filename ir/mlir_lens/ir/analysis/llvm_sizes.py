"""How many bytes an `llvm.alloca` takes, with the natural alignment of a 64-bit target."""

import re
from typing import NamedTuple

from mlir_lens.ir.analysis.constants import constant_integer
from mlir_lens.ir.analysis.sizes import POINTER_BYTES, element_bytes
from mlir_lens.ir.model import Operation
from mlir_lens.ir.syntax.grammar import parse_type

_MAX_DEPTH = 32
_POINTER = re.compile(r"\s*(?:!llvm\.)?ptr(?:<\d+>)?\s*")
_ARRAY = re.compile(r"\s*(?:!llvm\.)?array<\s*(\d{1,20})\s*x")
_STRUCT = re.compile(r'\s*(?:!llvm\.)?struct<\s*(?:"[^"]*"\s*,\s*)?(packed)?\s*\(\s*')
_BUILTIN = re.compile(r"\s*(\w+(?:<[^<>]*>)?)\s*")
_ARRAY_END, _STRUCT_END = re.compile(r">\s*"), re.compile(r"\)\s*>\s*")


class _Layout(NamedTuple):
    size: int
    alignment: int
    end: int  # of the type's text


def llvm_alloca_bytes(alloca: Operation) -> int | None:
    """None unless it is a constant."""
    count, each = constant_integer(alloca.operand("arraySize")), llvm_element_bytes(alloca)
    return None if count is None or count < 0 or each is None else count * each


def llvm_element_bytes(alloca: Operation) -> int | None:
    text = alloca.section.expand(alloca.attribute_text("elem_type") or "")
    layout = _layout(text, 0, 0) if text else None
    return layout.size if layout else None


def _layout(text: str, start: int, depth: int) -> _Layout | None:
    if depth > _MAX_DEPTH:
        return None
    if found := _POINTER.match(text, start):
        return _Layout(POINTER_BYTES, POINTER_BYTES, found.end())
    if found := _ARRAY.match(text, start):
        element = _layout(text, found.end(), depth + 1)
        if element and (end := _ARRAY_END.match(text, element.end)):
            return _Layout(int(found[1]) * element.size, element.alignment, end.end())
        return None
    if found := _STRUCT.match(text, start):
        return _struct_layout(text, found.end(), bool(found[1]), depth)
    found = _BUILTIN.match(text, start)
    size = element_bytes(parse_type(found[1])) if found else None
    return _Layout(size, size & -size, found.end()) if found and size else None


def _struct_layout(text: str, position: int, is_packed: bool, depth: int) -> _Layout | None:
    size, alignment = 0, 1
    while not (end := _STRUCT_END.match(text, position)):
        field = _layout(text, position + text.startswith(",", position), depth + 1)
        if field is None:
            return None
        if not is_packed:
            size += -size % field.alignment
            alignment = max(alignment, field.alignment)
        size, position = size + field.size, field.end
    return _Layout(size + -size % alignment, alignment, end.end())

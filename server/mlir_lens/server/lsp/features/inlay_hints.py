"""Inlay hints: the size of each allocation, and each operand that bufferizing would copy."""

from collections.abc import Iterator

from lsprotocol import types

from mlir_lens.ir import Operation, Span
from mlir_lens.ir.analysis.memory import ALLOCATION_OPS, allocation_size
from mlir_lens.server.lsp.document import Document
from mlir_lens.server.lsp.faults import contained
from mlir_lens.server.lsp.scheduler import Steps, gathered
from mlir_lens.server.lsp.sizes import size_words
from mlir_lens.server.lsp.traversal import operations_in


def inlay_hints(document: Document, params: types.InlayHintParams) -> Steps[list[types.InlayHint]]:
    if not document.configuration.inlay_hints:
        return []
    hints = yield from gathered(_hints(document, document.positions.span(params.range)))
    return sorted(hints, key=lambda hint: hint.position)


def _hints(document: Document, span: Span) -> Iterator[types.InlayHint | None]:
    for op in operations_in(document.snapshot, span):
        yield None
        if op.name in ALLOCATION_OPS and span.touches(op.code_end):
            with contained("Measuring an allocation"):
                yield _size_hint(document, op)


def _size_hint(document: Document, op: Operation) -> types.InlayHint | None:
    size = allocation_size(op)
    words = size_words(size) if size else None
    at = document.positions.position(op.code_end)
    return types.InlayHint(at, words, padding_left=True) if words else None

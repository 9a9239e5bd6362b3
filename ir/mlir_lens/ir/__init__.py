"""Read and check MLIR text. The public names are those in docs/api.md."""

from mlir_lens.ir.checks import check
from mlir_lens.ir.diagnostics import Diagnostic
from mlir_lens.ir.model import Operation
from mlir_lens.ir.snapshot import Snapshot, parse
from mlir_lens.ir.text import Span, TextEdit

__all__ = ["Diagnostic", "Operation", "Snapshot", "Span", "TextEdit", "check", "parse"]

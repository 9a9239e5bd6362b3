"""What `--explain` and docs/diagnostics.md say about a code."""

from textwrap import dedent
from typing import NamedTuple

from mlir_lens.ir.diagnostics import Severity


class Explanation(NamedTuple):
    severity: Severity
    summary: str
    text: str  # Markdown that ends with two `mlir` fences: a faulty example, and the same fixed


def explain(
    summary: str, why: str, faulty: str, fixed: str, severity: Severity = Severity.ERROR
) -> Explanation:
    why, faulty, fixed = (dedent(text).strip() for text in (why, faulty, fixed))
    text = f"{why}\n\nFaulty:\n\n```mlir\n{faulty}\n```\n\nFixed:\n\n```mlir\n{fixed}\n```\n"
    return Explanation(severity, summary, text)

"""Diagnostics: one module for each family."""

from mlir_lens.ir.diagnostics import Diagnostic
from mlir_lens.ir.snapshot import Snapshot


def check(snapshot: Snapshot) -> list[Diagnostic]:
    return sorted([*errors(snapshot), *warnings(snapshot)], key=lambda found: found.span)


def errors(snapshot: Snapshot) -> list[Diagnostic]:
    return []


def warnings(snapshot: Snapshot) -> list[Diagnostic]:
    return []

"""Diagnostics: one module for each family."""

from collections.abc import Generator

from mlir_lens.ir.checks import lifetimes
from mlir_lens.ir.checks.suppression import unsuppressed
from mlir_lens.ir.checks.verdicts import errors_in
from mlir_lens.ir.diagnostics import Diagnostic
from mlir_lens.ir.snapshot import Snapshot


def check(snapshot: Snapshot) -> list[Diagnostic]:
    """Errors and warnings, in the order of the text."""
    return sorted([*errors(snapshot), *warnings(snapshot)], key=lambda found: found.span)


def errors(snapshot: Snapshot) -> list[Diagnostic]:
    """What MLIR would reject."""
    found = [error for section in snapshot.sections for error in errors_in(section)]
    return unsuppressed(snapshot, found)


def warnings(snapshot: Snapshot) -> list[Diagnostic]:
    """Memory faults that MLIR accepts."""
    steps = warning_steps(snapshot)
    while True:
        try:
            next(steps)
        except StopIteration as finished:
            found: list[Diagnostic] = finished.value
            return found


def warning_steps(snapshot: Snapshot) -> Generator[None, None, list[Diagnostic]]:
    """Returns the warnings, and yields between slices of the work so that it can be dropped."""
    found = yield from lifetimes.steps(snapshot)
    return unsuppressed(snapshot, sorted(found, key=lambda warning: warning.span))

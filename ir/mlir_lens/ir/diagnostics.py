"""The one diagnostic type behind the editor and `--check`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from mlir_lens.ir.text import Span


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"


class Related(NamedTuple):
    span: Span
    message: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    message: str
    span: Span
    related: tuple[Related, ...] = ()
    severity: Severity = Severity.ERROR

"""What the families of errors report, and how the echoes of one fault become one diagnostic."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mlir_lens.ir.diagnostics import Diagnostic, Related
from mlir_lens.ir.text import Span

MAX_ECHOES = 20
_MAX_QUOTED = 200
_ECHOES = {"redefinition": "also defined here", "missing-terminator": "this ends the block"}


class Finding(NamedTuple):
    diagnostic: Diagnostic
    # What is at fault. Of the findings with one cause, the first is reported and links the others.
    cause: Hashable = None
    # Causes that this fault accounts for, so that their own findings would be mere consequences.
    # A pair of a code and a cause accounts for the findings with that code alone.
    explains: Sequence[Hashable] = ()

    def with_related(self, related: Related) -> "Finding":
        diagnostic = replace(self.diagnostic, related=(*self.diagnostic.related, related))
        return self._replace(diagnostic=diagnostic)


def error(
    code: str,
    message: str,
    span: Span,
    *related: Related,
    cause: Hashable = None,
    explains: Sequence[Hashable] = (),
) -> Finding:
    return Finding(Diagnostic(code, message, span, related), cause, explains)


def one_for_each_fault(findings: Iterable[Finding]) -> list[Diagnostic]:
    ordered = sorted(findings, key=lambda found: (found.diagnostic.span, found.diagnostic.code))
    explained = {cause for finding in ordered for cause in finding.explains}
    faults: dict[Hashable, list[Diagnostic]] = {}
    for diagnostic, cause, _ in ordered:
        if cause is None:
            faults[diagnostic] = [diagnostic]
        elif cause not in explained and (diagnostic.code, cause) not in explained:
            faults.setdefault(cause, []).append(diagnostic)
    return [_with_echoes(first, others[:MAX_ECHOES]) for first, *others in faults.values()]


def _with_echoes(first: Diagnostic, others: Sequence[Diagnostic]) -> Diagnostic:
    echoes = [Related(other.span, _ECHOES.get(other.code, "also used here")) for other in others]
    return replace(first, related=(*first.related, *echoes)) if echoes else first


def quoted(text: object) -> str:
    """Text from the file as part of a message: on one line, and not too long."""
    line = " ".join(str(text)[: 2 * _MAX_QUOTED].split())
    return f"`{line}`" if len(line) <= _MAX_QUOTED else f"`{line[:_MAX_QUOTED]}...`"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"

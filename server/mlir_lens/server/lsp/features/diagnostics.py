"""Diagnostics: pulled by clients that can, and otherwise pushed, errors ahead of warnings.

They are made as plain JSON, since all of a file's are sent again after each keystroke.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcException

from mlir_lens.ir import Diagnostic, checks
from mlir_lens.ir.diagnostics import Severity
from mlir_lens.ir.steps import Steps
from mlir_lens.server.lsp.document import Document
from mlir_lens.server.lsp.faults import contained
from mlir_lens.server.lsp.scheduler import Priority
from mlir_lens.server.lsp.server import Server
from mlir_lens.server.printable import printable

SOURCE = "mlir-lens"
OPTIONS = types.DiagnosticOptions(False, False, identifier=SOURCE)

# In characters. A short text is checked too quickly for two reports to be of use.
_SHORT, _LONG = 10_000, 500_000
_BLANKS = re.compile(r"(?:\s++|//[^\r\n]*+)*+")
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error.value,
    Severity.WARNING: types.DiagnosticSeverity.Warning.value,
    Severity.HINT: types.DiagnosticSeverity.Hint.value,
}


async def pull(server: Server, params: types.DocumentDiagnosticParams) -> dict[str, Any]:
    document = server.documents.get(params.text_document.uri)
    if document is None:
        return {"kind": "full", "items": []}
    try:
        await server.scheduler.finish(_error_steps(document), document, Priority.URGENT)
        await server.scheduler.finish(warning_steps(document), document, Priority.BACKGROUND)
    except JsonRpcContentModified:
        code, again = types.LSPErrorCodes.ServerCancelled, {"retriggerRequest": True}
        raise JsonRpcException("the document has changed", code, again) from None
    found = known(document) + (_from_verifier(document) if server.client.pulls_again else [])
    return {"kind": "full", "items": _items(document, found)}


def after_open(server: Server, document: Document) -> None:
    if len(document.text) < _LONG:
        after_change(server, document)
    else:
        server.start("Checking", _first_check(server, document, _begin_progress(server, document)))


def after_change(server: Server, document: Document) -> None:
    if _is_pushed(server, document.uri):
        server.start("Checking", _check(server, document))


def after_verifier(server: Server, document: Document) -> None:
    _publish(server, document)
    ask_to_pull(server)


def after_close(server: Server, uri: str) -> None:
    if _is_pushed(server, uri):
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


def ask_to_pull(server: Server) -> None:
    if server.client.pulls_again:
        server.workspace_diagnostic_refresh(None)


def known(document: Document) -> list[Diagnostic]:
    """Its errors, and the latest warnings."""
    reports = document.configuration.settings.reports
    return [each for each in (*_errors(document), *document.warnings) if reports(each.code)]


def warning_steps(document: Document) -> Steps[None]:
    """Bring `document.warnings` up to date."""
    if document.knows("warnings"):
        return
    found: Sequence[Diagnostic] = ()
    with contained("Checking lifetimes"):
        found = yield from checks.warning_steps(document.snapshot)
    document.warnings = document.remembered("warnings", lambda: found)


def converted(document: Document, diagnostic: Diagnostic) -> dict[str, Any]:
    range_of = document.positions.json_range
    return {
        "range": range_of(diagnostic.span),
        "message": diagnostic.message,
        "severity": _SEVERITIES[diagnostic.severity],
        "code": diagnostic.code,
        "source": SOURCE,
        "relatedInformation": [
            {"location": {"uri": document.uri, "range": range_of(span)}, "message": message}
            for span, message in diagnostic.related
        ],
    }


async def _check(server: Server, document: Document) -> None:
    await server.scheduler.finish(_error_steps(document), document, Priority.URGENT)
    shown: Sequence[Diagnostic] | None = None
    if len(document.text) > _SHORT:
        shown = document.warnings
        _publish(server, document)
    await server.scheduler.finish(warning_steps(document), document, Priority.BACKGROUND)
    if shown is None or list(shown) != list(document.warnings):
        _publish(server, document)


async def _first_check(server: Server, document: Document, progress: str | None) -> None:
    try:
        await server.scheduler.finish(_parse_steps(document), document, Priority.URGENT)
        if progress:
            report = types.WorkDoneProgressReport(message="checking")
            server.work_done_progress.report(progress, report)
        server.collector.after_first_check()
        await _check(server, document)
    finally:
        server.collector.after_first_check()
        if progress:
            server.work_done_progress.end(progress, types.WorkDoneProgressEnd())


def _begin_progress(server: Server, document: Document) -> str | None:
    if not server.client.capability("window.work_done_progress"):
        return None
    token, name = str(uuid4()), printable(PurePosixPath(unquote(document.uri)).name)
    # Parsing would be over before we could read the answer, so we do not wait for it.
    server.window_work_done_progress_create(types.WorkDoneProgressCreateParams(token))
    server.work_done_progress.begin(token, types.WorkDoneProgressBegin(name, message="reading"))
    return token


def _parse_steps(document: Document) -> Steps[None]:
    with contained("Reading"):
        _ = document.snapshot
    yield from ()


def _error_steps(document: Document) -> Steps[None]:
    _errors(document)
    yield from ()


def _errors(document: Document) -> Sequence[Diagnostic]:
    def compute() -> Sequence[Diagnostic]:
        with contained("Checking for errors"):
            return checks.errors(document.snapshot)
        return ()

    return document.remembered("errors", compute)


def _from_verifier(document: Document) -> list[Diagnostic]:
    """One fault gives one diagnostic, and ours explains more."""
    if not document.verifier_findings:
        return []
    line_of = document.positions.line_of
    faulty = {line_of(error.span.start) for error in _errors(document)}

    def lines_of(finding: Diagnostic) -> set[int]:
        # MLIR reports a wrong token that starts a line at the end of the code before it.
        return set(map(line_of, next(_BLANKS.finditer(document.text, finding.span.start)).span()))

    return [f for f in document.verifier_findings if faulty.isdisjoint(lines_of(f))]


def _items(document: Document, found: list[Diagnostic]) -> list[dict[str, Any]]:
    return [converted(document, each) for each in sorted(found, key=lambda each: each.span)]


def _is_pushed(server: Server, uri: str) -> bool:
    """A client that cannot be asked to pull again would not hear of the verifier's findings."""
    client = server.client
    return not client.pulls_diagnostics or (not client.pulls_again and uri in server.verifications)


def _publish(server: Server, document: Document) -> None:
    if _is_pushed(server, document.uri):
        own = [] if server.client.pulls_diagnostics else known(document)
        items = _items(document, own + _from_verifier(document))
        params = {"uri": document.uri, "version": document.version, "diagnostics": items}
        server.protocol.notify_plainly(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)

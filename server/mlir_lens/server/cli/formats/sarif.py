"""SARIF 2.1.0, for code scanning services."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from mlir_lens.ir.checks.catalog import CODES
from mlir_lens.server.cli.about import version
from mlir_lens.server.cli.findings import Finding, Place, Problem
from mlir_lens.server.cli.formats.json import dumps
from mlir_lens.server.printable import printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"error": "error", "warning": "warning", "hint": "note"}


def render(findings: Sequence[Finding], problems: Sequence[Problem]) -> str:
    rules = [_rule(code) for code in CODES]
    notifications = [{"level": "error", "message": _message(str(p))} for p in problems]
    run = {
        "tool": {"driver": {"name": "mlir-lens", "version": version(), "rules": rules}},
        "invocations": [
            {"executionSuccessful": not problems, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(finding) for finding in findings],
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(code: str) -> dict[str, object]:
    explanation = CODES[code]
    return {
        "id": code,
        "shortDescription": {"text": explanation.summary},
        "help": {"text": explanation.text, "markdown": explanation.text},
        "defaultConfiguration": {"level": _LEVELS[explanation.severity]},
    }


def _result(finding: Finding) -> dict[str, object]:
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": _message(finding.message),
        "locations": [_location(finding.path, finding.place)],
        "relatedLocations": [
            {"id": number, **_location(finding.path, place), "message": _message(message)}
            for number, (place, message) in enumerate(finding.related)
        ],
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message `{0}` is a placeholder, and `[text](target)` a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", text) if "](" in text else text}


def _location(path: str, place: Place) -> dict[str, object]:
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(Path(path))}, "region": region}}


def _uri(path: Path) -> str:
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))

"""An array with one object per diagnostic."""

import json
from collections.abc import Sequence

from mlir_lens.server.cli.findings import Finding, Place, Problem
from mlir_lens.server.printable import well_formed


def render(findings: Sequence[Finding], problems: Sequence[Problem]) -> str:
    return dumps([_diagnostic(finding) for finding in findings])


def dumps(value: object) -> str:
    """JSON in printable ASCII, in which a CI runner finds no command."""
    text = json.dumps(value, indent=2)
    return text.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b") + "\n"


def _diagnostic(finding: Finding) -> dict[str, object]:
    return {
        **_location(finding.path, finding.place),
        "severity": finding.severity,
        "code": finding.code,
        "message": well_formed(finding.message),
        "related": [
            {**_location(finding.path, place), "message": well_formed(message)}
            for place, message in finding.related
        ],
    }


def _location(path: str, place: Place) -> dict[str, object]:
    return {
        "path": well_formed(path),
        "line": place.line,
        "column": place.column,
        "end_line": place.end_line,
        "end_column": place.end_column,
    }

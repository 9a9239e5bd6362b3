"""`--explain` and `--version`."""

from mlir_lens.server.cli.console import CommandError, Status, write
from mlir_lens.server.settings.keys import unknown


def explain(code: str) -> Status:
    from mlir_lens.ir.checks.catalog import CODES

    if code not in CODES:
        raise CommandError(unknown("code", code, CODES))
    explanation = CODES[code]
    write(f"{code} ({explanation.severity}): {explanation.summary}\n\n{explanation.text.strip()}\n")
    return Status.CLEAN


def print_version() -> Status:
    write(f"mlir-lens {version()}\n")
    return Status.CLEAN


def version() -> str:
    from importlib import metadata

    return metadata.version("mlir-lens")

"""Run `--check`, `--apply` and a server exchange with the installed command that is named."""

import asyncio
import json
import subprocess
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

FAULTY = """\
func.func @f() -> i32 {
  %sum = arith.addi %late, %late : i32
  %late = arith.constant 1 : i32
  return %sum : i32
}
"""
SMALL_BUFFER = """\
func.func @f() {
  %tile = memref.alloc() : memref<4xf32>
  memref.dealloc %tile : memref<4xf32>
  return
}
"""


def main(command: str) -> None:
    checked = run(command, FAULTY, "--check", "--format", "json")
    assert checked.returncode == 1, checked
    assert {found["code"] for found in json.loads(checked.stdout)} == {"dominance"}, checked

    applied = run(command, SMALL_BUFFER, "--apply", "promote-to-stack")
    assert applied.returncode == 0 and "%tile = memref.alloca()" in applied.stdout, applied

    codes = asyncio.run(asyncio.wait_for(codes_from_server(command), timeout=120))
    assert codes == {"dominance"}, codes


def run(command: str, text: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([command, *arguments, "-"], input=text, capture_output=True, text=True)


async def codes_from_server(command: str) -> set[int | str | None]:
    client, uri = LanguageClient("installed", "1"), "untitled:faulty"
    await client.start_io(command, "--stdio")
    pulls = types.TextDocumentClientCapabilities(diagnostic=types.DiagnosticClientCapabilities())
    await client.initialize_async(
        types.InitializeParams(types.ClientCapabilities(text_document=pulls))
    )
    client.initialized(types.InitializedParams())
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "mlir", 1, FAULTY))
    )
    report = await client.text_document_diagnostic_async(
        types.DocumentDiagnosticParams(types.TextDocumentIdentifier(uri))
    )
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return {diagnostic.code for diagnostic in report.items}


if __name__ == "__main__":
    main(sys.argv[1])

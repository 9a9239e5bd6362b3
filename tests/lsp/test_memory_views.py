"""Inlay hints and code lenses."""

import pytest
from pygls.exceptions import JsonRpcException

from lsp.samples import SMALL_BUFFER

ALLOCATIONS = """
func.func private @declared()
func.func @f(%n: index) -> (memref<1024xf32>, memref<?x4xi8>) {
  %heap = memref.alloc() : memref<1024xf32> loc(unknown)
  %rows = memref.alloc(%n) : memref<?x4xi8>
  %stack = memref.alloca() : memref<3xi64>
  return %heap, %rows : memref<1024xf32>, memref<?x4xi8>
}
"""


def hints(buffer, start=0):
    return buffer.ask("inlayHint", range=buffer.range(start, len(buffer.text)))


def test_size_follows_each_allocation(editor):
    buffer = editor.open(ALLOCATIONS)
    found = [(buffer.text[: buffer.offset(h["position"])][-4:], h["label"]) for h in hints(buffer)]
    assert found == [("f32>", "4 KiB"), ("xi8>", "%n * 4 bytes"), ("i64>", "24 bytes")]
    assert len(hints(buffer, buffer.text.index("%stack"))) == 1


def test_lens_of_each_function_with_a_body(editor):
    [lens] = editor.open(ALLOCATIONS).ask("codeLens")
    assert lens["range"]["start"]["line"] == 1 and "command" not in lens
    title = editor.request("codeLens/resolve", lens)["command"]["title"]
    assert title.startswith("stack 24 bytes · peak heap 4 KiB + dynamic · ")


def test_lens_counts_the_transforms_that_its_command_lists(linking_editor):
    [lens] = linking_editor.open(SMALL_BUFFER).ask("codeLens")
    command = linking_editor.request("codeLens/resolve", lens)["command"]
    listed = linking_editor.request("mlirLens/transforms", *command["arguments"])
    available = [each for each in listed if not each["refusal"]]
    assert command["command"] == "mlirLens.transforms"
    assert available and f" · {len(available)} transform" in command["title"]


def test_stale_lens_is_refused(editor):
    buffer = editor.open(SMALL_BUFFER)
    [lens] = buffer.ask("codeLens")
    buffer.change((0, 0, "\n"))
    with pytest.raises(JsonRpcException) as raised:
        editor.request("codeLens/resolve", lens)
    assert raised.value.code == -32801

import pytest

from lsp.samples import USE_AFTER_FREE, USE_BEFORE_DEFINITION

PADDING = "// padding\n" * 1000


def test_pull_is_complete_and_nothing_is_pushed(editor):
    buffer = editor.open(USE_BEFORE_DEFINITION + USE_AFTER_FREE)
    error, warning = buffer.pulled()
    assert (error["code"], error["severity"], buffer.place(error["range"])) == (
        "dominance",
        1,
        (2, "%a"),
    )
    assert buffer.place(error["relatedInformation"][0]["location"]["range"]) == (3, "%a")
    assert (warning["code"], warning["severity"]) == ("use-after-free", 2)
    assert buffer.uri not in editor.client.diagnostics


@pytest.mark.parametrize("padding", ["", PADDING], ids=["short", "long"])
def test_push_follows_edits_and_clears_on_close(plain_editor, padding):
    buffer = plain_editor.open(USE_BEFORE_DEFINITION + USE_AFTER_FREE + padding)
    buffer.pushed(["dominance", "use-after-free"])
    buffer.replace("  %b = arith.negf %a : f32\n", "")
    [warning] = buffer.pushed(["use-after-free"])
    assert warning["range"]["start"]["line"] == buffer.position(buffer.text.index("%v ="))["line"]
    buffer.close()
    buffer.pushed([])


def test_push_carries_the_version(plain_editor):
    published = plain_editor.client.wait_for_notification("textDocument/publishDiagnostics")
    buffer = plain_editor.open("")
    buffer.pushed([])
    buffer.change((0, 0, "}"))
    params = plain_editor.run(published)
    assert (params.uri, params.version) == (buffer.uri, 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [("module {\n" * 300 + "}\n" * 300, "nested more than 200"), ("ML\xefR\0\0", "bytecode")],
    ids=["nesting", "bytecode"],
)
def test_text_that_is_not_read_gets_one_message(editor, text, words):
    buffer = editor.open("$0" + text)
    [found] = buffer.pulled()
    assert words in found["message"]
    assert (buffer.hover(), buffer.ask("documentSymbol"), buffer.actions()) == (None, [], [])


def test_long_first_open_reports_progress(editor):
    editor.client.progress_reports.clear()
    editor.open(USE_BEFORE_DEFINITION + PADDING * 50).close()
    reports = editor.client.progress_reports
    editor.until(lambda: any(steps and steps[-1].kind == "end" for steps in reports.values()))
    [steps] = reports.values()
    assert steps[0].kind == "begin"

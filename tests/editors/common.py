"""What the tests of both editors share."""

import os
import shutil
import sys
import time
from pathlib import Path

from mlir_lens.ir import parse
from mlir_lens.transforms import Options, apply, plan
from support.tools import require

ROOT = Path(__file__).parents[2]
SERVER = Path(sys.executable).with_name("mlir-lens")
SAMPLE = Path(__file__).with_name("sample.mlir").read_text("utf-8")
# Its URI needs escapes.
SAMPLE_NAME = "größe 100%.mlir"
# Only a failing test waits so long.
PATIENCE_SECONDS = 180
_POLL_SECONDS = 0.1


def editor_program(name):
    """The one that .ci/install-editors has installed, or else the one on PATH."""
    return shutil.which(name, path=ROOT / ".editors/bin") or require(name)


def environment(home, *path):
    """Keeps an editor away from the user's own configuration."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "VSCODE_", "NVIM"))}
    return {**kept, "HOME": str(home), "PATH": os.pathsep.join([*map(str, path), kept["PATH"]])}


def until(look, is_ready=bool):
    """What `look` sees, as soon as that is ready."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_ready(seen := look()):
        assert time.monotonic() < deadline, f"gave up waiting; last seen: {seen!r}"
        time.sleep(_POLL_SECONDS)
    return seen


def until_equal(look, expected):
    until(look, lambda seen: seen == expected)


def until_contains(look, words):
    return until(look, lambda seen: words in seen)


def position_of(words, text=SAMPLE):
    """The line and column, from 1, one character into the first occurrence."""
    before = text[: text.index(words) + 1].split("\n")
    return len(before), len(before[-1]) + 1


def transformed(name, value, **options):
    """The sample after a transform of the op that defines `value`."""
    op = parse(SAMPLE).operation_at(SAMPLE.index(f"{value} =") + 1)
    return apply(plan(name, op, Options(**options))).snapshot.text

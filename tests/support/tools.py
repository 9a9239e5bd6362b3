"""Find the outside programs that tests compare with."""

import os
import shutil

import pytest

LLVM_VERSION = 22


def require(name):
    """The path of a tool. Without it the test is skipped, or fails where tools are required."""
    if path := shutil.which(f"{name}-{LLVM_VERSION}") or shutil.which(name):
        return path
    return unavailable(f"neither {name}-{LLVM_VERSION} nor {name} is on PATH")


def unavailable(reason):
    # CI sets the variable, so that a broken installation cannot pass by skipping everything.
    if os.environ.get("MLIR_LENS_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{reason}, and MLIR_LENS_REQUIRE_TOOLS=1", pytrace=False)
    pytest.skip(reason, allow_module_level=True)

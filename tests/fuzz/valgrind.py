"""Let valgrind say which programs really misuse memory."""

import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from fuzz.batch import link
from support import oracle
from support.tools import require

PROGRAM_FRAME = re.compile(r"p(\d+)_main")
# Valgrind merges errors whose innermost frames agree, as they would deep inside the C library's
# printf. This one branches on the value itself, right below the program's frames.
PRINTING = """
static volatile long odd;
void printI64(long value) { if (value & 1) odd++; }
void printU64(long value) { if (value & 1) odd++; }
void printNewline(void) {}
"""


def judge(programs):
    """For each program, the set of valgrind's error kinds, such as `InvalidRead`."""
    llvm_ir = oracle.run(
        [require("mlir-translate"), "--mlir-to-llvmir"], oracle.lower(link(programs))
    )
    with tempfile.TemporaryDirectory() as name:
        code, printing, executable, log = (
            Path(name, file) for file in ("code.o", "printing.c", "programs", "log.xml")
        )
        llc = [require("llc"), "-O0", "--filetype=obj", "--relocation-model=pic", "-o", code]
        oracle.run(llc, _returning_zero(llvm_ir))
        printing.write_text(PRINTING)
        oracle.run([require("cc"), code, printing, "-o", executable])
        flags = ["--leak-check=full", "--error-limit=no", "--xml=yes", f"--xml-file={log}"]
        oracle.run([require("valgrind"), *flags, executable])
        errors = ElementTree.parse(log).findall("error")
    kinds = [set() for _ in programs]
    for error in errors:
        for frame in error.find("stack").iter("fn"):
            if match := PROGRAM_FRAME.fullmatch(frame.text):
                kinds[int(match[1])].add(error.findtext("kind"))
    return kinds


def _returning_zero(llvm_ir):
    """C's start-up code takes an exit status from `main`, and ours returns nothing."""
    entry = "define i32 @main() {\n  call void @programs()\n  ret i32 0\n}\n"
    return llvm_ir.replace("@main(", "@programs(") + entry

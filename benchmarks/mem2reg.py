"""Time `mlir-lens --apply mem2reg` on one function with many slots, beside `mlir-opt --mem2reg`.

Each figure is the least CPU time of several runs of the whole process.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mlir-opt", default="mlir-opt-22")
    arguments = parser.parse_args()
    lens = [str(Path(sys.executable).with_name("mlir-lens")), "--apply", "mem2reg"]
    opt = [arguments.mlir_opt, "--mlir-disable-threading"]

    print("| Shape | Slots | Lines | mlir-lens | `mlir-opt --mem2reg` |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "slots.mlir")
        for name, shape in SHAPES.items():
            for slots in arguments.slots:
                lines = list(function(shape, slots))
                path.write_text("\n".join(lines), "utf-8")
                ours, result = measure([*lens, str(path)], arguments.runs)
                theirs, peer = measure([*opt, "--mem2reg", str(path)], arguments.runs)
                if "alloca" in result:
                    sys.exit(f"{name}: mlir-lens left a slot")
                subprocess.run(opt, input=result, text=True, check=True, stdout=subprocess.DEVNULL)
                peer_cell = (
                    "promotes none" if peer.count("= memref.alloca") == slots else f"{theirs:.2f} s"
                )
                print(f"| {name} | {slots:,} | {len(lines):,} | {ours:.2f} s | {peer_cell} |")


def measure(command: Sequence[str], runs: int) -> tuple[float, str]:
    times, output = [], ""
    for _ in range(runs):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times), output


def function(shape: Callable[[int], Iterator[str]], slots: int) -> Iterator[str]:
    """Every slot is set at the top and read at the bottom, so it is live throughout."""
    yield "func.func @f(%flag: i1, %n: index, %sum0: i32) -> i32 {"
    for n in range(slots):
        yield f"  %slot{n} = memref.alloca() : memref<i32>"
        yield f"  memref.store %sum0, %slot{n}[] : memref<i32>"
    yield from shape(slots)
    for n in range(slots):
        yield f"  %last{n} = memref.load %slot{n}[] : memref<i32>"
        yield f"  %sum{n + 1} = arith.addi %sum{n}, %last{n} : i32"
    yield f"  return %sum{slots} : i32"
    yield "}"


def update(n: int, indent: str = "  ") -> Iterator[str]:
    yield f"{indent}%old{n} = memref.load %slot{n}[] : memref<i32>"
    yield f"{indent}%new{n} = arith.muli %old{n}, %old{n} : i32"
    yield f"{indent}memref.store %new{n}, %slot{n}[] : memref<i32>"


def straight(slots: int) -> Iterator[str]:
    for n in range(slots):
        yield from update(n)


def branches(slots: int) -> Iterator[str]:
    for n in range(slots):
        yield f"  cf.cond_br %flag, ^write{n}, ^join{n}"
        yield f"^write{n}:"
        yield from update(n)
        yield f"  cf.br ^join{n}"
        yield f"^join{n}:"


def branches_in_loop(slots: int) -> Iterator[str]:
    yield "  cf.br ^head"
    yield "^head:"
    yield from branches(slots)
    yield "  cf.cond_br %flag, ^head, ^done"
    yield "^done:"


def regions(slots: int) -> Iterator[str]:
    yield "  scf.for %i = %n to %n step %n {"
    for n in range(slots):
        yield "    scf.if %flag {"
        yield from update(n, "      ")
        yield "    }"
    yield "  }"


SHAPES = {
    "one block": straight,
    "a branch for each slot": branches,
    "the same in one loop": branches_in_loop,
    "`scf.if`s in one `scf.for`": regions,
}

if __name__ == "__main__":
    main()

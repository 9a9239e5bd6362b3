"""Long chains, deep nests and many paths end with an answer or in silence."""

from mlir_lens.ir import checks, parse
from mlir_lens.ir.checks.lifetimes import function

BUFFER = "memref<4xf32>"
LONG = 10_000


def snapshot_of(*lines, parameters=""):
    body = "\n".join([f"%b0 = memref.alloc() : {BUFFER}", *lines, "return"])
    return parse(f"func.func @f(%x: f32{parameters}) {{\n{body}\n}}\n")


def codes(*lines, parameters=""):
    return [found.code for found in checks.warnings(snapshot_of(*lines, parameters=parameters))]


def free(name="%b0"):
    return f"memref.dealloc {name} : {BUFFER}"


def use(name="%b0"):
    return f"affine.store %x, {name}[0] : {BUFFER}"


def test_a_long_chain_of_views():
    views = (f"%b{n + 1} = memref.cast %b{n} : {BUFFER} to {BUFFER}" for n in range(LONG))
    assert codes(*views, free(), use(f"%b{LONG}")) == ["use-after-free"]


def test_a_long_chain_of_blocks():
    blocks = (f"cf.br ^b{n}(%b{n} : {BUFFER})\n^b{n}(%b{n + 1}: {BUFFER}):" for n in range(LONG))
    assert codes(*blocks, free(), use(f"%b{LONG}")) == ["use-after-free"]


def test_branches_that_join_again_do_not_multiply():
    parameters = "".join(f", %c{n}: i1" for n in range(200))
    choices = (
        f"%b{n + 1} = scf.if %c{n} -> {BUFFER} {{ scf.yield %b{n} : {BUFFER} }} else {{ scf.yield %b0 : {BUFFER} }}"
        for n in range(200)
    )
    assert codes(*choices, free(), use("%b200"), parameters=parameters) == ["use-after-free"]


def test_too_many_paths_end_in_silence():
    """With all the first halves tested first, these pairs take 2^40 nodes."""
    parameters = "".join(f", %c{n}: i1, %d{n}: i1" for n in range(40))
    lines = ["%any0 = arith.constant false", f"%v = memref.cast %b0 : {BUFFER} to {BUFFER}"]
    lines += [f"%s{n} = arith.select %c{n}, %b0, %v : {BUFFER}" for n in range(40)]
    for n in range(40):
        lines += [
            f"%both{n} = arith.andi %c{n}, %d{n} : i1",
            f"%any{n + 1} = arith.ori %any{n}, %both{n} : i1",
        ]
    assert codes(*lines, f"scf.if %any40 {{ {free()} }}", parameters=parameters) == []


def test_deeply_nested_loops_end():
    loops = [f"affine.for %i{n} = 0 to 100 {{" for n in range(150)]
    assert codes(free(), use(), *loops, free(), "}" * 150) == ["use-after-free"]


def test_tidy_buffers_are_not_followed(monkeypatch):
    followed = []
    monkeypatch.setattr(function, "_run", lambda root, *_: followed.append(root.name) or {})
    names = [f"%b{n}" for n in range(1, 300)]
    allocs = [f"{name} = memref.alloc() : {BUFFER}\n{use(name)}" for name in names]
    guarded = [f"scf.if %true {{ {free(name)} }}" for name in names]
    codes("%true = arith.constant true", *allocs, *guarded, free(), free())
    in_blocks = [f"{alloc}\ncf.br ^b{n}\n^b{n}:" for n, alloc in enumerate(allocs)]
    codes(*in_blocks, *map(free, names), free(), use())
    assert followed == ["%b0", "%b0"]


def test_the_work_comes_in_slices():
    pairs = [
        f"%b{n} = memref.alloc() : {BUFFER}\n{free(f'%b{n}')}\n{use(f'%b{n}')}"
        for n in range(1, 50)
    ]
    assert len(list(checks.warning_steps(snapshot_of(*pairs)))) >= len(pairs)

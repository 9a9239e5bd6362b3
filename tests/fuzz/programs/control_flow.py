"""Branches and loops that always end.

Every construct is called as `construct(b, inputs, body)` and returns its results. `body` takes
values and returns values of the same types: a loop carries them round, and a branch calls `body`
once for each arm. Exactly one arm runs.
"""

from contextlib import contextmanager

from fuzz.programs.builder import Value, names, operands, types


def nest(b, table, inputs, body):
    """Write a construct drawn from a weighted table."""
    construct = b.weighted(table)
    with b.nested():
        if construct in NEEDS_BLOCKS and not b.current.allows_blocks:
            return execute_region(b, inputs, lambda values: construct(b, values, body))
        return construct(b, inputs, body)


def scf_if(b, inputs, body):
    return _two_arms(b, "scf", f"scf.if {b.condition()}", inputs, body)


def affine_if(b, inputs, body, test=None):
    test = test or b.pick("s0 - 2 >= 0", "s0 mod 2 == 0", "2 - s0 >= 0")
    return _two_arms(b, "affine", f"affine.if affine_set<()[s0] : ({test})>()[%n]", inputs, body)


def only_if(b, inputs, body):
    """An `scf.if` whose `else` does nothing, and is left out where it can be."""
    if inputs:
        arms = iter([body, lambda values: values])
        return scf_if(b, inputs, lambda values: next(arms)(values))
    with b.region(f"scf.if {b.condition()}"):
        body([])
    return []


def index_switch(b, inputs, body):
    selector = b.convert("which", "arith.index_cast", b.below(3), "index")
    results, assignment = results_like(b, inputs)
    b.emit(f"{assignment}scf.index_switch {selector}" + (f" -> {types(inputs)}" if inputs else ""))
    for arm in [*(f"case {number}" for number in b.times(1, 2)), "default"]:
        with b.region(arm):
            b.emit(f"scf.yield {operands(body(inputs))}")
    return results


def execute_region(b, inputs, body):
    results, assignment = results_like(b, inputs)
    with b.region(f"{assignment}scf.execute_region{arrow(inputs)}", allows_blocks=True):
        b.emit(f"scf.yield {operands(body(inputs))}")
    return results


def alloca_scope(b, inputs, body):
    results, assignment = results_like(b, inputs)
    with b.region(f"{assignment}memref.alloca_scope{arrow(inputs)}"):
        terminate(b, "memref.alloca_scope.return", body(inputs))
    return results


def scf_for(b, inputs, body):
    type = b.pick("index", "index", "index", "i32")
    lower, step = b.pick(0, 0, 1, 3), b.pick(1, 1, 2, 3)
    upper = b.constant(lower + b.pick(0, 1, 2, 3, 3, 4) * step - b.pick(0, step - 1), type)
    if type == "index" and b.chance(0.3):
        upper = Value("%n", "index")
    counter = b.value("i", type)
    bounds = f"{b.constant(lower, type)} to {upper} step {b.constant(step, type)}"
    suffix = "" if type == "index" else f" : {type}"
    return _counted(b, "scf", counter, bounds, suffix, inputs, body)


def affine_for(b, inputs, body):
    bounds = b.pick(
        "0 to 3",
        "0 to 4",
        "1 to 8 step 3",
        "2 to 2",
        "0 to %n",
        "affine_map<()[s0] -> (s0 - 1)>()[%n] to 7 step 2",
        "max affine_map<()[s0] -> (s0, 2)>()[%n] to 6",
        "0 to min affine_map<()[s0] -> (s0 * 2, 5)>()[%n] step 2",
    )
    return _counted(b, "affine", b.value("i", "index"), bounds, "", inputs, body)


def scf_while(b, inputs, body):
    """The body goes before the test or after it."""
    inputs = [b.below(4), *inputs]
    results, assignment = results_like(b, inputs)
    before, after = arguments_like(b, inputs), arguments_like(b, inputs)
    body_is_first = b.chance(0.3)
    signature = f"({types(inputs)}) -> ({types(inputs)})"
    with b.region(f"{assignment}scf.while ({_bindings(before, inputs)}) : {signature}", None):
        fuel = b.offer(before[0])
        forwarded = [fuel, *(body(before[1:]) if body_is_first else before[1:])]
        b.emit(f"scf.condition({_remains(b, fuel)}) {operands(forwarded)}")
    with b.region("} do"):
        b.label("^bb0", after)
        fuel = b.offer(after[0])
        carried = after[1:] if body_is_first else body(after[1:])
        b.emit(f"scf.yield {operands([_spend(b, fuel), *carried])}")
    return results[1:]


def cf_diamond(b, inputs, body):
    arms, join = [b.fresh("^then"), b.fresh("^else")], b.fresh("^join")
    b.emit(f"cf.cond_br {b.condition()}, {names(arms)}")
    for arm in arms:
        b.label(arm)
        with b.scope():
            b.emit(f"cf.br {successor(join, body(inputs))}")
    results = arguments_like(b, inputs)
    b.label(join, results)
    return results


def cf_loop(b, inputs, body):
    header, inside, done = b.fresh("^header"), b.fresh("^body"), b.fresh("^done")
    inputs = [b.below(5), *inputs]
    b.emit(f"cf.br {successor(header, inputs)}")
    fuel, *carried = arguments = arguments_like(b, inputs)
    b.label(header, arguments)
    b.emit(f"cf.cond_br {_remains(b, fuel)}, {inside}, {done}")
    b.label(inside)
    with b.scope():
        b.offer(fuel)
        b.emit(f"cf.br {successor(header, [_spend(b, fuel), *body(carried)])}")
    b.label(done)
    return carried


def random_graph(b, inputs, body):
    """Blocks joined at random: irreducible loops, repeated edges and unreachable blocks.

    Each block spends fuel, and an edge backwards is taken only while some remains. llvm branches
    cannot carry buffers, so this construct takes no inputs.
    """
    assert not inputs
    dialect = b.pick("cf", "llvm")
    blocks = [b.fresh("^block") for _ in b.times(3, 6)]
    start = b.constant(6, "i32")
    _branch_forwards(b, dialect, blocks[:2], start)
    for position, block in enumerate(blocks[:-1], 1):
        fuel = b.value("fuel", "i32")
        b.label(block, [fuel])
        with b.scope():
            b.offer(fuel)
            body([])
            left = _spend(b, fuel)
            if b.chance(0.45):
                back = successor(b.pick(*blocks[:position]), [left])
                onward = successor(b.pick(*blocks[position:]), [left])
                b.emit(f"{dialect}.cond_br {_remains(b, left)}, {back}, {onward}")
            else:
                _branch_forwards(b, dialect, blocks[position : position + 3], left)
    b.label(blocks[-1], [b.value("fuel", "i32")])
    return []


BRANCHES = {scf_if: 4, affine_if: 1, index_switch: 1, cf_diamond: 3, execute_region: 1}
LOOPS = {scf_for: 4, affine_for: 2, scf_while: 2, cf_loop: 2}
NEEDS_BLOCKS = {cf_diamond, cf_loop, random_graph}


@contextmanager
def counting(b, upper, lower=None):
    """A plain loop in steps of one, for visiting the elements of a buffer."""
    at = b.value("k", "index")
    with b.region(f"scf.for {at} = {lower or b.constant(0)} to {upper} step {b.constant(1)}"):
        yield at


def results_like(b, values):
    return b.results([value.type for value in values])


def arguments_like(b, values):
    return [b.value("carried", value.type) for value in values]


def arrow(values):
    return f" -> ({types(values)})" if values else ""


def successor(block, values):
    return f"{block}({operands(values)})" if values else block


def terminate(b, terminator, values):
    """People mostly leave out a terminator that carries nothing."""
    if values or b.chance(0.2):
        b.emit(f"{terminator} {operands(values)}")


def _two_arms(b, dialect, head, inputs, body):
    results, assignment = results_like(b, inputs)
    for opening, closing in ((f"{assignment}{head}{arrow(inputs)}", None), ("} else", "}")):
        with b.region(opening, closing):
            terminate(b, f"{dialect}.yield", body(inputs))
    return results


def _counted(b, dialect, counter, bounds, suffix, inputs, body):
    results, assignment = results_like(b, inputs)
    carried = arguments_like(b, inputs)
    clause = f" iter_args({_bindings(carried, inputs)}){arrow(inputs)}" if inputs else ""
    with b.region(f"{assignment}{dialect}.for {counter} = {bounds}{clause}{suffix}"):
        if counter.type == "index":
            counter = b.convert("trip", "arith.index_cast", counter, "i32")
        b.offer(counter)
        terminate(b, f"{dialect}.yield", body(carried))
    return results


def _branch_forwards(b, dialect, blocks, fuel):
    first, second, third = (successor(b.pick(*blocks), [fuel]) for _ in range(3))
    kind = b.pick("br", "cond_br", "cond_br", "switch")
    if kind == "br":
        b.emit(f"{dialect}.br {first}")
    elif kind == "cond_br":
        b.emit(f"{dialect}.cond_br {b.condition()}, {first}, {second}")
    elif dialect == "cf":
        b.emit(f"cf.switch {b.below(3).typed}, [default: {first}, 0: {second}, 1: {third}]")
    else:
        b.emit(f"llvm.switch {b.below(3).typed}, {first} [0: {second}, 1: {third}]")


def _bindings(arguments, values):
    return ", ".join(f"{name} = {value}" for name, value in zip(arguments, values, strict=True))


def _remains(b, fuel):
    return b.compare("sgt", fuel, b.constant(0, "i32"))


def _spend(b, fuel):
    return b.op("left", f"arith.subi {fuel}, {b.constant(1, 'i32')}", "i32")

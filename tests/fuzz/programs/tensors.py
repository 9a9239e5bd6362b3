"""Tensor functions whose values are reused after they are written to, so that copies matter."""

from dataclasses import dataclass

from fuzz.programs import control_flow as flow
from fuzz.programs.builder import Value, names, operands

IDENTITY = "affine_map<(d0) -> (d0)>"
LENGTHS = (4, 4, 4, 8)


@dataclass(frozen=True)
class Tensor(Value):
    """A row of i32, all defined. The length is known to us even where the type has `?`."""

    length: int

    def like(self, value):
        return Tensor(value.name, value.type, self.length)


@dataclass(frozen=True)
class Blank(Value):
    """A row whose elements are undefined: a destination for ops that write them all."""

    length: int


@dataclass(frozen=True)
class Callee:
    name: str
    arguments: list
    results: list


def write_program(b):
    callees = []
    for _ in b.times(1, 2):
        callees.append(_write_callee(b, callees))
    with b.function("@kernel"):
        for callee in callees:
            b.offer(callee)
        _call(b, callees[-1])
        _statements(b, 1, 3)
        _show_some(b, 4)
    b.write_main("@kernel")


def _write_callee(b, earlier):
    name = b.fresh("@compute")
    arguments = []
    for _ in b.times(1, 3):
        length = b.pick(*LENGTHS)
        arguments.append(Tensor(b.fresh("%argument"), _type(b.pick(length, length, "?")), length))
    marked = [
        Value(a.name, a.type + " {bufferization.writable = false}" * b.chance(0.1))
        for a in arguments
    ]
    with b.function(name, marked) as returned:
        b.current.allows_blocks = False  # the oracle has to inline it
        for thing in (*earlier, *arguments):
            b.offer(thing)
        _statements(b, 2, 4)
        _show_some(b, 1)
        returned.extend(_any_tensor(b) for _ in b.times(1, 2))
    return Callee(name, arguments, returned)


def _statements(b, least, most):
    for _ in b.times(least, most):
        b.weighted(STATEMENTS)(b)


def _type(length):
    return f"tensor<{length}xi32>"


def _define(b, stem, op, length):
    return _offer(b, b.define(stem, op, _type(length)), length)


def _offer(b, value, length):
    return b.offer(Tensor(value.name, value.type, length))


def _any_tensor(b):
    tensors = b.visible(Tensor)
    return b.pick(*tensors, *tensors[-2:])


def _tensor(b, length, type=None):
    """A tensor of this length and type: an old one if there is any."""
    type = type or _type(length)
    old = [tensor for tensor in b.visible(Tensor) if tensor.length == length]
    tensor = b.pick(*old, old[-1]) if old and b.chance(0.9) else _create(b, length)
    return (
        tensor
        if tensor.type == type
        else _offer(b, b.convert("cast", "tensor.cast", tensor, type), length)
    )


def _static_tensor(b):
    return _tensor(b, b.pick(*LENGTHS))


def _create(b, length=None):
    length = length or b.pick(*LENGTHS)
    type, kind = (
        _type(length),
        b.pick("constant", "constant", "elements", "blank", "blank", "splat"),
    )
    if kind == "constant":
        return _define(
            b,
            "constant",
            f"arith.constant dense<{b.random.sample(range(99), length)}> : {type}",
            length,
        )
    if kind == "elements":
        elements = b.random.choices([b.number(), b.number()], k=length)
        return _define(b, "listed", f"tensor.from_elements {names(elements)} : {type}", length)
    if kind == "splat":
        return _define(b, "splat", f"tensor.splat {b.number()} : {type}", length)
    return _fill(b, _blank(b, length))


def _blank(b, length):
    old = [blank for blank in b.visible(Blank) if blank.length == length]
    if old and b.chance(0.7):
        blank = b.pick(*old)
    else:
        op = b.pick("tensor.empty()", "bufferization.alloc_tensor()")
        blank = b.offer(Blank(b.op("blank", op, _type(length)).name, _type(length), length))
    return Tensor(blank.name, blank.type, length)


def _fill(b, target=None):
    target = target or _any_tensor(b)
    op = f"linalg.fill ins({b.number().typed}) outs({target.typed}) -> {target.type}"
    return b.offer(target.like(b.define("filled", op, target.type)))


def _insert(b, target=None):
    target = target or _any_tensor(b)
    op = f"tensor.insert {b.number()} into {target}[{b.index_below(target.length)}]"
    return b.offer(target.like(b.op("inserted", op, target.type)))


def _extract(b):
    source = _any_tensor(b)
    b.show(
        b.define(
            "read",
            f"tensor.extract {source}[{b.index_below(source.length)}] : {source.type}",
            "i32",
        )
    )


def _dim(b):
    source = _any_tensor(b)
    b.show(b.define("length", f"tensor.dim {source}, {b.constant(0)} : {source.type}", "index"))


def _slice(b, whole):
    """The text of a slice of half of the tensor."""
    half = whole.length // 2
    if b.chance(0.2):
        return f"[{b.pick(0, 1)}] [{half}] [2]"
    offset = b.random.randint(0, half) if b.chance(0.6) else b.index_below(half + 1)
    return f"[{offset}] [{half}] [1]"


def _extract_slice(b, whole=None, place=None):
    whole = whole or _static_tensor(b)
    half = whole.length // 2
    op = f"tensor.extract_slice {whole}{place or _slice(b, whole)} : {whole.type} to {_type(half)}"
    return _define(b, "slice", op, half)


def _insert_slice(b, whole=None, place=None, part=None):
    whole = whole or _static_tensor(b)
    part = part or _tensor(b, whole.length // 2)
    op = f"tensor.insert_slice {part} into {whole}{place or _slice(b, whole)}"
    return _define(b, "merged", f"{op} : {part.type} into {whole.type}", whole.length)


def _update_slice(b, whole=None):
    """Take a slice, write to it and put it back, most often where it came from."""
    whole = whole or _static_tensor(b)
    place = _slice(b, whole)
    return _update_at(b, whole, place)


def _update_at(b, whole, place):
    part = taken = _extract_slice(b, whole, place)
    for _ in b.times(1, 2):
        steps = [_fill, _insert, _generic, _through_call, _write_reshaped, _update_slice]
        if b.may_nest:
            steps.append(lambda b, row: _control_flow(b, [row])[0])
        part = b.pick(*steps[: None if part.length > 2 else 4])(b, part)
    if b.chance(0.2):
        _statements(b, 1, 1)
    return _insert_slice(
        b, whole, place if b.chance(0.8) else None, part if b.chance(0.9) else taken
    )


def _tile_loop(b):
    """The halves are taken from what the loop carries, or from what it started with."""
    whole = _static_tensor(b)
    half, at = whole.length // 2, b.value("i", "index")
    result, carried = b.value("tiled", whole.type), whole.like(b.value("carried", whole.type))
    bounds = f"{b.constant(0)} to {b.constant(whole.length)} step {b.constant(half)}"
    head = f"{result} = scf.for {at} = {bounds} iter_args({carried} = {whole}) -> ({whole.type})"
    with b.nested(), b.region(head):
        updated = _update_at(b, b.pick(carried, carried, whole), f"[{at}] [{half}] [1]")
        _show_some(b, b.pick(0, 1))
        b.emit(f"scf.yield {updated.typed}")
    b.offer(whole.like(result))


def _write_reshaped(b, source=None):
    source = source or _static_tensor(b)
    grid = _grid(b, source)
    if b.chance(0.7):
        place = f"{grid}[{b.index_below(2)}, {b.index_below(source.length // 2)}]"
        grid = b.op("grid", f"tensor.insert {b.number()} into {place}", grid.type)
    return _flatten(b, grid, source.length)


def _grid(b, source):
    """The tensor as two rows."""
    columns = source.length // 2
    type = _type(f"2x{columns}")
    op = f"tensor.expand_shape {source} [[0, 1]] output_shape [2, {columns}]"
    return b.define("grid", f"{op} : {source.type} into {type}", type)


def _flatten(b, grid, length):
    op = f"tensor.collapse_shape {grid} [[0, 1]] : {grid.type} into {_type(length)}"
    return _define(b, "flat", op, length)


def _window(b):
    """Two columns, whose rows are not adjacent; or one row, which has a lower rank."""
    grid = _grid(b, _tensor(b, 8))
    if b.chance(0.5):
        place, type = f"[0, {b.pick(0, 1, b.index_below(3))}] [2, 2] [1, 1]", _type("2x2")
        op = f"tensor.extract_slice {grid}{place} : {grid.type} to {type}"
        _flatten(b, b.define("window", op, type), 4)
        return
    place = f"[{b.pick(0, b.index_below(2))}, 0] [1, 4] [1, 1]"
    row = _define(b, "row", f"tensor.extract_slice {grid}{place} : {grid.type} to {_type(4)}", 4)
    row = b.pick(_insert, _generic)(b, row)
    op = f"tensor.insert_slice {row} into {grid}{place} : {row.type} into {grid.type}"
    _flatten(b, b.define("grid", op, grid.type), 8)


def _matrices(b):
    grids = [_grid(b, _tensor(b, 4)) for _ in range(2)]
    left, right, target = (b.pick(*grids) for _ in range(3))
    op = b.pick(
        f"linalg.matmul ins({operands([left, right])}) outs({target.typed}) -> {target.type}",
        f"linalg.transpose ins({left.typed}) outs({target.typed}) permutation = [1, 0]",
        f"linalg.map {{ arith.subi }} ins({operands([left, right])}) outs({target.typed})",
    )
    _flatten(b, b.define("matrix", op, target.type), 4)


def _dynamic_slice(b):
    """The first `%n` elements."""
    whole, type = _static_tensor(b), _type("?")
    place, source = "[0] [%n] [1]", b.pick(whole, _static_tensor(b))
    part = b.define("head", f"tensor.extract_slice {source}{place} : {source.type} to {type}", type)
    part = b.op("head", f"tensor.insert {b.number()} into {part}[{b.constant(0)}]", type)
    op = f"tensor.insert_slice {part} into {whole}{place} : {type} into {whole.type}"
    _define(b, "merged", op, whole.length)


def _bridged(b):
    """Ops that keep their tensors. The first is a view of its operand."""
    source = _tensor(b, 4)
    if b.chance(0.4):
        shape = b.op("shape", "arith.constant dense<4>", "tensor<1xindex>")
        types = f"({source.type}, {shape.type}) -> {source.type}"
        _define(b, "reshaped", f"tensor.reshape {source}({shape}) : {types}", 4)
    elif b.chance(0.5):
        pair = [source, _tensor(b, 4)]
        types = f"({source.type}, {source.type}) -> {_type(8)}"
        _define(b, "joined", f"tensor.concat dim(0) {names(pair)} : {types}", 8)
    else:
        result, at = b.value("generated", source.type), b.value("at", "index")
        with b.region(f"{result} = tensor.generate", f"}} : {source.type}"):
            b.label("^bb0", [at])
            element = b.define("element", f"tensor.extract {source}[{at}] : {source.type}", "i32")
            b.emit(f"tensor.yield {element.typed}")
        b.offer(source.like(result))


def _explicit_copy(b):
    source = _any_tensor(b)
    b.offer(
        source.like(b.op("cloned", f"bufferization.alloc_tensor() copy({source})", source.type))
    )


def _select(b):
    first = _any_tensor(b)
    second = _tensor(b, first.length, first.type)
    b.offer(
        first.like(b.op("chosen", f"arith.select {b.condition()}, {first}, {second}", first.type))
    )


def _generic(b, target=None):
    """Elementwise, or reading its input backwards, which is wrong in place."""
    target = target or _static_tensor(b)
    source, addend = _tensor(b, target.length), b.number()
    reading = b.pick(IDENTITY, IDENTITY, f"affine_map<(d0) -> ({target.length - 1} - d0)>")
    traits = f'indexing_maps = [{reading}, {IDENTITY}], iterator_types = ["parallel"]'
    result, new, old = b.value("mapped", target.type), b.value("in", "i32"), b.value("out", "i32")
    head = f"{result} = linalg.generic {{{traits}}} ins({source.typed}) outs({target.typed})"
    with b.region(head, f"}} -> {target.type}"):
        b.label("^bb0", [new, old])
        if b.chance(0.15):
            other = _any_tensor(b)
            op = f"tensor.extract {other}[{b.constant(0)}] : {other.type}"
            addend = b.define("captured", op, "i32")
        total = b.op("sum", f"arith.addi {new}, {b.pick(old, addend)}", "i32")
        b.emit(f"linalg.yield {total.typed}")
    return b.offer(target.like(result))


def _two_outputs(b):
    source = _static_tensor(b)
    targets = [b.pick(_blank, _tensor)(b, source.length) for _ in range(2)]
    traits = f'indexing_maps = [{IDENTITY}, {IDENTITY}, {IDENTITY}], iterator_types = ["parallel"]'
    (results, assignment), addend = b.results([source.type] * 2), b.number()
    head = f"{assignment}linalg.generic {{{traits}}} ins({source.typed}) outs({operands(targets)})"
    with b.region(head, f"}} -> ({source.type}, {source.type})"):
        b.label("^bb0", elements := [b.value("element", "i32") for _ in range(3)])
        total = b.op("sum", f"arith.addi {elements[0]}, {addend}", "i32")
        b.emit(f"linalg.yield {operands([total, elements[0]])}")
    for result in results:
        b.offer(source.like(result))


def _named_linalg(b):
    target = _static_tensor(b)
    name, count = b.pick(("copy", 1), ("add", 2), ("mul", 2))
    inputs = [_tensor(b, target.length) for _ in range(count)]
    destination = _blank(b, target.length) if b.chance(0.3) else target
    op = f"linalg.{name} ins({operands(inputs)}) outs({destination.typed}) -> {target.type}"
    _define(b, name, op, target.length)


def _vector(b, source, length):
    type, padding = f"vector<{length}xi32>", b.constant(0, "i32")
    op = f"vector.transfer_read {source}[{b.constant(source.length - length)}], {padding}"
    return b.define("lanes", f"{op} {{in_bounds = [true]}} : {source.type}, {type}", type)


def _transfer(b):
    source, target = _any_tensor(b), _any_tensor(b)
    vector = _vector(b, source, min(source.length, target.length, b.pick(2, 8)))
    op = f"vector.transfer_write {vector}, {target}[{b.constant(0)}] {{in_bounds = [true]}}"
    b.offer(target.like(b.define("written", f"{op} : {vector.type}, {target.type}", target.type)))


def _show_some(b, count=1):
    tensors = b.visible(Tensor)
    for tensor in b.random.sample(tensors, min(count, len(tensors))):
        b.show(_vector(b, tensor, tensor.length))


def _control_flow(b, inputs=None):
    inputs = inputs or [_any_tensor(b) for _ in b.times(1, 3)]
    numbers = [b.number()] * b.chance(0.3)

    def body(carried):
        tensors = [b.offer(old.like(new)) for old, new in zip(inputs, carried, strict=False)]
        if b.may_nest:
            _statements(b, 1, 2)
        yielded = [
            _insert(b, old) if b.chance(0.6) else _tensor(b, old.length, old.type)
            for old in tensors
        ]
        if len({(tensor.type, tensor.length) for tensor in yielded}) == 1 and b.chance(0.3):
            yielded.reverse()
        return yielded + [b.number() for _ in numbers]

    branches = {flow.cf_diamond: 1, flow.cf_loop: 1} if b.current.allows_blocks else {}
    results = flow.nest(b, CONSTRUCTS | branches, inputs + numbers, body)
    for number in results[len(inputs) :]:
        b.show(number)
    return [b.offer(old.like(new)) for old, new in zip(inputs, results, strict=False)]


def _repeat(b):
    """A loop that carries nothing, so that every write is to a tensor from outside."""
    if b.may_nest:
        with b.nested(), flow.counting(b, b.constant(2)):
            _statements(b, 1, 2)
            _show_some(b, 2)


def _through_call(b, tensor):
    for callee in b.visible(Callee):
        fitting = [result for result in callee.results if result.type == tensor.type]
        if fitting and callee.arguments[0].type == tensor.type:
            return _call(b, callee, [tensor])[callee.results.index(fitting[0])]
    return _insert(b, tensor)


def _call(b, callee=None, first=()):
    if not (callees := b.visible(Callee)):
        return [_insert(b)]
    callee = callee or b.pick(*callees)
    rest = [_tensor(b, wanted.length, wanted.type) for wanted in callee.arguments[len(first) :]]
    types = [result.type for result in callee.results]
    results = b.call_function(callee.name, [*first, *rest], types)
    return [b.offer(old.like(new)) for old, new in zip(callee.results, results, strict=True)]


CONSTRUCTS = {
    flow.scf_for: 8,
    flow.scf_if: 4,
    flow.only_if: 2,
    flow.index_switch: 1,
    flow.scf_while: 1,
}
STATEMENTS = {
    _create: 1,
    _fill: 2,
    _insert: 6,
    _extract: 2,
    _dim: 1,
    _extract_slice: 2,
    _insert_slice: 2,
    _update_slice: 3,
    _write_reshaped: 2,
    _select: 2,
    _generic: 3,
    _named_linalg: 2,
    _transfer: 2,
    _show_some: 3,
    _control_flow: 5,
    _call: 4,
    _tile_loop: 2,
    _repeat: 2,
    _window: 2,
    _matrices: 2,
    _dynamic_slice: 1,
    _two_outputs: 1,
    _bridged: 2,
    _explicit_copy: 1,
}

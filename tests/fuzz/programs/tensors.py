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
    with b.function(name, arguments) as returned:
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
        b.pick("constant", "constant", "elements", "empty", "alloc", "splat"),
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
    blank = b.op(
        "blank", "tensor.empty()" if kind == "empty" else "bufferization.alloc_tensor()", type
    )
    return _fill(b, Tensor(blank.name, type, length))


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
    _define(b, "merged", f"{op} : {part.type} into {whole.type}", whole.length)


def _update_slice(b):
    """Take a slice, write to it and put it back, most often where it came from."""
    whole = _static_tensor(b)
    place = _slice(b, whole)
    part = b.pick(_fill, _insert, _generic)(b, _extract_slice(b, whole, place))
    _insert_slice(b, whole, place if b.chance(0.75) else None, part)


def _write_reshaped(b):
    source = _static_tensor(b)
    columns = source.length // 2
    type = _type(f"2x{columns}")
    op = f"tensor.expand_shape {source} [[0, 1]] output_shape [2, {columns}]"
    grid = b.define("grid", f"{op} : {source.type} into {type}", type)
    if b.chance(0.7):
        place = f"{grid}[{b.index_below(2)}, {b.index_below(columns)}]"
        grid = b.op("grid", f"tensor.insert {b.number()} into {place}", type)
    _define(
        b,
        "flat",
        f"tensor.collapse_shape {grid} [[0, 1]] : {type} into {source.type}",
        source.length,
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
        total = b.op("sum", f"arith.addi {new}, {b.pick(old, addend)}", "i32")
        b.emit(f"linalg.yield {total.typed}")
    return b.offer(target.like(result))


def _named_linalg(b):
    target = _static_tensor(b)
    name, count = b.pick(("copy", 1), ("add", 2), ("mul", 2))
    inputs = [_tensor(b, target.length) for _ in range(count)]
    op = f"linalg.{name} ins({operands(inputs)}) outs({target.typed}) -> {target.type}"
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


def _control_flow(b):
    inputs = [_any_tensor(b) for _ in b.times(1, 2)]

    def body(carried):
        tensors = [b.offer(old.like(new)) for old, new in zip(inputs, carried, strict=True)]
        if b.may_nest:
            _statements(b, 1, 2)
        return [
            _insert(b, old) if b.chance(0.6) else _tensor(b, old.length, old.type)
            for old in tensors
        ]

    results = flow.nest(b, {flow.scf_for: 1, flow.scf_if: 1}, inputs, body)
    for old, new in zip(inputs, results, strict=True):
        b.offer(old.like(new))


def _call(b, callee=None):
    if not (callees := b.visible(Callee)):
        _insert(b)
        return
    callee = callee or b.pick(*callees)
    arguments = [_tensor(b, wanted.length, wanted.type) for wanted in callee.arguments]
    results = b.call_function(callee.name, arguments, [result.type for result in callee.results])
    for declared, result in zip(callee.results, results, strict=True):
        b.offer(declared.like(result))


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
    _call: 3,
}

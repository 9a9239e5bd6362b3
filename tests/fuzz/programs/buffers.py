"""Buffers with views, aliases and callees, whose ownership moves through control flow.

Definedness comes from the shape of the generator. A buffer is filled as soon as it is made, its
aliases are offered only within its lifetime, and one owner frees it when that ends.
"""

from dataclasses import dataclass

from fuzz.programs import control_flow as flow
from fuzz.programs.builder import Value

OWNED = "memref<?xi32>"
ANY_LAYOUT = "memref<?xi32, strided<[?], offset: ?>>"


@dataclass(frozen=True)
class Buffer(Value):
    """A row of i32, of which at least the first `length` exist. All that exist are written."""

    length: int = 1


def as_buffer(value, length=1):
    return Buffer(value.name, value.type, length)


def write_program(b, source=None):
    with b.function("@kernel"):
        heap_lifetime(b, source)
        statements(b, 0, 1)
    b.write_main("@kernel")


def write_realloc_program(b):
    write_program(b, b.pick(_reallocated, _reallocated, _reallocated_in_loop))


def statements(b, least=1, most=2):
    for _ in b.times(least, most):
        b.weighted(USES if b.visible(Buffer) else LIFETIMES)(b)


# Lifetimes


def heap_lifetime(b, source=None):
    if not b.may_nest:
        source = allocate
    buffer = (source or b.weighted(SOURCES))(b)
    use(b, buffer)
    b.weighted(RELEASES)(b, buffer)


def _stack_lifetime(b):
    use(b, allocate(b, "memref.alloca"))


def _lifetime_in_control_flow(b):
    _in_control_flow(b, heap_lifetime)


def _swapped_owners(b):
    first, second, condition = owned(b, allocate(b)), owned(b, allocate(b)), b.condition()
    use(b, first, second)
    for pair in ((first, second), (second, first)):
        free(b, b.op("either", f"arith.select {condition}, {pair[0]}, {pair[1]}", OWNED))


def _ownership_flag(b):
    """One arm borrows a stack buffer and the other allocates: the same flag guards the free."""
    borrowed, condition = owned(b, allocate(b, "memref.alloca")), b.condition()
    buffer = b.value("maybe_owned", OWNED)
    with b.region(f"{buffer} = scf.if {condition} -> ({OWNED})", None):
        b.emit(f"scf.yield {owned(b, allocate(b)).typed}")
    with b.region("} else"):
        b.emit(f"scf.yield {borrowed.typed}")
    use(b, as_buffer(buffer))
    with b.region(f"scf.if {condition}"):
        free(b, buffer)


def _collected_in_table(b):
    table = b.op("table", "memref.alloca()", f"memref<3x{OWNED}>")
    with flow.counting(b, b.constant(3)) as row:
        b.offer(b.convert("trip", "arith.index_cast", row, "i32"))
        b.emit(f"memref.store {owned(b, allocate(b))}, {table}[{row}] : {table.type}")
    with flow.counting(b, b.constant(3)) as row:
        entry = b.define("entry", f"memref.load {table}[{row}] : {table.type}", OWNED)
        read(b, as_buffer(entry))
        free(b, entry)


def use(b, *buffers):
    may_nest = b.may_nest
    with b.nested():
        for buffer in buffers:
            b.offer(buffer)
        if may_nest:
            statements(b)
    for buffer in buffers:
        read(b, buffer)


# Sources: each gives a heap buffer, which the caller then owns.


def allocate(b, allocator="memref.alloc"):
    length, size, type = _shape(b)
    buffer = as_buffer(b.op("buffer", f"{allocator}({size}){_alignment(b)}", type), length)
    _fill(b, buffer)
    return buffer


def _shape(b):
    """The least length, the size operand and the type of an allocation."""
    length = b.pick(1, 2, 4, 4, 6, 8, 8, 300)
    if b.chance(0.75):
        return length, "", f"memref<{length}xi32>"
    if b.chance(0.5):
        return 1, "%n", OWNED
    return length, b.op("size", f"arith.constant {length}", "index"), OWNED


def _alignment(b):
    return f" {{alignment = {b.pick(16, 64)} : i64}}" if b.chance(0.2) else ""


def _fill(b, buffer, start=None):
    base = b.number()
    if start is None and b.chance(0.3):
        b.emit(f"linalg.fill ins({base.typed}) outs({buffer.typed})")
        return
    with flow.counting(b, _size(b, buffer), start) as at:
        offset = b.convert("offset", "arith.index_cast", at, "i32")
        element = b.op("element", f"arith.addi {base}, {offset}", "i32")
        b.emit(f"memref.store {element}, {buffer}[{at}] : {buffer.type}")


def _reallocated(b):
    buffer = allocate(b)
    for _ in b.times(1, 2):
        buffer = reallocate(b, buffer)
    return buffer


def reallocate(b, old, keep_type=False):
    old_size = _size(b, old)
    length, size, type = _shape(b)
    if keep_type:
        size = b.convert("size", "arith.index_cast", b.below(7), "index")
        length, size, type = 1, b.op("size", f"arith.addi {size}, %n", "index"), OWNED
    arguments = f"({size})" if size else ""
    op = f"memref.realloc {old}{arguments}{_alignment(b)} : {old.type} to {type}"
    new = as_buffer(b.define("resized", op, type), length)
    _fill(b, new, start=old_size)
    _read_all(b, new)
    return new


def _reallocated_in_loop(b):
    def body(carried):
        return [reallocate(b, as_buffer(carried[0]), keep_type=True)]

    return as_buffer(*flow.nest(b, {**flow.LOOPS, flow.only_if: 2}, [owned(b, allocate(b))], body))


def _made_in_each_arm(b):
    arms = {**flow.BRANCHES, flow.alloca_scope: 2}
    # The arms ignore their input: it only tells the construct the type.
    return as_buffer(*flow.nest(b, arms, [Value("", OWNED)], lambda _: [owned(b, allocate(b))]))


def _replaced_in_loop(b):
    def body(carried):
        new = owned(b, allocate(b))
        read(b, as_buffer(carried[0]))
        free(b, carried[0])
        return [new]

    return as_buffer(*flow.nest(b, flow.LOOPS, [owned(b, allocate(b))], body))


def _returned_by_callee(b):
    callee = b.fresh("@make")
    with b.function(callee) as returned:
        buffer = allocate(b)
        returned.append(owned(b, buffer) if b.chance(0.5) else buffer)
    return as_buffer(*b.call_function(callee, [], [returned[0].type]), buffer.length)


def _stored_by_callee(b):
    callee, cell = b.fresh("@provide"), b.op("cell", "memref.alloca()", f"memref<{OWNED}>")
    with b.function(callee, [Value("%cell", cell.type)]):
        b.emit(f"memref.store {owned(b, allocate(b))}, %cell[] : {cell.type}")
    b.call_function(callee, [cell])
    return as_buffer(b.define("provided", f"memref.load {cell}[] : {cell.type}", OWNED))


# Releases


def free(b, buffer):
    b.emit(f"memref.dealloc {buffer.typed}")


def _free_through_cast(b, buffer):
    free(b, b.convert("cast", "memref.cast", buffer, OWNED))


def _free_in_each_arm(b, buffer):
    flow.nest(b, flow.BRANCHES, [], lambda _: free(b, buffer) or [])


def _free_in_callee(b, buffer):
    callee, argument = b.fresh("@release"), Value("%buffer", buffer.type)
    with b.function(callee, [argument]):
        free(b, argument)
    b.call_function(callee, [buffer])


# Uses


def read(b, buffer=None):
    buffer = buffer or _any_buffer(b)
    at = b.index_below(buffer.length)
    b.show(b.define("read", f"memref.load {buffer}[{at}] : {buffer.type}", "i32"))


def _read_all(b, buffer=None):
    buffer = buffer or _any_buffer(b)
    with flow.counting(b, _size(b, buffer)) as at:
        b.show(b.define("read", f"memref.load {buffer}[{at}] : {buffer.type}", "i32"))


def write(b, buffer=None):
    buffer = buffer or _any_buffer(b)
    b.emit(f"memref.store {b.number()}, {buffer}[{b.index_below(buffer.length)}] : {buffer.type}")


def _view(b):
    write(b, b.offer(view_of(b, _any_buffer(b))))


def view_of(b, source):
    length = source.length
    is_plain = source.type == f"memref<{length}xi32>"
    kind = b.pick("cast", "subview", *(("reshape", "reinterpret") if is_plain else ()))
    if kind == "cast":
        return _any_layout(b, source)
    if kind == "reshape":
        shape = (2, length // 2) if length % 2 == 0 else (1, length)
        grid = f"memref<{shape[0]}x{shape[1]}xi32>"
        op = f"memref.expand_shape {source} [[0, 1]] output_shape {list(shape)}"
        expanded = b.define("grid", f"{op} : {source.type} into {grid}", grid)
        op = f"memref.collapse_shape {expanded} [[0, 1]] : {grid} into {source.type}"
        return as_buffer(b.define("flat", op, source.type), length)
    offset = b.random.randrange(length)
    size = b.random.randint(1, length - offset)
    if kind == "reinterpret":
        op = (
            f"memref.reinterpret_cast {source} to offset: [{offset}], sizes: [{size}], strides: [1]"
        )
    else:
        source = source if is_plain else _any_layout(b, source)
        op = f"memref.subview {source}[{offset}] [{size}] [1]"
    layout = f"strided<[1], offset: {offset}>" if is_plain else "strided<[?], offset: ?>"
    type = f"memref<{size}xi32, {layout}>"
    return as_buffer(b.define("view", f"{op} : {source.type} to {type}", type), size)


def _select(b):
    first, second = _any_layout(b, _any_buffer(b)), _any_layout(b, _any_buffer(b))
    chosen = b.op("chosen", f"arith.select {b.condition()}, {first}, {second}", ANY_LAYOUT)
    write(b, b.offer(as_buffer(chosen, min(first.length, second.length))))


def _alias_through_control_flow(b):
    outer = b.visible(Buffer)

    def body(carried):
        write(b, as_buffer(carried[0]))
        return [b.pick(carried[0], _any_layout(b, b.pick(*outer)))]

    inputs = [_any_layout(b, _any_buffer(b))]
    read(b, b.offer(as_buffer(*flow.nest(b, flow.BRANCHES | flow.LOOPS, inputs, body))))


def _lend_to_callee(b):
    buffer, callee = _any_buffer(b), b.fresh("@borrow")
    argument = Buffer("%buffer", buffer.type, buffer.length)
    with b.function(callee, [argument]) as returned:
        b.pick(read, write)(b, argument)
        if b.chance(0.4):
            returned.append(view_of(b, argument))
    for result in b.call_function(callee, [buffer], [view.type for view in returned]):
        write(b, b.offer(as_buffer(result, returned[0].length)))


def _in_control_flow(b, write_body=statements):
    constructs = {**flow.BRANCHES, **flow.LOOPS, flow.only_if: 2, flow.alloca_scope: 2}
    flow.nest(b, constructs, [], lambda _: (write_body if b.may_nest else _plain_lifetime)(b) or [])


def _plain_lifetime(b):
    heap_lifetime(b, allocate)


# Helpers


def owned(b, buffer):
    """The buffer in the type that all owners share."""
    if buffer.type == OWNED:
        return buffer
    return as_buffer(b.convert("cast", "memref.cast", buffer, OWNED), buffer.length)


def _any_layout(b, buffer):
    if buffer.type == ANY_LAYOUT:
        return buffer
    return as_buffer(b.convert("cast", "memref.cast", buffer, ANY_LAYOUT), buffer.length)


def _any_buffer(b):
    return b.pick(*b.visible(Buffer))


def _size(b, buffer):
    if buffer.type == f"memref<{buffer.length}xi32>":
        return b.constant(buffer.length)
    return b.define("length", f"memref.dim {buffer}, {b.constant(0)} : {buffer.type}", "index")


SOURCES = {
    allocate: 14,
    _reallocated: 1,
    _reallocated_in_loop: 1,
    _made_in_each_arm: 2,
    _replaced_in_loop: 1,
    _returned_by_callee: 1,
    _stored_by_callee: 1,
}
RELEASES = {free: 10, _free_through_cast: 2, _free_in_each_arm: 2, _free_in_callee: 1}
LIFETIMES = {
    heap_lifetime: 4,
    _lifetime_in_control_flow: 6,
    _stack_lifetime: 2,
    _swapped_owners: 1,
    _ownership_flag: 1,
    _collected_in_table: 1,
}
USES = {
    **LIFETIMES,
    read: 3,
    _read_all: 2,
    write: 6,
    _view: 8,
    _select: 3,
    _alias_through_control_flow: 5,
    _lend_to_callee: 4,
    _in_control_flow: 5,
}

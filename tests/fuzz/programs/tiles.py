"""Loops that stage a tile in a buffer: the ground of multi-buffering and hoisting."""

from dataclasses import dataclass

from fuzz.programs import control_flow as flow
from fuzz.programs.builder import Value

SOURCE = Value("%source", "memref<8x8xi32>")
ANY_LAYOUT = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
IDENTITY = "affine_map<(d0, d1) -> (d0, d1)>"
LOOPS = {flow.scf_for: 10, flow.affine_for: 6, flow.scf_while: 1, flow.cf_loop: 2}


@dataclass(frozen=True)
class Tile(Value):
    rows: int
    columns: int

    @property
    def is_static(self):
        return "?" not in self.type

    def seen_as(self, value):
        return Tile(value.name, value.type, self.rows, self.columns)


def write_program(b):
    with b.function("@kernel"):
        b.emit(f"{SOURCE} = memref.alloc() : {SOURCE.type}")
        _store_loops(b, Tile(SOURCE.name, SOURCE.type, 8, 8))
        scenario = b.weighted(SCENARIOS)
        if b.chance(0.25):
            flow.nest(b, flow.LOOPS | flow.BRANCHES, [], lambda _: scenario(b) or [])
        else:
            scenario(b)
        b.emit(f"memref.dealloc {SOURCE.typed}")
    b.write_main("@kernel")


# Scenarios


def _allocated_before_loop(b):
    tile, release = _allocate(b)
    _loop(b, lambda: _stage(b, tile))
    release()


def _allocated_in_loop(b):
    def lifetime():
        tile, release = _allocate(b)
        _stage(b, tile)
        release()

    def under_another_region():
        regions = {flow.only_if: 2, flow.execute_region: 1, flow.alloca_scope: 1, **LOOPS}
        flow.nest(b, regions, [], lambda _: lifetime() or [])

    _loop(b, b.pick(lifetime, lifetime, under_another_region))


def _view_made_before_loop(b):
    tile, release = _allocate(b)
    view = _any_layout(b, tile)
    _loop(b, lambda: _stage(b, tile) or _read_corners(b, view))
    release()


def _old_data_is_read(b):
    """Only the first trip writes everything, so that nothing outside the loop gives it away."""
    tile, release = _allocate(b)

    def body(carried):
        with b.region(f"scf.if {carried[0]}"):
            _overwrite(b, tile)
        b.weighted(INCOMPLETE_WRITES)(b, tile)
        _read_all(b, tile)
        return [b.constant(0, "i1")]

    flow.nest(b, LOOPS, [b.constant(1, "i1")], body)
    release()


def _used_outside_loop(b):
    tile, release = _allocate(b)
    _overwrite(b, tile)

    def body():
        if b.chance(0.4):
            _read_corners(b, tile)
        b.pick(_overwrite, b.weighted(INCOMPLETE_WRITES))(b, tile)
        _read_all(b, tile)

    _loop(b, body)
    if b.chance(0.5):
        _read_all(b, tile)
    release()


def _view_carried_to_next_trip(b):
    tile, release = _allocate(b)

    def body(carried):
        _overwrite(b, tile)
        _read_corners(b, tile.seen_as(carried[0]))
        return [_any_layout(b, tile)]

    flow.nest(b, LOOPS, [_any_layout(b, _window(b, tile))], body)
    release()


def _buffer_carried_to_next_trip(b):
    first = Tile("", "memref<2x4xi32>", 2, 4)

    def staged():
        tile = first.seen_as(b.op("tile", "memref.alloc()", first.type))
        _overwrite(b, tile)
        return tile

    def retire(value):
        _read_corners(b, first.seen_as(value))
        b.emit(f"memref.dealloc {value.typed}")

    def body(carried):
        tile = staged()
        retire(carried[0])
        return [tile]

    retire(*flow.nest(b, LOOPS, [staged()], body))


def _loop(b, write_body):
    def body(carried):
        write_body()
        return [b.number() for _ in carried]

    for result in flow.nest(b, LOOPS, [b.number()] if b.chance(0.2) else [], body):
        b.show(result)


def _allocate(b):
    """A tile, and a function that ends its life."""
    rows, columns = b.pick(1, 2, 3, 4), b.pick(2, 4, 4, 8)
    allocator = b.pick("alloc", "alloc", "alloc", "alloca")
    size, type = "", f"memref<{rows}x{columns}xi32>"
    if b.chance(0.15):
        size, type = b.op("rows", f"arith.constant {rows}", "index"), f"memref<?x{columns}xi32>"
    alignment = f" {{alignment = {b.pick(8, 16, 64)} : i64}}" if b.chance(0.15) else ""
    value = b.op("tile", f"memref.{allocator}({size}){alignment}", type)

    def release():
        if allocator == "alloc":
            b.emit(f"memref.dealloc {value.typed}")

    return Tile(value.name, type, rows, columns), release


def _stage(b, tile):
    _overwrite(b, tile)
    if b.chance(0.3):
        b.weighted(INCOMPLETE_WRITES)(b, tile)
    for _ in b.times(1, 2):
        b.weighted(READS)(b, tile)


# Writes of every element


def _overwrite(b, tile):
    b.weighted(OVERWRITES)(b, tile)


def _window(b, tile):
    """A part of the source with the tile's shape, at a place that changes from trip to trip."""
    row = b.convert("row", "arith.index_cast", b.below(5), "index")
    type = f"memref<{tile.rows}x{tile.columns}xi32, strided<[8, 1], offset: ?>>"
    op = f"memref.subview {SOURCE}[{row}, 0] [{tile.rows}, {tile.columns}] [1, 1]"
    return tile.seen_as(b.define("window", f"{op} : {SOURCE.type} to {type}", type))


def _memref_copy(b, tile):
    window = _window(b, tile)
    b.emit(f"memref.copy {window}, {tile} : {window.type} to {tile.type}")


def _linalg_copy(b, tile):
    b.emit(f"linalg.copy ins({_window(b, tile).typed}) outs({tile.typed})")


def _fill(b, tile):
    b.emit(f"linalg.fill ins({b.number().typed}) outs({tile.typed})")


def _generic(b, tile, accumulates=False):
    window, addend = _window(b, tile), b.number()
    new, old = b.value("in", "i32"), b.value("out", "i32")
    traits = f'indexing_maps = [{IDENTITY}, {IDENTITY}], iterator_types = ["parallel", "parallel"]'
    with b.region(f"linalg.generic {{{traits}}} ins({window.typed}) outs({tile.typed})"):
        b.label("^bb0", [new, old])
        total = b.op("sum", f"arith.addi {new}, {old if accumulates else addend}", "i32")
        b.emit(f"linalg.yield {total.typed}")


def _transfer_write(b, tile, columns=None):
    type = f"vector<{tile.rows}x{columns or tile.columns}xi32>"
    vector, zero = b.convert("splat", "vector.broadcast", b.number(), type), b.constant(0)
    place = f"{tile}[{zero}, {zero}] {{in_bounds = [true, true]}}"
    b.emit(f"vector.transfer_write {vector}, {place} : {type}, {tile.type}")


def _store_loops(b, tile, first_column=0, step=1, diagonal=False):
    base, dialect = b.number(), b.pick("scf", "affine")
    row, column = b.value("r", "index"), b.value("c", "index")

    def loop(counter, *bounds):
        lower, upper, stride = bounds if dialect == "affine" else map(b.constant, bounds)
        return b.region(f"{dialect}.for {counter} = {lower} to {upper} step {stride}")

    with loop(row, 0, tile.rows, 1), loop(column, first_column, tile.columns, step):
        start = b.op("start", f"arith.muli {row}, {b.constant(8)}", "index")
        position = b.op("position", f"arith.addi {start}, {column}", "index")
        offset = b.convert("offset", "arith.index_cast", position, "i32")
        element = b.op("element", f"arith.addi {base}, {offset}", "i32")
        indices = f"{row}, {row if diagonal and tile.rows <= tile.columns else column}"
        store = "affine.store" if dialect == "affine" else "memref.store"
        b.emit(f"{store} {element}, {tile}[{indices}] : {tile.type}")


# Writes that leave old data, or depend on it


def _store_one(b, tile):
    indices = f"{b.index_below(tile.rows)}, {b.index_below(tile.columns)}"
    b.emit(f"memref.store {b.number()}, {tile}[{indices}] : {tile.type}")


def _fill_one_row(b, tile):
    _fill(b, _row(b, tile))


def _store_loops_with_gaps(b, tile):
    _store_loops(b, tile, **b.pick({"first_column": 1}, {"step": 2}, {"diagonal": True}))


def _narrow_transfer_write(b, tile):
    _transfer_write(b, tile, tile.columns // 2)


def _overwrite_sometimes(b, tile):
    """Under a condition, or in a loop that may not run."""
    flow.nest(b, {flow.only_if: 2, flow.scf_for: 1}, [], lambda _: _overwrite(b, tile) or [])


def _accumulate(b, tile):
    _generic(b, tile, accumulates=True)


def _copy_to_itself(b, tile):
    b.emit(f"memref.copy {tile}, {tile} : {tile.type} to {tile.type}")


# Reads


def _show_element(b, view, *indices):
    place = ", ".join(b.constant(index).name for index in indices)
    b.show(b.define("read", f"memref.load {view}[{place}] : {view.type}", "i32"))


def _read_corners(b, tile):
    _show_element(b, tile, 0, 0)
    _show_element(b, tile, tile.rows - 1, tile.columns - 1)


def _read_all(b, tile):
    with (
        flow.counting(b, b.constant(tile.rows)) as row,
        flow.counting(b, b.constant(tile.columns)) as column,
    ):
        b.show(b.define("read", f"memref.load {tile}[{row}, {column}] : {tile.type}", "i32"))


def _row(b, tile):
    row = b.random.randrange(tile.rows)
    type = f"memref<{tile.columns}xi32, strided<[1], offset: {row * tile.columns}>>"
    op = f"memref.subview {tile}[{row}, 0] [1, {tile.columns}] [1, 1] : {tile.type} to {type}"
    return b.define("line", op, type)


def _read_row_as_vector(b, tile):
    row, type = _row(b, tile), f"vector<{tile.columns}xi32>"
    op = f"vector.transfer_read {row}[{b.constant(0)}], {b.constant(0, 'i32')}"
    b.show(b.define("lanes", f"{op} {{in_bounds = [true]}} : {row.type}, {type}", type))


def _any_layout(b, tile):
    return tile.seen_as(b.convert("cast", "memref.cast", tile, ANY_LAYOUT))


def _read_through_cast(b, tile):
    type = b.pick(ANY_LAYOUT, ANY_LAYOUT, "memref<?x?xi32>")
    _read_corners(b, tile.seen_as(b.convert("cast", "memref.cast", tile, type)))


def _read_transposed(b, tile):
    rows = tile.rows if tile.is_static else "?"
    type = f"memref<{tile.columns}x{rows}xi32, strided<[1, {tile.columns}]>>"
    op = f"memref.transpose {tile} (i, j) -> (j, i) : {tile.type} to {type}"
    _show_element(b, b.define("transposed", op, type), tile.columns - 1, 0)


def _read_reshaped(b, tile):
    count = tile.rows * tile.columns
    type = f"memref<{count if tile.is_static else '?'}xi32>"
    flat = b.define(
        "flat", f"memref.collapse_shape {tile} [[0, 1]] : {tile.type} into {type}", type
    )
    _show_element(b, flat, count - 1)
    if tile.is_static:
        pairs = f"memref<{count // 2}x2xi32>"
        op = f"memref.expand_shape {flat} [[0, 1]] output_shape [{count // 2}, 2]"
        _show_element(b, b.define("pairs", f"{op} : {type} into {pairs}", pairs), 0, 1)


def _read_at_absolute_offset(b, tile):
    type = "memref<1xi32, strided<[1], offset: 1>>"
    op = f"memref.reinterpret_cast {tile} to offset: [1], sizes: [1], strides: [1]"
    _show_element(b, b.define("second", f"{op} : {tile.type} to {type}", type), 0)


def _read_in_callee(b, tile):
    callee, passed = b.fresh("@consume"), _any_layout(b, tile) if b.chance(0.6) else tile
    argument = tile.seen_as(Value("%tile", passed.type))
    with b.function(callee, [argument]):
        _read_corners(b, argument)
    b.call_function(callee, [passed])


def _read_in_control_flow(b, tile):
    flow.nest(b, flow.BRANCHES | flow.LOOPS, [], lambda _: _read_corners(b, tile) or [])


SCENARIOS = {
    _allocated_before_loop: 9,
    _allocated_in_loop: 9,
    _view_made_before_loop: 1,
    _old_data_is_read: 3,
    _used_outside_loop: 1,
    _view_carried_to_next_trip: 1,
    _buffer_carried_to_next_trip: 1,
}
OVERWRITES = {
    _memref_copy: 3,
    _linalg_copy: 1,
    _fill: 2,
    _generic: 1,
    _transfer_write: 1,
    _store_loops: 2,
}
INCOMPLETE_WRITES = {
    _store_one: 1,
    _fill_one_row: 1,
    _store_loops_with_gaps: 3,
    _narrow_transfer_write: 1,
    _overwrite_sometimes: 2,
    _accumulate: 1,
    _copy_to_itself: 1,
}
READS = {
    _read_corners: 4,
    _read_all: 6,
    _read_row_as_vector: 3,
    _read_through_cast: 2,
    _read_transposed: 2,
    _read_reshaped: 2,
    _read_at_absolute_offset: 1,
    _read_in_callee: 2,
    _read_in_control_flow: 2,
}

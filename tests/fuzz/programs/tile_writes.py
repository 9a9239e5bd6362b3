"""Ways to write a tile: all of it, or only so much that old data stays."""

from fuzz.programs import control_flow as flow
from fuzz.programs import tile_views as views
from fuzz.programs.builder import Value

IDENTITY = "affine_map<(d0, d1) -> (d0, d1)>"

# Writes of every element


def overwrite(b, tile):
    b.weighted(OVERWRITES)(b, tile)


def _memref_copy(b, tile):
    window = views.window(b, tile)
    b.emit(f"memref.copy {window}, {tile} : {window.type} to {tile.type}")


def _linalg_copy(b, tile):
    b.emit(f"linalg.copy ins({views.window(b, tile).typed}) outs({tile.typed})")


def _fill(b, tile):
    b.emit(f"linalg.fill ins({b.number().typed}) outs({tile.typed})")


def _generic(b, tile, accumulates=False):
    window, addend = views.window(b, tile), b.number()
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


def store_loops(b, tile, first_column=0, step=1, diagonal=False):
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


def _in_two_parts(b, tile, gap=0):
    middle = tile.columns // 2
    parts = [(0, middle), (middle + gap, tile.columns - middle - gap)]
    for column, columns in b.random.sample(parts, 2):
        if columns:
            _plainly(b, views.box(b, tile, 0, column, tile.rows, columns))


def _even_then_odd_columns(b, tile):
    for column in (0, 1):
        _fill(b, views.box(b, tile, 0, column, tile.rows, (tile.columns + 1 - column) // 2, 2))


def _row_by_row(b, tile, first_row=0):
    with flow.counting(b, b.constant(tile.rows), b.constant(first_row)) as row:
        _plainly(b, views.box(b, tile, row, 0, 1, tile.columns))


def _in_vectors(b, tile, step=2):
    vector = b.convert("splat", "vector.broadcast", b.number(), "vector<2xi32>")
    column, is_transfer = b.value("c", "index"), tile.columns % 2 or b.chance(0.5)
    bounds = f"{b.constant(0)} to {b.constant(tile.columns)} step {b.constant(step)}"
    with flow.counting(b, b.constant(tile.rows)) as row, b.region(f"scf.for {column} = {bounds}"):
        place = f"{vector}, {tile}[{row}, {column}]"
        if is_transfer:
            b.emit(f"vector.transfer_write {place} : {vector.type}, {tile.type}")
        else:
            b.emit(f"vector.store {place} : {tile.type}, {vector.type}")


def _in_parallel(b, tile):
    number, row, column = b.number(), b.value("r", "index"), b.value("c", "index")
    zero, one, rows, columns = (b.constant(n) for n in (0, 1, tile.rows, tile.columns))
    head = b.pick(
        f"affine.parallel ({row}, {column}) = (0, 0) to ({tile.rows}, {tile.columns})",
        f"scf.parallel ({row}, {column}) = ({zero}, {zero}) to ({rows}, {columns})"
        f" step ({one}, {one})",
    )
    with b.region(head):
        b.emit(f"memref.store {number}, {tile}[{row}, {column}] : {tile.type}")


def _up_to_its_dims(b, tile):
    number = b.number()
    sizes = [
        b.define("size", f"memref.dim {tile}, {b.constant(n)} : {tile.type}", "index")
        for n in (0, 1)
    ]
    with flow.counting(b, sizes[0]) as row, flow.counting(b, sizes[1]) as column:
        b.emit(f"memref.store {number}, {tile}[{row}, {column}] : {tile.type}")


def _through_a_view(b, tile):
    _fill(b, b.pick(views.transposed, views.flattened, views.any_layout)(b, tile))


def _on_every_branch(b, tile):
    flow.nest(b, flow.BRANCHES, [], lambda _: _plainly(b, tile) or [])


def _in_callee(b, tile, write=_fill):
    callee, passed = b.fresh("@produce"), views.any_layout(b, tile)
    argument = tile.seen_as(Value("%tile", passed.type))
    with b.function(callee, [argument]):
        write(b, argument)
    b.call_function(callee, [passed])


def _plainly(b, tile):
    b.pick(_memref_copy, _fill, store_loops)(b, tile)


# Writes that leave old data, or depend on it


def _store_one(b, tile):
    indices = f"{b.index_below(tile.rows)}, {b.index_below(tile.columns)}"
    b.emit(f"memref.store {b.number()}, {tile}[{indices}] : {tile.type}")


def _fill_one_row(b, tile):
    _fill(b, views.one_row(b, tile))


def _store_loops_with_gaps(b, tile):
    store_loops(b, tile, **b.pick({"first_column": 1}, {"step": 2}, {"diagonal": True}))


def _narrow_transfer_write(b, tile):
    _transfer_write(b, tile, tile.columns // 2)


def _overwrite_sometimes(b, tile):
    """Under a condition, or in a loop that may not run."""
    flow.nest(b, {flow.only_if: 2, flow.scf_for: 1}, [], lambda _: _fill(b, tile) or [])


def _accumulate(b, tile):
    _generic(b, tile, accumulates=True)


def _copy_to_itself(b, tile):
    b.emit(f"memref.copy {tile}, {tile} : {tile.type} to {tile.type}")


def _two_parts_with_a_gap(b, tile):
    _in_two_parts(b, tile, gap=1)


def _all_rows_but_one(b, tile):
    _row_by_row(b, tile, first_row=1)


def _vectors_with_gaps(b, tile):
    _in_vectors(b, tile, step=4)


def _part_in_callee(b, tile):
    _in_callee(b, tile, b.pick(_store_one, _store_loops_with_gaps, _overwrite_sometimes))


def _masked_or_shifted(b, tile):
    """A vector as large as the tile, of which some lanes are not stored."""
    type, zero = f"vector<{tile.rows}x{tile.columns}xi32>", b.constant(0)
    vector = b.convert("splat", "vector.broadcast", b.number(), type)
    start, mask = b.constant(1), ""
    if b.chance(0.5):
        lanes = f"vector.constant_mask [{tile.rows}, {tile.columns - 1}]"
        start, mask = zero, f", {b.op('mask', lanes, type.replace('i32', 'i1'))}"
    b.emit(f"vector.transfer_write {vector}, {tile}[{zero}, {start}]{mask} : {type}, {tile.type}")


def _triangle(b, tile):
    number = b.number()
    with (
        flow.counting(b, b.constant(tile.rows)) as row,
        flow.counting(b, b.constant(tile.columns), row) as column,
    ):
        b.emit(f"memref.store {number}, {tile}[{row}, {column}] : {tile.type}")


def random_boxes(b, tile):
    for _ in b.times(1, 4):
        _plainly(b, views.random_box(b, tile))


OVERWRITES = {
    _memref_copy: 3,
    _linalg_copy: 1,
    _fill: 2,
    _generic: 1,
    _transfer_write: 1,
    store_loops: 2,
    _in_two_parts: 1,
    _even_then_odd_columns: 1,
    _row_by_row: 1,
    _in_vectors: 1,
    _in_parallel: 1,
    _up_to_its_dims: 1,
    _through_a_view: 1,
    _on_every_branch: 1,
    _in_callee: 1,
}
INCOMPLETE_WRITES = {
    _store_one: 1,
    _fill_one_row: 1,
    _store_loops_with_gaps: 3,
    _narrow_transfer_write: 1,
    _overwrite_sometimes: 2,
    _accumulate: 1,
    _copy_to_itself: 1,
    _two_parts_with_a_gap: 1,
    _all_rows_but_one: 1,
    _vectors_with_gaps: 1,
    _part_in_callee: 1,
    _masked_or_shifted: 1,
    _triangle: 1,
    random_boxes: 1,
}

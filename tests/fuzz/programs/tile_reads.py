"""Ways to print what a tile holds, most of them through something that has to be retyped."""

from fuzz.programs import control_flow as flow
from fuzz.programs import tile_views as views
from fuzz.programs.builder import Value
from fuzz.programs.tile_views import ANY_LAYOUT


def _show_element(b, view, *indices):
    place = ", ".join(b.constant(index).name for index in indices)
    b.show(b.define("read", f"memref.load {view}[{place}] : {view.type}", "i32"))


def read_corners(b, tile):
    _show_element(b, tile, 0, 0)
    _show_element(b, tile, tile.rows - 1, tile.columns - 1)


def read_all(b, tile):
    with (
        flow.counting(b, b.constant(tile.rows)) as row,
        flow.counting(b, b.constant(tile.columns)) as column,
    ):
        b.show(b.define("read", f"memref.load {tile}[{row}, {column}] : {tile.type}", "i32"))


def _read_row_as_vector(b, tile):
    row, type = views.one_row(b, tile), f"vector<{tile.columns}xi32>"
    op = f"vector.transfer_read {row}[{b.constant(0)}], {b.constant(0, 'i32')}"
    b.show(b.define("lanes", f"{op} {{in_bounds = [true]}} : {row.type}, {type}", type))


def _read_through_cast(b, tile):
    type = b.pick(ANY_LAYOUT, ANY_LAYOUT, "memref<?x?xi32>")
    read_corners(b, tile.seen_as(b.convert("cast", "memref.cast", tile, type)))


def _read_transposed(b, tile):
    _show_element(b, views.transposed(b, tile), tile.columns - 1, 0)


def _read_reshaped(b, tile):
    count, flat = tile.rows * tile.columns, views.flattened(b, tile)
    _show_element(b, flat, count - 1)
    if tile.is_static and count % 2 == 0:
        pairs = f"memref<{count // 2}x2xi32>"
        op = f"memref.expand_shape {flat} [[0, 1]] output_shape [{count // 2}, 2]"
        _show_element(b, b.define("pairs", f"{op} : {flat.type} into {pairs}", pairs), 0, 1)
    else:
        b.show(
            b.define(
                "lanes",
                f"vector.load {flat}[{b.constant(0)}] : {flat.type}, vector<2xi32>",
                "vector<2xi32>",
            )
        )


def _read_at_absolute_offset(b, tile):
    type = "memref<1xi32, strided<[1], offset: 1>>"
    op = f"memref.reinterpret_cast {tile} to offset: [1], sizes: [1], strides: [1]"
    _show_element(b, b.define("second", f"{op} : {tile.type} to {type}", type), 0)


def _read_rebuilt_from_metadata(b, tile):
    base, offset, rows, columns, *strides = views.metadata(b, tile)
    place = f"offset: [{offset}], sizes: [{rows}, {columns}], strides: [{strides[0]}, {strides[1]}]"
    op = f"memref.reinterpret_cast {base} to {place} : {base.type} to {ANY_LAYOUT}"
    read_corners(b, tile.seen_as(b.define("rebuilt", op, ANY_LAYOUT)))


def _read_in_callee(b, tile):
    callee, passed = b.fresh("@consume"), views.any_layout(b, tile) if b.chance(0.7) else tile
    argument = tile.seen_as(Value("%tile", passed.type))
    with b.function(callee, [argument]):
        readers = (read_corners, _read_at_absolute_offset, _read_rebuilt_from_metadata)
        b.pick(read_corners, _read_through_cast, *readers)(b, argument)
    b.call_function(callee, [passed])


def _read_in_control_flow(b, tile):
    flow.nest(b, flow.BRANCHES | flow.LOOPS, [], lambda _: read_corners(b, tile) or [])


def _read_forwarded(b, tile):
    """After it has gone through a branch or round a loop."""

    def body(carried):
        read_corners(b, tile.seen_as(carried[0]))
        return carried

    read_corners(b, tile.seen_as(*flow.nest(b, flow.BRANCHES | flow.LOOPS, [tile], body)))


def _read_it_or_another(b, tile):
    shape = f"memref<{tile.rows}x{tile.columns}xi32>"
    other = b.op("other", "memref.alloca()", shape)
    b.emit(f"linalg.fill ins({b.number().typed}) outs({other.typed})")
    other = other if tile.is_static else b.convert("other", "memref.cast", other, tile.type)
    if b.chance(0.5):
        chosen = b.op("chosen", f"arith.select {b.condition()}, {tile}, {other}", tile.type)
    else:
        arms = iter([tile, other])
        [chosen] = flow.nest(
            b, {flow.scf_if: 1, flow.cf_diamond: 1}, [tile], lambda _: [next(arms)]
        )
    read_corners(b, tile.seen_as(chosen))


def _read_aligned(b, tile):
    """`malloc` aligns to 16 bytes, so this faults only in a slot that is not padded."""
    if tile.columns >= 4 and tile.name.startswith("%heap"):
        place = f"{tile}[{b.constant(0)}, {b.constant(0)}] {{alignment = 16 : i64}}"
        b.show(
            b.define("lanes", f"vector.load {place} : {tile.type}, vector<4xi32>", "vector<4xi32>")
        )


def read_random_box(b, tile):
    read_all(b, views.random_box(b, tile))


READS = {
    read_corners: 4,
    read_all: 6,
    _read_row_as_vector: 3,
    _read_through_cast: 2,
    _read_transposed: 2,
    _read_reshaped: 2,
    _read_at_absolute_offset: 1,
    _read_in_callee: 2,
    _read_in_control_flow: 2,
    _read_rebuilt_from_metadata: 2,
    _read_forwarded: 2,
    _read_it_or_another: 2,
    _read_aligned: 2,
    read_random_box: 2,
}

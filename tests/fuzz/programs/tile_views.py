"""A tile of i32, and views of it."""

from dataclasses import dataclass

from fuzz.programs.builder import Value

SOURCE = Value("%source", "memref<8x8xi32>")
ANY_LAYOUT = "memref<?x?xi32, strided<[?, ?], offset: ?>>"


@dataclass(frozen=True)
class Tile(Value):
    rows: int
    columns: int

    @property
    def is_static(self):
        return "?" not in self.type

    @property
    def row_stride(self):
        """As the type of an allocated tile gives it."""
        return "?" if "x?xi32" in self.type else self.columns

    def seen_as(self, value):
        return Tile(value.name, value.type, self.rows, self.columns)


def window(b, tile):
    """A part of the source with the tile's shape, at a place that changes from trip to trip."""
    row = b.convert("row", "arith.index_cast", b.below(5), "index")
    type = f"memref<{tile.rows}x{tile.columns}xi32, strided<[8, 1], offset: ?>>"
    op = f"memref.subview {SOURCE}[{row}, 0] [{tile.rows}, {tile.columns}] [1, 1]"
    return tile.seen_as(b.define("window", f"{op} : {SOURCE.type} to {type}", type))


def any_layout(b, tile):
    return tile.seen_as(b.convert("cast", "memref.cast", tile, ANY_LAYOUT))


def box(b, tile, row, column, rows, columns, step=1):
    """A subview of an allocated tile. `row` may be a value; `step` is between columns."""
    is_fixed = isinstance(row, int) and (tile.row_stride != "?" or not row)
    offset = row * tile.columns + column if is_fixed else "?"
    type = f"memref<{rows}x{columns}xi32, strided<[{tile.row_stride}, {step}], offset: {offset}>>"
    op = f"memref.subview {tile}[{row}, {column}] [{rows}, {columns}] [1, {step}]"
    view = b.define("box", f"{op} : {tile.type} to {type}", type)
    return Tile(view.name, type, rows, columns)


def random_box(b, tile):
    row, column = b.random.randrange(tile.rows), b.random.randrange(tile.columns)
    row, column, step = b.pick(0, row), b.pick(0, 0, column), b.pick(1, 1, 1, 2)
    most = (tile.columns - column + step - 1) // step
    rows = b.pick(tile.rows - row, b.random.randint(1, tile.rows - row))
    return box(b, tile, row, column, rows, b.pick(most, b.random.randint(1, most)), step)


def one_row(b, tile):
    row = b.random.randrange(tile.rows)
    offset = "?" if row and tile.row_stride == "?" else row * tile.columns
    type = f"memref<{tile.columns}xi32, strided<[1], offset: {offset}>>"
    op = f"memref.subview {tile}[{row}, 0] [1, {tile.columns}] [1, 1] : {tile.type} to {type}"
    return b.define("line", op, type)


def transposed(b, tile):
    rows, columns = tile.type.removeprefix("memref<").split("x")[:2]
    type = f"memref<{columns}x{rows}xi32, strided<[1, {tile.row_stride}]>>"
    op = f"memref.transpose {tile} (i, j) -> (j, i) : {tile.type} to {type}"
    return Tile(b.define("transposed", op, type).name, type, tile.columns, tile.rows)


def flattened(b, tile):
    type = f"memref<{tile.rows * tile.columns if tile.is_static else '?'}xi32>"
    op = f"memref.collapse_shape {tile} [[0, 1]] : {tile.type} into {type}"
    return b.define("flat", op, type)


def metadata(b, tile):
    """The base, the offset, two sizes and two strides."""
    results, assignment = b.results(["memref<i32>", *["index"] * 5], "metadata")
    listed = ", ".join(result.type for result in results)
    b.emit(f"{assignment}memref.extract_strided_metadata {tile.typed} -> {listed}")
    return results

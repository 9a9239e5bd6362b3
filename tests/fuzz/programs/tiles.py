"""Loops that stage a tile in a buffer: the ground of multi-buffering and hoisting."""

from fuzz.programs import control_flow as flow
from fuzz.programs import tile_views as views
from fuzz.programs.builder import Value
from fuzz.programs.tile_reads import READS, read_all, read_corners, read_random_box
from fuzz.programs.tile_views import SOURCE, Tile
from fuzz.programs.tile_writes import INCOMPLETE_WRITES, overwrite, random_boxes, store_loops


def write_program(b):
    with b.function("@kernel"):
        b.emit(f"{SOURCE} = memref.alloc() : {SOURCE.type}")
        store_loops(b, Tile(SOURCE.name, SOURCE.type, 8, 8))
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
    view = views.any_layout(b, tile)
    _loop(b, lambda: _stage(b, tile) or read_corners(b, view))
    release()


def _old_data_is_read(b):
    """Only the first trip writes everything, so that nothing outside the loop gives it away."""
    tile, release = _allocate(b)

    def body(carried):
        with b.region(f"scf.if {carried[0]}"):
            overwrite(b, tile)
        b.weighted(INCOMPLETE_WRITES)(b, tile)
        read_all(b, tile)
        return [b.constant(0, "i1")]

    flow.nest(b, LOOPS, [b.constant(1, "i1")], body)
    release()


def _used_outside_loop(b):
    tile, release = _allocate(b)
    overwrite(b, tile)

    def body():
        if b.chance(0.4):
            read_corners(b, tile)
        b.pick(overwrite, b.weighted(INCOMPLETE_WRITES))(b, tile)
        read_all(b, tile)

    _loop(b, body)
    if b.chance(0.5):
        read_all(b, tile)
    release()


def _view_carried_to_next_trip(b):
    tile, release = _allocate(b)

    def body(carried):
        overwrite(b, tile)
        read_corners(b, tile.seen_as(carried[0]))
        return [views.any_layout(b, tile)]

    flow.nest(b, LOOPS, [views.any_layout(b, views.window(b, tile))], body)
    release()


def _filled(b, shape):
    tile = shape.seen_as(b.op("tile", "memref.alloc()", shape.type))
    overwrite(b, tile)
    return tile


def _buffer_carried_to_next_trip(b):
    first = Tile("", "memref<2x4xi32>", 2, 4)

    def retire(value):
        read_corners(b, first.seen_as(value))
        b.emit(f"memref.dealloc {value.typed}")

    def body(carried):
        tile = _filled(b, first)
        retire(carried[0])
        return [tile]

    retire(*flow.nest(b, LOOPS, [_filled(b, first)], body))


def _parts_of_old_data_are_read(b):
    """Whether what is written includes what is read is left to chance."""
    tile, release = _allocate(b)

    def body(carried):
        with b.region(f"scf.if {carried[0]}"):
            overwrite(b, tile)
        random_boxes(b, tile)
        read_random_box(b, tile)
        return [b.constant(0, "i1")]

    flow.nest(b, LOOPS, [b.constant(1, "i1")], body)
    release()


def _used_by_several_loops(b):
    tile, release = _allocate(b)
    view = views.any_layout(b, tile)

    def stage_and_look():
        _stage(b, tile)
        read_corners(b, view)

    def twice():
        overwrite(b, tile)
        for _ in b.times(2, 3):
            write = b.pick(stage_and_look, stage_and_look, lambda: read_corners(b, tile))
            b.pick(lambda write: write(), lambda write: _loop(b, write))(write)

    b.pick(twice, twice, lambda: _loop(b, twice))()
    release()


def _allocated_in_tangle(b):
    """The buffer is made in one block and freed in others."""

    def lifetime(_):
        tile, release = _allocate(b)
        overwrite(b, tile)
        flow.nest(b, flow.BRANCHES, [], lambda _: read_corners(b, tile) or release() or [])
        return []

    def twice(_):
        # MLIR merges blocks that look alike, into arguments that llvm branches cannot carry.
        b.emit(f'vector.print str "{b.fresh("block")}\\n"')
        return flow.nest(b, LOOPS, [], lifetime) + lifetime([]) if b.chance(0.3) else lifetime([])

    flow.nest(b, {flow.random_graph: 2, flow.cf_loop: 2, flow.scf_for: 1}, [], twice)


def _same_name_in_sibling_loops(b):
    def lifetime():
        b.emit("%length = arith.constant 2 : index")
        b.emit("%scratch = memref.alloc(%length) : memref<?x2xi32>")
        _stage(b, Tile("%scratch", "memref<?x2xi32>", 2, 2))
        b.emit("memref.dealloc %scratch : memref<?x2xi32>")

    for _ in b.times(2, 3):
        flow.nest(b, {flow.scf_for: 2, flow.affine_for: 1}, [], lambda _: lifetime() or [])


def _allocated_in_branch(b):
    shape = Tile("", "memref<2x4xi32>", 2, 4)

    def arm(inputs):
        if b.may_nest and b.chance(0.2):
            return flow.nest(b, flow.BRANCHES, inputs, arm)
        return [_filled(b, shape)]

    [chosen] = flow.nest(b, flow.BRANCHES, [shape], arm)
    read_all(b, shape.seen_as(chosen))
    b.emit(f"memref.dealloc {chosen.typed}")


def _handed_on_after_loop(b):
    """The buffer leaves the region of its loop, and perhaps goes round an outer one."""
    shape = Tile("", "memref<2x4xi32>", 2, 4)

    def body(carried):
        tile = _filled(b, shape)
        read_corners(b, shape.seen_as(carried[0]))
        _loop(b, lambda: _stage(b, tile))
        if b.chance(0.5):
            overwrite(b, tile)
        b.emit(f"memref.dealloc {carried[0].typed}")
        return [tile]

    [last] = flow.nest(b, LOOPS | flow.BRANCHES, [_filled(b, shape)], body)
    read_all(b, shape.seen_as(last))
    b.emit(f"memref.dealloc {last.typed}")


def _irregular_for(b, inputs, body):
    """Its start and step are known only at run time, or it counts in a narrow type."""
    type = b.pick("index", "index", "i8", "i64")
    n = Value("%n", "index")
    n = n if type == "index" else b.convert("n", "arith.index_cast", n, type)
    lower = b.pick(n, b.constant(-7, type), b.constant(0, type))
    bounds = f"{lower} to {b.constant(b.pick(5, 6), type)} step {b.pick(n, b.constant(3, type))}"
    results, assignment = flow.results_like(b, inputs)
    carried, counter = flow.arguments_like(b, inputs), b.value("i", type)
    pairs = ", ".join(f"{name} = {value}" for name, value in zip(carried, inputs, strict=True))
    clause = f" iter_args({pairs}){flow.arrow(inputs)}" if inputs else ""
    suffix = "" if type == "index" else f" : {type}"
    with b.region(f"{assignment}scf.for {counter} = {bounds}{clause}{suffix}"):
        cast = {"index": "index_cast", "i8": "extui", "i64": "trunci"}[type]
        b.offer(b.convert("trip", f"arith.{cast}", counter, "i32"))
        flow.terminate(b, "scf.yield", body(carried))
    return results


def _loop(b, write_body):
    def body(carried):
        write_body()
        return [b.number() for _ in carried]

    for result in flow.nest(b, LOOPS, [b.number()] if b.chance(0.2) else [], body):
        b.show(result)


def _allocate(b):
    """A tile, and a function that ends its life."""
    rows, columns = b.pick(1, 2, 3, 4), b.pick(2, 4, 4, 5, 8)
    allocator = b.pick("alloc", "alloc", "alloc", "alloca")
    shape = ["?" if b.chance(0.12) else size for size in (rows, columns)]
    sizes = [
        b.op("size", f"arith.constant {size}", "index").name
        for size, written in zip((rows, columns), shape, strict=True)
        if written == "?"
    ]
    type = f"memref<{shape[0]}x{shape[1]}xi32>"
    alignment = f" {{alignment = {b.pick(16, 32, 64)} : i64}}" if b.chance(0.2) else ""
    stem = "heap" if allocator == "alloc" else "stack"
    value = b.op(stem, f"memref.{allocator}({', '.join(sizes)}){alignment}", type)
    tile = Tile(value.name, type, rows, columns)

    def release():
        if allocator == "alloc":
            name = b.weighted(FREED_AS)(b, tile)
            b.emit(f"memref.dealloc {name.typed}")

    return tile, release


def _stage(b, tile):
    overwrite(b, tile)
    if b.chance(0.3):
        b.weighted(INCOMPLETE_WRITES)(b, tile)
    for _ in b.times(1, 2):
        b.weighted(READS)(b, tile)


LOOPS = {flow.scf_for: 9, flow.affine_for: 6, _irregular_for: 3, flow.scf_while: 1, flow.cf_loop: 2}
FREED_AS = {
    lambda b, tile: tile: 6,
    views.any_layout: 1,
    lambda b, tile: views.metadata(b, tile)[0]: 1,
}
SCENARIOS = {
    _allocated_before_loop: 9,
    _allocated_in_loop: 9,
    _view_made_before_loop: 1,
    _old_data_is_read: 3,
    _used_outside_loop: 1,
    _view_carried_to_next_trip: 1,
    _buffer_carried_to_next_trip: 1,
    _parts_of_old_data_are_read: 3,
    _used_by_several_loops: 2,
    _allocated_in_tangle: 3,
    _same_name_in_sibling_loops: 1,
    _allocated_in_branch: 1,
    _handed_on_after_loop: 1,
}

"""What a path may assume of a number that an op gives and that cannot be computed."""

from collections.abc import Hashable

from mlir_lens.ir.analysis.aliases import origins
from mlir_lens.ir.analysis.arithmetic import integer_width
from mlir_lens.ir.analysis.calls import callee_name
from mlir_lens.ir.analysis.constants import constant_integer
from mlir_lens.ir.analysis.effects import effect_of, is_pure, storage_of
from mlir_lens.ir.analysis.trip_counts import split_offset
from mlir_lens.ir.checks.lifetimes.callees import Callees
from mlir_lens.ir.checks.lifetimes.terms import Source, Unknown, hidden
from mlir_lens.ir.dialects import integers, lifetimes, semantics
from mlir_lens.ir.dialects.semantics import Effect, Storage
from mlir_lens.ir.model import Operation, Value
from mlir_lens.ir.syntax.types import MemRefType

_MOST_STEPS_BACK = 32


def unknown_from(op: Operation, width: int, callees: Callees) -> Unknown:
    least = integers.LEAST.get(op.name)
    if op.name in integers.MEASUREMENTS:
        return Unknown(Source.DATA, width, op.name, least) if _measures_data(op) else hidden(width)
    if op.spec is None or op.name in semantics.CALLS:
        return Unknown(Source.VERDICT, width, callee_name(op) or op.name)
    load = semantics.LOADS.get(op.name)
    memory = op.value(load.address) if load else None
    if memory:
        if _first_stores(memory).get(_element(op), op.start) < op.start:
            return hidden(width)  # it may hold what the function has put there
        places = origins(memory)
        topic = frozenset(global_name(place) or place for place in places)
        return Unknown(_loaded_from(memory, places, callees), width, topic)
    if op.form.operands or op.form.regions:
        return hidden(width)
    # Such as `gpu.thread_id`, which asks about the world and not about the program.
    return Unknown(Source.VERDICT, width, op.name, least)


def _measures_data(op: Operation) -> bool:
    """False if it follows from other sizes, or from constants and integers."""
    values = [operand.value for operand in op.operands if operand.value]
    if op.name in lifetimes.SIZE_QUERIES:
        maker = values[0].defining_op if values else None
        return not (maker and maker.spec) or maker.name in (*semantics.CALLS, *semantics.LOADS)
    for value in values:
        maker = value.defining_op
        if integer_width(value.type) is None:
            if maker is None or not is_pure(maker) or len(values) > _MOST_STEPS_BACK:
                return True
            values += [operand.value for operand in maker.operands if operand.value]
    return False


def _loaded_from(memory: Value, places: list[Value], callees: Callees) -> Source:
    # A flag or a variable holds what the function has put there.
    if any(_is_variable(place) or _is_constant_global(place, callees) for place in places):
        return Source.HIDDEN
    type = memory.type
    if isinstance(type, MemRefType) and type.shape != () and integer_width(type.element) != 1:
        return Source.DATA
    is_local = any(place.defining_op and storage_of(place.defining_op) for place in places)
    return Source.HIDDEN if is_local else Source.VERDICT


def _first_stores(memory: Value) -> dict[Hashable, int]:
    """For each element, where in the text it is first stored to."""

    def collect() -> dict[Hashable, int]:
        last_first = sorted(_writes(memory), key=lambda op: -op.start)
        return {_element(op): op.start for op in last_first if op.name in semantics.STORES}

    return memory.holder.section.remembered(("first stores", memory), collect)


def _writes(memory: Value) -> list[Operation]:
    return [use.op for use in memory.uses if Effect.WRITE in effect_of(use)]


def _element(access: Operation) -> Hashable:
    indices = (split_offset(index.value) for index in access.operands_in("indices"))
    return access.attribute("map"), *indices


def global_name(memory: Value) -> str | None:
    op = memory.defining_op
    references = op.form.references if op and op.name in semantics.GLOBAL_ADDRESSES else ()
    return next((r.text for r in references if r.text.startswith("@")), None)


def _is_constant_global(memory: Value, callees: Callees) -> bool:
    name = global_name(memory)
    definition = callees.named(name) if name else None
    return definition is not None and definition.has_attribute("constant")


def _is_variable(memory: Value) -> bool:
    """Whether it is set to a constant, or is stack memory that is set at a fixed place."""

    def is_set() -> bool:
        writes = _writes(memory)
        written = (o for op in writes for o in op.operands if o.group in ("value", "inputs"))
        if any(constant_integer(operand) is not None for operand in written):
            return True
        maker = memory.defining_op
        is_stack = maker is not None and storage_of(maker) is Storage.STACK
        return is_stack and any(map(_stores_at_fixed_place, writes))

    return memory.holder.section.remembered(("is a variable", memory), is_set)


def _stores_at_fixed_place(op: Operation) -> bool:
    indices = op.operands_in("indices")
    return op.name in semantics.STORES and None not in map(constant_integer, indices)

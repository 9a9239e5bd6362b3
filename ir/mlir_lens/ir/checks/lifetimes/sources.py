"""What a path may assume of a number that an op gives and that cannot be computed."""

from mlir_lens.ir.analysis.aliases import origins
from mlir_lens.ir.analysis.arithmetic import integer_width
from mlir_lens.ir.analysis.constants import constant_integer
from mlir_lens.ir.analysis.effects import effect_of, storage_of
from mlir_lens.ir.checks.lifetimes.terms import Source
from mlir_lens.ir.dialects import integers, semantics
from mlir_lens.ir.dialects.semantics import Effect
from mlir_lens.ir.model import Operation, Value
from mlir_lens.ir.syntax.types import MemRefType


def source_of(op: Operation) -> Source:
    if op.name in integers.MEASUREMENTS:
        return Source.DATA
    if op.spec is None or op.name in semantics.CALLS:
        return Source.VERDICT
    load = semantics.LOADS.get(op.name)
    memory = op.value(load.address) if load else None
    if memory is None:
        # Such as `gpu.thread_id`, which asks about the world and not about the program.
        return Source.HIDDEN if op.form.operands or op.form.regions else Source.VERDICT
    # A flag or a variable holds what the function has put there.
    type, places = memory.type, origins(memory)
    if any(map(_is_set_to_a_constant, places)):
        return Source.HIDDEN
    if isinstance(type, MemRefType) and type.shape != () and integer_width(type.element) != 1:
        return Source.DATA
    is_local = any(place.defining_op and storage_of(place.defining_op) for place in places)
    return Source.HIDDEN if is_local else Source.VERDICT


def _is_set_to_a_constant(memory: Value) -> bool:
    def is_set() -> bool:
        writes = (use.op for use in memory.uses if Effect.WRITE in effect_of(use))
        written = (o for op in writes for o in op.operands if o.group in ("value", "inputs"))
        return any(constant_integer(operand) is not None for operand in written)

    return memory.holder.section.remembered(("is set to a constant", memory), is_set)

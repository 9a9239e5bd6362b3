"""Move or drop a dealloc."""

from mlir_lens.ir.analysis.aliases import aliases_of, origins
from mlir_lens.ir.analysis.control_flow import control_flow
from mlir_lens.ir.analysis.dominance import dominates, is_available
from mlir_lens.ir.analysis.effects import storage_of
from mlir_lens.ir.analysis.structure import is_loop
from mlir_lens.ir.diagnostics import Diagnostic
from mlir_lens.ir.dialects.lifetimes import BACKGROUND_OPS, TOKENS
from mlir_lens.ir.dialects.semantics import DEALLOC, REALLOC, Effect, Storage
from mlir_lens.ir.model import Operation, Value
from mlir_lens.transforms.fixes.proposal import Proposal, related_op

# No place after such a use is right for a dealloc.
_NOT_THE_END = Effect.FREE | Effect.RETURN | Effect.KEEP


def drop_for_stack(op: Operation, _: Diagnostic) -> Proposal | None:
    makers = [origin.defining_op for origin in _freed_by(op) if op.name == DEALLOC]
    if not makers or not all(maker and storage_of(maker) is Storage.STACK for maker in makers):
        return None
    return Proposal("Remove the dealloc of stack memory", lambda rewriter: rewriter.erase(op))


def drop_second(op: Operation, diagnostic: Diagnostic) -> Proposal | None:
    """Only where the buffer is freed on every path to this dealloc."""
    if op.name != DEALLOC or len(freed := _freed_by(op)) != 1:
        return None
    first = related_op(op, diagnostic, DEALLOC, REALLOC)
    is_plain = first and dominates(first, op) and _freed_by(first) == freed
    if first == op or not (is_plain or _would_show_a_leak(freed[0])):
        return None
    return Proposal("Remove the second dealloc", lambda rewriter: rewriter.erase(op))


def drop_first(op: Operation, diagnostic: Diagnostic) -> Proposal | None:
    """Only where this dealloc follows the other on every path."""
    first = related_op(op, diagnostic, DEALLOC)
    beside = first.ancestor_in(op.region) if first else None
    if first is None or beside is None or beside == op or not _always_follows(op, beside):
        return None
    if op.name != DEALLOC or len(_freed_by(op)) != 1 or _freed_by(first) != _freed_by(op):
        return None
    return Proposal("Remove the earlier dealloc", lambda rewriter: rewriter.erase(first))


def move_after_last_use(op: Operation, diagnostic: Diagnostic) -> Proposal | None:
    dealloc = related_op(op, diagnostic, DEALLOC)
    buffer = dealloc.value("memref") if dealloc else None
    if dealloc is None or buffer is None:
        return None
    # A dealloc that a loop repeats belongs after the loop.
    place = dealloc
    while (loop := place.parent_op) and is_loop(loop) and is_available(buffer, loop):
        place = loop
    last = _last_use(buffer, dealloc, place)
    if last is None or last == dealloc or last == last.block.terminator:
        return None
    title = f"Move the dealloc of `{buffer.spelling}` after its last use"
    return Proposal(title, lambda rewriter: rewriter.move_after(dealloc, last))


def _last_use(buffer: Value, dealloc: Operation, place: Operation) -> Operation | None:
    """The op beside `place` that always follows it, and after which the buffer is not used."""
    flow = control_flow(place.region)
    ahead = flow.reachable_from(flow.successors[place.block.index])
    later = {place}
    for use in (use for origin in origins(buffer) for use in aliases_of(origin).uses):
        user = use.op.ancestor_in(place.region)
        if user is None or use.op == dealloc:
            continue
        if user.block.index in ahead or (user.block == place.block and user.index >= place.index):
            is_in_callee = use.cause != use.op and _may_go_on(use.cause, None)
            if use.effect & _NOT_THE_END or _may_go_on(use.op, user) or is_in_callee:
                return None
            later.add(user)
    ranks = {block: rank for rank, block in enumerate(flow.order)}
    last = max(later, key=lambda user: (ranks.get(user.block.index, -1), user.index))
    if last.block == place.block:
        return last
    is_once = flow.dominates(place.block.index, last.block.index) and not flow.cycle_of(
        last.block.index
    )
    return last if is_once and _always_follows(last, place) else None


def _may_go_on(op: Operation, outermost: Operation | None) -> bool:
    """Whether its access may still be under way after the outermost op around it."""
    for outer in (op, *op.ancestors()):
        if outer.name in BACKGROUND_OPS or any(r.type_text in TOKENS for r in outer.results):
            return True
        if outer == outermost:
            break
    return False


def _always_follows(later: Operation, earlier: Operation) -> bool:
    """For two ops of one region."""
    if later.block == earlier.block:
        return later.index > earlier.index
    flow = control_flow(later.region)
    around = flow.reachable_from([earlier.block.index], avoiding=[later.block.index])
    return all(flow.successors[block] for block in around)


def _freed_by(op: Operation) -> list[Value]:
    buffer = op.operands[0].value if op.name in (DEALLOC, REALLOC) and op.operands else None
    return origins(buffer) if buffer else []


def _would_show_a_leak(buffer: Value) -> bool:
    """Whether checking the result will tell of a path that no longer frees it."""
    is_allocated = buffer.defining_op is not None and storage_of(buffer.defining_op) is not None
    hands_on = Effect.UNKNOWN | Effect.KEEP | Effect.DERIVE | Effect.STORE | Effect.CALL
    return is_allocated and not aliases_of(buffer).having(hands_on)

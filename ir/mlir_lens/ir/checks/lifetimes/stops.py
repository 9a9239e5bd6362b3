"""The ops at which a program may end: assertions, exits, and calls that lead to either."""

from mlir_lens.ir.analysis.calls import callee_name, has_body
from mlir_lens.ir.analysis.structure import is_function
from mlir_lens.ir.checks.lifetimes.callees import Callees, is_readable
from mlir_lens.ir.checks.lifetimes.screening import MAX_CALLS
from mlir_lens.ir.dialects.integers import ASSERTIONS
from mlir_lens.ir.dialects.lifetimes import DEAD_ENDS, EXITING_FUNCTIONS, TRAPS
from mlir_lens.ir.model import Operation, index

_STOPS = ASSERTIONS | TRAPS | EXITING_FUNCTIONS
_MOST_STOPS = 32


def stops(function: Operation | None, callees: Callees) -> list[Operation]:
    """If they are too many to follow, only those that are sure to end it; or else none."""
    if function is None:
        return []
    if function not in callees.stops:
        names = [name for name in _names_in(function) if _may_stop(name, callees, MAX_CALLS)]
        found = list(function.walk(names)) if names else []
        if len(found) > _MOST_STOPS:
            found = [op for op in found if never_returns(op, callees)]
        callees.stops[function] = found if len(found) <= _MOST_STOPS else []
    return callees.stops[function]


def never_returns(op: Operation, callees: Callees) -> bool:
    if callee := callees.of(op):
        if _is_marked_noreturn(callee):
            return True
        if has_body(callee):
            return False
    return op.name in TRAPS or callee_name(op) in EXITING_FUNCTIONS


def _is_marked_noreturn(function: Operation) -> bool:
    passed_through = function.attribute_text("passthrough") or ""
    return function.has_attribute("noreturn") or '"noreturn"' in passed_through


def _may_stop(name: str, callees: Callees, depth: int) -> bool:
    """For the name of an op or of a function."""
    if name in _STOPS:
        return True
    callee = callees.named(name) if depth and name.startswith("@") else None
    if callee is None or not is_function(callee):
        return False
    if (name, depth) not in callees.may_stop:
        names = _names_in(callee) if is_readable(callee) else ()
        callees.may_stop[name, depth] = _is_marked_noreturn(callee) or any(
            inner in DEAD_ENDS or _may_stop(inner, callees, depth - 1) for inner in names
        )
    return callees.may_stop[name, depth]


def _names_in(function: Operation) -> frozenset[str]:
    chunks = (p.chunk for region in function.regions for p in index.placed_chunks(region.node))
    return frozenset[str]().union(*map(index.op_names, chunks))

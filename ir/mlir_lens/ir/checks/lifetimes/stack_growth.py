"""`stack-in-loop`: stack memory that is taken again and again before any of it is released."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from mlir_lens.ir.analysis.extents import most_iterations
from mlir_lens.ir.analysis.guards import iteration_limits
from mlir_lens.ir.analysis.memory import allocation_size, is_mapped_to_threads, releasing_scope
from mlir_lens.ir.analysis.structure import control_of, is_function, path_out
from mlir_lens.ir.analysis.trip_counts import repetitions
from mlir_lens.ir.checks.lifetimes.reports import end_of
from mlir_lens.ir.diagnostics import Diagnostic, Related, Severity
from mlir_lens.ir.dialects import integers
from mlir_lens.ir.dialects.semantics import LOADS, STACK_RESETS
from mlir_lens.ir.model import Block, Operand, Operation, Value
from mlir_lens.ir.syntax.form import Kind

LIMIT = 64 * 1024


class _Loop(NamedTuple):
    loop: Operation
    times: int | None  # the most of its iterations that reach the alloca
    is_guarded: bool  # fewer than it has


def stack_growth(alloca: Operation) -> Diagnostic | None:
    scope, loops = releasing_scope(alloca), _loops_around(alloca)
    if not loops or alloca.result is None or _may_be_reset(alloca, loops[-1].loop):
        return None
    size = allocation_size(alloca)
    each, counts = size.constant if size else None, [loop.times for loop in loops]
    trips = None if None in counts else math.prod(count or 0 for count in counts)
    if each == 0 or 0 in counts or trips == 1:
        return None
    if trips is None:
        amount = "more stack" if each is None else f"another {each:,} bytes of stack"
        total = " of a loop with no constant trip count"
    elif each is None:
        if size is None or size.bytes is None:
            return None  # its elements may well be small
        if size.bytes * trips < LIMIT and not any(map(_is_unbounded, alloca.operands)):
            return None
        amount, total = "more stack", ", by a size that is not constant"
    elif each * trips < LIMIT:
        return None
    else:
        amount, total = f"another {each:,} bytes of stack", f", up to {each * trips:,} bytes in all"
    related = [Related(around.loop.name_span, _loop_words(*around)) for around in loops]
    if scope:
        related.append(Related(end_of(scope), "the stack memory is not released until here"))
    name = f"`{alloca.result.spelling}`" if alloca.result.name else "this alloca"
    message = f"{name} takes {amount} in each iteration{total}"
    return Diagnostic("stack-in-loop", message, alloca.name_span, tuple(related), Severity.WARNING)


def _loops_around(alloca: Operation) -> list[_Loop]:
    blocks = list(_blocks_around(alloca))
    repeating = [repetition for block in blocks for repetition in repetitions(block)]
    if not repeating:
        return []
    limits = [limit for block in blocks for limit in iteration_limits(block)]
    loops = []
    for loop, times in repeating:
        times = most_iterations(loop) if times is None else times
        limit = min((count for limited, count in limits if limited == loop), default=None)
        is_guarded = limit is not None and (times is None or limit < times)
        loops.append(_Loop(loop, limit if is_guarded else times, is_guarded))
    return loops


def _blocks_around(alloca: Operation) -> Iterator[Block]:
    """Up to the op that releases the memory, or to one that is not known and may do so."""
    for op in path_out(alloca, releasing_scope(alloca)):
        owner = op.parent_op
        if owner and is_mapped_to_threads(owner):
            return
        yield op.block
        if owner is None or control_of(owner) is None:
            return


def _is_unbounded(size: Operand) -> bool:
    """Whether it grows with an input. What is computed in other ways may be small."""
    pending, seen = [size.value], set[Value]()
    while pending:
        if (value := pending.pop()) is None or value in seen:
            continue
        seen.add(value)
        op, owner = value.defining_op, value.block.parent_op
        if op is None:
            if owner and is_function(owner) and not value.block.index:
                return True
        elif op.name in integers.MEASUREMENTS or op.name in LOADS:
            return True
        elif op.name in integers.CASTS or integers.BINARY.get(op.name) in ("add", "mul"):
            pending += [operand.value for operand in op.operands]
    return False


def _may_be_reset(alloca: Operation, outermost: Operation) -> bool:
    region = outermost.region
    key = ("resets the stack", region)
    return alloca.section.remembered(key, lambda: any(region.walk(STACK_RESETS)))


def _loop_words(loop: Operation, times: int | None, is_guarded: bool) -> str:
    what = "the loop that starts here" if loop.form.kind is Kind.LABEL else "this loop"
    if times is None:
        return f"{what} has no constant trip count"
    if is_guarded:
        return f"a test lets at most {times:,} of the iterations of {what} reach it"
    return f"{what} runs {'once' if times == 1 else f'up to {times:,} times'}"

"""What a run may take as known, although it starts in the middle of a function."""

from mlir_lens.ir.analysis.control_flow import control_flow
from mlir_lens.ir.analysis.dominance import dominates
from mlir_lens.ir.analysis.structure import control_of, is_function
from mlir_lens.ir.checks.lifetimes.reports import Reports, arm_taken, edge_taken
from mlir_lens.ir.checks.lifetimes.scalars import Scalars
from mlir_lens.ir.dialects import integers, lifetimes
from mlir_lens.ir.dialects.semantics import Control
from mlir_lens.ir.model import Block, Operation, Value

_MOST_DOMINATORS, _MOST_STOPS = 16, 32


def learn(block: Block, scalars: Scalars, reports: Reports) -> None:
    """Add what must hold for the block to run at all to the context of the scalars."""
    while True:
        _learn_branches(block, scalars, reports)
        region, owner = block.region, block.parent_op
        if owner is None or is_function(owner):
            return
        if control_of(owner) is Control.CHOICE:
            scalars.assume(scalars.regions_taken(owner)[region.index])
            reports.approach.append((arm_taken(owner, region.index), region.entry))
        elif control_of(owner) is Control.FOR and region.entry.arguments:
            scalars.term_of(region.entry.arguments[0])  # reading the counter bounds it
        elif control_of(owner) is Control.WHILE and region.index == 1:
            test = owner.regions[0].entry.last
            scalars.assume(scalars.truth(test.operand("condition") if test else None))
        block = owner.block


def _learn_branches(block: Block, scalars: Scalars, reports: Reports) -> None:
    region, flow, number = block.region, control_flow(block.region), block.index
    for _ in range(_MOST_DOMINATORS):
        if number == 0:
            return
        before = flow.predecessors[number]
        branch = region.block(before[0]).last if len(before) == 1 else None
        if branch and len(successors := branch.successors) > 1:
            for successor, arm in zip(
                successors, scalars.arms(branch, len(successors)), strict=True
            ):
                if successor.block and successor.block.index == number:
                    scalars.assume(arm)
                    reports.approach.append((edge_taken(successor), successor.block))
        number = flow.immediate_dominators[number]


def learn_assertions(root: Value, scalars: Scalars, candidates: list[Operation]) -> None:
    """Add those that have been passed by the time the root is defined."""
    for op in candidates:
        if op.name in integers.ASSERTIONS and op.operands and dominates(op, root.holder):
            scalars.assume(scalars.truth(op.operands[0]))


def stops(function: Operation | None) -> list[Operation]:
    """Its assertions and the calls that end the program, if they are few enough to follow."""
    if function is None:
        return []
    names = integers.ASSERTIONS | lifetimes.EXITING_FUNCTIONS
    found = function.section.remembered(("stops", function), lambda: list(function.walk(names)))
    return found if len(found) <= _MOST_STOPS else []

"""What a run may take as known, although it starts in the middle of a function."""

from mlir_lens.ir.analysis.control_flow import control_flow
from mlir_lens.ir.analysis.dominance import dominates
from mlir_lens.ir.analysis.structure import control_of, is_function
from mlir_lens.ir.checks.lifetimes.reports import Reports, arm_taken, edge_taken
from mlir_lens.ir.checks.lifetimes.scalars import Scalars
from mlir_lens.ir.dialects.semantics import Control
from mlir_lens.ir.model import Block, Operation, Value

_MOST_DOMINATORS = 16


def learn(block: Block, exiting: set[Block], scalars: Scalars, reports: Reports) -> None:
    """Add what must hold for the block to run at all to the context of the scalars.

    No path comes through the `exiting` blocks, which end the program.
    """
    while True:
        _learn_branches(block, exiting, scalars, reports)
        region, owner = block.region, block.parent_op
        if owner is None or is_function(owner):
            return
        if control_of(owner) is Control.CHOICE:
            scalars.assume_branch(scalars.regions_taken(owner)[region.index])
            reports.approach.append((arm_taken(owner, region.index), region.entry))
        elif control_of(owner) is Control.FOR and region.entry.arguments:
            scalars.term_of(region.entry.arguments[0])  # reading the counter bounds it
        elif control_of(owner) is Control.WHILE and region.index == 1:
            test = owner.regions[0].entry.last
            scalars.assume(scalars.truth(test.operand("condition") if test else None))
        block = owner.block


def _learn_branches(block: Block, exiting: set[Block], scalars: Scalars, reports: Reports) -> None:
    region, flow, number = block.region, control_flow(block.region), block.index
    for _ in range(_MOST_DOMINATORS):
        if number == 0:
            return
        before = [n for n in flow.predecessors[number] if region.block(n) not in exiting]
        branch = region.block(before[0]).last if len(before) == 1 else None
        if branch and len(successors := branch.successors) > 1:
            for successor, arm in zip(
                successors, scalars.arms(branch, len(successors)), strict=True
            ):
                if successor.block and successor.block.index == number:
                    scalars.assume_branch(arm)
                    reports.approach.append((edge_taken(successor), successor.block))
        number = before[0] if len(before) == 1 else flow.immediate_dominators[number]


def passed_before(root: Value, stops: list[Operation]) -> list[Operation]:
    """The stops, or the ifs around them, that have run by the time the root is defined."""
    found = []
    for stop in stops:
        for op in (stop, *stop.ancestors()):
            if op is not stop and control_of(op) not in (Control.ONCE, Control.CHOICE):
                break
            if dominates(op, root.holder):
                found.append(op)
                break
    return list(dict.fromkeys(found))

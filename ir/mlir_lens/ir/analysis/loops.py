"""The loops that branches form in a region, nested, and in an order in which they can run.

This is Bourdoncle's weak topological order: a loop is a set of blocks that all reach each other,
and the loops inside it are those that remain without its head.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mlir_lens.ir.analysis.control_flow import ControlFlow, control_flow_of_node
from mlir_lens.ir.model import Region, index
from mlir_lens.ir.syntax.nodes import RegionNode

_MAX_DEPTH = 16


@dataclass(frozen=True, eq=False)
class BranchLoop:
    head: int
    blocks: frozenset[int]
    parts: Sequence["int | BranchLoop"]  # the head comes first
    exits: Sequence[int]  # its blocks that may branch out of it


class LoopNest(NamedTuple):
    """Of the reachable blocks. Only a branch to the head of a loop goes backwards."""

    parts: Sequence[int | BranchLoop]
    positions: Mapping[int, int]  # of each block, in `parts`
    around: Mapping[int, Sequence[BranchLoop]]  # innermost first; only for blocks in a loop


def loop_nest(region: Region) -> LoopNest | None:
    """None if the loops are too deeply tangled."""
    return loop_nest_of_node(region.node)


@index.kept_on_node
def loop_nest_of_node(region: RegionNode) -> LoopNest | None:
    flow = control_flow_of_node(region)
    around: dict[int, list[BranchLoop]] = {}
    parts = _parts(flow, flow.order, around, 0)
    if parts is None:
        return None
    positions = {
        block: position
        for position, part in enumerate(parts)
        for block in ([part] if isinstance(part, int) else part.blocks)
    }
    return LoopNest(parts, positions, around)


def _parts(
    flow: ControlFlow, blocks: Sequence[int], around: dict[int, list[BranchLoop]], depth: int
) -> list[int | BranchLoop] | None:
    parts: list[int | BranchLoop] = []
    for head, *rest in _components(flow, blocks):
        if not rest and head not in flow.successors[head]:
            parts.append(head)
            continue
        inner = _parts(flow, rest, around, depth + 1) if depth < _MAX_DEPTH else None
        if inner is None:
            return None
        members = frozenset([head, *rest])
        exits = [b for b in (head, *rest) if not members.issuperset(flow.successors[b])]
        loop = BranchLoop(head, members, [head, *inner], exits)
        parts.append(loop)
        for block in members:
            around.setdefault(block, []).append(loop)
    return parts


def _components(flow: ControlFlow, blocks: Sequence[int]) -> Iterator[list[int]]:
    """The strongly connected components among blocks in reverse post-order (Kosaraju)."""
    ranks = {block: rank for rank, block in enumerate(blocks)}
    unplaced = set(blocks)
    for head in blocks:
        if head in unplaced:
            unplaced.remove(head)
            component = [head]
            for block in component:
                found = unplaced.intersection(flow.predecessors[block])
                unplaced -= found
                component += found
            yield sorted(component, key=ranks.__getitem__)

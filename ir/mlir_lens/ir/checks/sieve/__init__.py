"""Find the few statements that may have an error, without making a cursor for the others.

The sieve walks syntax nodes and leaves a summary on each function and on the chunks of each large
region, so that after an edit it walks one chunk and merges summaries for the rest. It only raises
suspicion: the families of errors decide. It must miss nothing that they would report, and then
the diagnostics cannot depend on how edits have cut the tree into chunks.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from mlir_lens.ir.checks import aliases
from mlir_lens.ir.checks.scopes import names_defined_by, names_defined_in
from mlir_lens.ir.checks.sieve import walk
from mlir_lens.ir.checks.sieve.summary import (
    Summary,
    Suspect,
    TypePair,
    chunk_keeps_summary,
    keeps_summary,
)
from mlir_lens.ir.checks.types import are_different
from mlir_lens.ir.model import Operation, Region, Section, index
from mlir_lens.ir.syntax.nodes import Chunk, RegionNode, Statement

# From a region to a statement: block and position, then for each level region, block and position.
Path = tuple[int, ...]


class _Leads(NamedTuple):
    """What to look for among the statements of one summary."""

    suspects: Set[Suspect]
    clashes: Set[str]
    wrong_types: Set[TypePair]


def suspects(section: Section) -> Iterator[Operation]:
    """Every op, label and alias definition that has an error, and a few that have none."""
    summary = walk.summary_of_section(section.node.root)
    wrong_types = {pair for pair in summary.open_types if are_different(section, *pair)}
    if summary.is_suspect or summary.suspects or wrong_types:
        leads = _with_own(_Leads(set(), set(), wrong_types), summary)
        regions: dict[Path, Region] = {(): section.root}
        for path in _in_region(section.node.root, leads):
            yield _statement(path, regions)


def _statement(path: Path, regions: dict[Path, Region]) -> Operation:
    region = regions[()]
    for end in range(3, len(path), 3):
        if (inner := regions.get(path[:end])) is None:
            block, position, number = path[end - 3 : end]
            inner = regions[path[:end]] = region.block(block).operation(position).regions[number]
        region = inner
    holder = region.block(path[-2])
    return holder.label if holder.label and path[-1] == index.LABEL else holder.operation(path[-1])


def _in_region(region: RegionNode, outer: _Leads) -> Iterator[Path]:
    for number, block in enumerate(region.blocks):
        if block.label and _is_suspect(block.label, outer):
            yield number, index.LABEL
        for first, chunk in block.indexed_chunks():
            is_kept = chunk_keeps_summary(chunk, region)
            around = _inside(outer, walk.summary_of_chunk(chunk), chunk) if is_kept else outer
            for position, statement in enumerate(chunk.statements if around else (), first):
                leads = around
                if leads and (kept := keeps_summary(statement)):
                    leads = _inside(leads, walk.summary_of_statement(kept), kept)
                if leads is None:
                    continue
                if _is_suspect(statement, leads):
                    yield number, position
                for which, brace in enumerate(statement.form.regions):
                    for path in _in_region(statement.regions[brace], leads):
                        yield number, position, which, *path


def _inside(outer: _Leads, summary: Summary, node: Chunk | Statement) -> _Leads | None:
    """The leads that concern a node with a summary of its own; None if there are none."""
    found: set[Suspect] = set()
    if outer.suspects:
        last = node.statements[-1] if isinstance(node, Chunk) else node
        symbols = (name for name, _ in (*summary.symbols, *summary.references))
        for names in (
            *(summary.uses.keys(), summary.alias_uses, summary.location_uses),
            *(summary.aliases, summary.needs_scope, symbols, [last]),
        ):
            found |= outer.suspects & set(names)
    clashes: Set[str] = set()
    if outer.clashes:
        inside = names_defined_in(node) if isinstance(node, Chunk) else names_defined_by(node)
        clashes = outer.clashes & inside
    wrong_types = outer.wrong_types & summary.open_types.keys()
    if not (found or clashes or wrong_types or summary.is_suspect):
        return None
    return _with_own(_Leads(found | clashes, clashes, wrong_types), summary)


def _with_own(leads: _Leads, summary: Summary) -> _Leads:
    found = {*leads.suspects, *summary.suspects}
    found.update(*(summary.open_types[pair] for pair in leads.wrong_types))
    # Statements know `%x#1` as `%x`, and `@a::@b` as `@a`.
    found.update([_stem(suspect) for suspect in found if isinstance(suspect, str)])
    return _Leads(found, leads.clashes | summary.clashes, leads.wrong_types)


def _stem(name: str) -> str:
    return name.partition("#" if name.startswith("%") else "::")[0]


def _is_suspect(statement: Statement, leads: _Leads) -> bool:
    form, suspects = statement.form, leads.suspects
    if statement in suspects or form.name in suspects or not suspects.isdisjoint(statement.names):
        return True
    names: Sequence[str] = [name.text for name in form.references]
    if form.symbol:
        names = [*names, form.symbol.text]
    if statement.location:
        names = [*names, *aliases.in_locations(statement.location)]
    return not suspects.isdisjoint(names)

"""Find the names in a function that are worth following, from its syntax tree alone.

Most buffers are allocated, used and freed in one block, or never freed. Seeing that needs no
cursor and no path, and what is seen in a long function is kept on each of its chunks.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache

from mlir_lens.ir.dialects import integers, lifetimes, semantics
from mlir_lens.ir.dialects.semantics import Storage
from mlir_lens.ir.dialects.table import Dialects
from mlir_lens.ir.model import index
from mlir_lens.ir.syntax.form import Form
from mlir_lens.ir.syntax.nodes import BlockNode, Chunk, RegionNode, Statement

_LONG_REGION = 8000  # characters
_LARGEST_FAMILY = 64  # a buffer and its views
_UNCONDITIONAL = ""


class _Role(Enum):
    NONE = auto()
    HEAP = auto()
    STACK = auto()
    CONSTANT = auto()
    VIEW = auto()
    DEALLOC = auto()
    FREE = auto()  # in any other way
    STORE = auto()
    CALL = auto()
    MOVE = auto()
    RETURN = auto()
    IF = auto()


class Roles(dict[str, _Role]):
    """By op name."""

    def __init__(self, dialects: Dialects) -> None:
        self._dialects = dialects

    def __missing__(self, name: str) -> _Role:
        role = self._role(name)
        if role is not _Role.NONE or self._dialects.lookup(name):
            self[name] = role  # half-typed names would pile up
        return role

    def _role(self, name: str) -> _Role:
        spec, stated = self._dialects.lookup(name), self._dialects.stated.get(name)
        if stated:
            return _Role.FREE if stated.frees else _Role.MOVE if stated.views else _Role.NONE
        if spec is None:
            return _Role.NONE
        if name in (semantics.DEALLOC, lifetimes.CONDITIONAL_DEALLOC):
            return _Role.DEALLOC
        if any("free" in group.effects for group in spec.operands.values()):
            return _Role.FREE
        if storage := semantics.ALLOCATIONS.get(name):
            return _Role.STACK if storage is Storage.STACK else _Role.HEAP
        for names, role in (
            (semantics.VIEWS, _Role.VIEW),
            (semantics.STORES, _Role.STORE),
            (semantics.CALLS, _Role.CALL),
            (lifetimes.FUNCTION_RETURNS, _Role.RETURN),
            ({*semantics.SELECTS, *semantics.LOOP_INITS}, _Role.MOVE),
            ((integers.IF,), _Role.IF),
        ):
            if name in names:
                return role
        if "ConstantLike" in spec.traits:
            return _Role.CONSTANT
        return _Role.MOVE if spec.is_terminator else _Role.NONE


roles_of = lru_cache(maxsize=8)(Roles)


class _Sightings:
    """Names, whatever their scope: two values of one name only make both look worse."""

    __slots__ = ("allocas", "calls", "freed", "moved", "returned", "stored", "tidy", "views")

    def __init__(self) -> None:
        self.allocas: list[str] = []
        self.calls: list[tuple[Form, Sequence[str]]] = []
        self.freed: list[str] = []  # in a way that is not tidy
        self.moved: list[str] = []
        self.returned: list[str] = []
        self.stored: list[str] = []
        # Freed under a condition in the block that allocates them, and not named after that.
        self.tidy: list[tuple[str, str]] = []
        self.views: list[tuple[str, str]] = []  # each with its source

    def add(self, other: "_Sightings") -> None:
        for name in self.__slots__:
            getattr(self, name).extend(getattr(other, name))


class _Level:
    """What the statements directly in one chunk do."""

    __slots__ = ("allocas", "allocs", "deallocs", "last_mentions", "truths")

    def __init__(self) -> None:
        self.allocas: list[str] = []
        self.allocs: list[str] = []
        self.deallocs: list[tuple[str, str, int]] = []  # buffer, condition and position
        self.truths: list[str] = []
        self.last_mentions: Mapping[str, int] | None = None  # from the first dealloc on


def suspects(
    regions: Sequence[RegionNode], roles: Roles, callee: Callable[[str], bool | None]
) -> set[str]:
    """`callee` tells whether a function may free something; None if it has no body."""
    seen, entry = _sightings(regions, roles)
    if not (seen.freed or seen.tidy or seen.calls or seen.allocas or entry.allocas):
        return set()
    truths = {_UNCONDITIONAL, *entry.truths}
    freed = {*seen.freed, *(name for name, condition in seen.tidy if condition not in truths)}
    lent, moved = set[str](), {*seen.moved, *seen.stored}
    for form, names in seen.calls:
        symbols = [r.text for r in form.references if r.text.startswith("@")]
        frees = callee(symbols[0]) if symbols else None
        if frees:
            freed.update(names)
        elif frees is not None or not lifetimes.FREEING_FUNCTIONS.isdisjoint(symbols):
            lent.update(names)
            moved.update(names if form.results else ())
    found = freed | (_with_sources(moved, seen.views) & {name for name, _ in seen.tidy})
    if found:
        # A buffer may come back from memory or from a callee, and be freed under that name.
        found.update(seen.stored, lent)
    exposed = _with_sources({*moved, *freed, *lent, *seen.returned}, seen.views)
    return found.union(seen.allocas, exposed.intersection(entry.allocas))


def may_free(function: Statement, roles: Roles) -> bool:
    """Whether it may free a buffer that it has not allocated."""
    cache = function.regions[0].cache
    if may_free not in cache:
        seen, _ = _sightings(function.regions, roles)
        cache[may_free] = bool(seen.freed or seen.calls)
    return bool(cache[may_free])


def _sightings(regions: Sequence[RegionNode], roles: Roles) -> tuple[_Sightings, _Level]:
    """Of a function's regions; and what its entry block, which is in no loop, does itself."""
    seen, entry = _Sightings(), _Level()
    for region in regions:
        for level in _region(region, roles, seen):
            entry.allocas += level.allocas
            entry.truths += level.truths
    return seen, entry


def _with_sources(names: set[str], views: Iterable[tuple[str, str]]) -> set[str]:
    return _closure(names, _grouped(views)) if names else names


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(name)
    return groups


def _closure(names: set[str], edges: dict[str, list[str]]) -> set[str]:
    found, pending = set(names), list(names.intersection(edges))
    while pending:
        further = edges.pop(pending.pop(), ())
        found.update(further)
        pending += further
    return found


def _region(region: RegionNode, roles: Roles, seen: _Sightings) -> list[_Level]:
    """Returns the levels of its entry block."""
    first_view, is_long, entry = len(seen.views), region.length > _LONG_REGION, []
    freeing: list[tuple[int, list[_Level]]] = []
    for number, block in enumerate(region.blocks):
        levels = [
            _kept_chunk(chunk, roles, seen) if is_long else _chunk(chunk, roles, seen)
            for chunk in block.chunks
        ]
        if number == 0:
            entry = levels
        for level in levels:
            if number:
                seen.allocas += level.allocas
            if level.deallocs and not (freeing and freeing[-1][0] == number):
                freeing.append((number, levels))
    if freeing:
        _sort_deallocs(region, freeing, seen, seen.views[first_view:])
    return entry


def _kept_chunk(chunk: Chunk, roles: Roles, seen: _Sightings) -> _Level:
    if _kept_chunk not in chunk.cache:
        own = _Sightings()
        chunk.cache[_kept_chunk] = own, _chunk(chunk, roles, own)
    kept: tuple[_Sightings, _Level] = chunk.cache[_kept_chunk]
    seen.add(kept[0])
    return kept[1]


def _chunk(chunk: Chunk, roles: Roles, seen: _Sightings) -> _Level:
    level, none = _Level(), _Role.NONE
    for position, statement in enumerate(chunk.statements):
        role = roles[statement.form.name]
        if role is _Role.IF and (dealloc := _only_dealloc(statement)):
            level.deallocs.append((dealloc.names[0], statement.names[0], position))
            continue
        if role is not none and statement.names:
            _note(role, statement, position, level, seen)
        for region in statement.regions:
            for inner in _region(region, roles, seen):
                seen.allocas += inner.allocas
    return level


def _only_dealloc(choice: Statement) -> Statement | None:
    """The deallocation passes leave `scf.if %true { memref.dealloc %x }` behind."""
    blocks = choice.regions[0].blocks if len(choice.regions) == len(choice.names) == 1 else ()
    body = blocks[0].statements if len(blocks) == 1 else ()
    is_one = len(body) == 1 and body[0].form.name == semantics.DEALLOC and len(body[0].names) == 1
    return body[0] if is_one else None


def _note(
    role: _Role, statement: Statement, position: int, level: _Level, seen: _Sightings
) -> None:
    form, names = statement.form, statement.names
    if role is _Role.CONSTANT:
        if form.template.endswith(" true"):
            level.truths.append(names[0])
    elif role is _Role.HEAP:
        level.allocs.append(names[0])
    elif role is _Role.STACK:
        level.allocas.append(names[0])
    elif role is _Role.VIEW:
        seen.views += [
            (names[0], name) for name in _group(statement, semantics.VIEWS[form.name].source)
        ]
    elif role is _Role.STORE:
        seen.stored += _group(statement, semantics.STORES[form.name].value)
    elif role is _Role.MOVE:
        seen.moved += [names[slot.hole] for slot in form.operands]
    elif role is _Role.RETURN:
        seen.returned += names
    elif role is _Role.CALL:
        if form.operands:
            seen.calls.append((form, [names[slot.hole] for slot in form.operands]))
    elif role is _Role.FREE:
        seen.freed += names
    elif role is _Role.DEALLOC:
        if form.name == semantics.DEALLOC:
            level.deallocs.append((names[0], _UNCONDITIONAL, position))
        pairs = zip(_group(statement, "memrefs"), _group(statement, "conditions"), strict=False)
        level.deallocs += [(buffer, condition, position) for buffer, condition in pairs]


def _group(statement: Statement, group: str) -> list[str]:
    return [statement.names[slot.hole] for slot in statement.form.operands if slot.group == group]


def _sort_deallocs(
    region: RegionNode,
    freeing: list[tuple[int, list[_Level]]],
    seen: _Sightings,
    views: list[tuple[str, str]],
) -> None:
    """Into the tidy ones and the others."""
    outside_entry, shared = set[str](), set[str]()
    for block in region.blocks[1:]:
        names = set[str]().union(*map(index.value_names, block.chunks))
        shared |= outside_entry & names
        outside_entry |= names
    viewers = _grouped((source, view) for view, source in views)
    for number, levels in freeing:
        elsewhere = shared if number else outside_entry
        _sort_in_block(region.blocks[number], levels, elsewhere, viewers, seen)


def _sort_in_block(
    block: BlockNode,
    levels: list[_Level],
    elsewhere: set[str],
    viewers: dict[str, list[str]],
    seen: _Sightings,
) -> None:
    allocs = set[str]().union(*[level.allocs for level in levels])
    first = next(number for number, level in enumerate(levels) if level.deallocs)
    later = set[str]()
    for number in reversed(range(first, len(levels))):
        chunk, level = block.chunks[number], levels[number]
        last = level.last_mentions = level.last_mentions or _last_mentions(chunk, level)
        for name, condition, position in level.deallocs:
            family = [name]
            for member in family:
                if member in later or member in elsewhere or last.get(member, 0) > position:
                    break
                if member in viewers:
                    family += [view for view in viewers[member] if view not in family]
                if len(family) > _LARGEST_FAMILY:
                    break
            else:
                if name in allocs:
                    seen.tidy.append((name, condition))
                    continue
            seen.freed.append(name)
        if number > first:
            later |= index.value_names(chunk)


def _last_mentions(chunk: Chunk, level: _Level) -> dict[str, int]:
    last: dict[str, int] = {}
    start = level.deallocs[0][2] + 1 if level.deallocs else len(chunk.statements)
    for position, statement in enumerate(chunk.statements[start:], start):
        for name in statement.names:
            last[name] = position
        for region in statement.regions:
            for block in region.blocks:
                for inner in block.chunks:
                    last.update(dict.fromkeys(index.value_names(inner), position))
    return last

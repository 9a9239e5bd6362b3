"""Find the statements, blocks and regions of a section, in any dialect."""

import re
from collections.abc import Mapping
from functools import cache
from sys import intern

from mlir_lens.ir.dialects.table import Dialects
from mlir_lens.ir.syntax import lexical
from mlir_lens.ir.syntax.boundaries import (
    ALIAS_DEFINITION,
    CERTAIN_START,
    HEAD,
    Boundaries,
    OpenStatement,
    asks_for_more,
)
from mlir_lens.ir.syntax.braces import Braces
from mlir_lens.ir.syntax.form import Fault, Form, Kind, Reading
from mlir_lens.ir.syntax.forms_cache import LONGEST_CACHED, Forms, forms_of
from mlir_lens.ir.syntax.lexical import COMMENT, EMPTY_BRACES, REGION, STRING, TRIVIA, VALUE
from mlir_lens.ir.syntax.nodes import BlockNode, Chunk, FullStatement, RegionNode, Statement
from mlir_lens.ir.syntax.reading import Context, resolve_op_name
from mlir_lens.ir.text import Span

MAX_NESTING = 200
CHUNK_SIZE = 64

# Old nodes by the offset at which their lead now starts, with the context they were read in.
Reusable = Mapping[int, tuple[Context, Chunk | Statement]]

_LEAD = rf"(?:[ \t]*+(?:{COMMENT})?[\r\n]++)*+([ \t]*+)(?:{COMMENT})?"
_NEXT = re.compile(_LEAD)
_WHOLE_LINE = re.compile(
    rf"([^\r\n/]{{1,{LONGEST_CACHED}}}+)(?=(?:{COMMENT})?[\r\n]{TRIVIA}(?:{CERTAIN_START}|\}}))"
)
_SPLIT_AT_VALUES = re.compile(f"({VALUE})").split
_DULL = (
    r"[ \t,=?*+|]++|->?|(?<!\^)[A-Za-z_][\w$]*+(?![.<])|[0-9][\w.]*+|[#!][\w$.-]++"
    rf'|@[A-Za-z_][\w$.]*+|dense<(?:[^<>"%{{}}/\r\n]++|{STRING})*+>|[A-Za-z_][\w$]*+(?=<)'
    r'|<[\w?*, ]*+>|@(?=")|::|/(?!/)'
    r"|\.\.\.|<=|<-(?=[ %])|(?<= )<(?= +%)"
)
_TOKEN = re.compile(
    rf"(?:{_DULL}|:)*+(?:(?P<value>{VALUE})|(?P<line>(?=[\r\n/]){_LEAD})|(?P<open>[(\[{{<])"
    rf"|(?P<close>[)\]}}>])|(?P<name>{lexical.DOTTED}|{STRING})|(?P<block>{lexical.BLOCK})"
    r'|(?P<wrong>"[^\r\n]*+|.)|(?P<end>\Z))',
    re.ASCII | re.DOTALL,
)
_COLON = re.compile(r"[ \t]*:")
_NOT_A_LINE_END = re.compile(r"[^\r\n]")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_INCOMPLETE = {
    "%": "expected a value's name after `%`",
    "^": "expected a block's name after `^`",
    "@": "expected a symbol's name after `@`",
    "#": "expected an attribute's name after `#`",
    "!": "expected a type's name after `!`",
    '"': "this string has no closing quote",
}


class NestedTooDeeply(Exception):
    pass


def scan(text: str, span: Span, dialects: Dialects, reusable: Reusable) -> RegionNode:
    root = _Scanner(text, span, dialects, reusable).region(None, span.start, "builtin")
    if root.height > MAX_NESTING:
        raise NestedTooDeeply
    return root


class _BlockBuilder:
    def __init__(self, label: Statement | None) -> None:
        self.label = label
        self.chunks: list[Chunk] = []
        self.loose: list[Statement] = []

    def add_chunk(self, chunk: Chunk) -> None:
        # Merging small runs keeps many edits from breaking a block into crumbs.
        if self.loose and len(self.loose) + len(chunk.statements) <= CHUNK_SIZE:
            self.loose += chunk.statements
        else:
            self._flush()
            self.chunks.append(chunk)

    def _flush(self) -> None:
        for start in range(0, len(self.loose), CHUNK_SIZE):
            self.chunks.append(Chunk(self.loose[start : start + CHUNK_SIZE]))
        self.loose.clear()

    def finish(self, blocks: list[BlockNode]) -> None:
        self._flush()
        if self.label or self.chunks:
            blocks.append(BlockNode(self.label, self.chunks))


class _Template:
    """A statement's template, cut from the text as the scan goes along."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._copied = text, start
        self._pieces: list[str] = []

    def replace(self, start: int, end: int, stand_in: str) -> None:
        self._pieces += (self._text[self._copied : start], stand_in)
        self._copied = end

    def blank(self, start: int, end: int) -> None:
        self.replace(start, end, _NOT_A_LINE_END.sub(" ", self._text[start:end]))

    def is_plain_from(self, offset: int) -> bool:
        return self._copied <= offset

    def finish(self, end: int) -> str:
        return "".join([*self._pieces, self._text[self._copied : end]])


class _Scanner:
    def __init__(self, text: str, span: Span, dialects: Dialects, reusable: Reusable) -> None:
        self._text, self._end = text, span.end
        self._dialects, self._reusable = dialects, reusable
        self._boundaries = Boundaries(text, span.end, dialects)
        self._braces = Braces(text, *span)
        self._forms = cache(lambda context: forms_of(dialects, context))
        self._depth = 0

    def region(self, owner: OpenStatement | None, start: int, context: Context) -> RegionNode:
        """The region whose `{` is at `start`; without an owner, the whole section."""
        text, end, reusable = self._text, self._end, self._reusable
        forms = self._forms(context)
        by_line = forms.by_line
        blocks: list[BlockNode] = []
        block = _BlockBuilder(None)
        position = start + (owner is not None)
        owner_indent = owner.indent if owner else -1
        body_indent = None
        is_closed, is_volatile = owner is None, False
        while True:
            lead = _NEXT.match(text, position, end)
            assert lead is not None
            at = lead.end()
            if at >= end:
                break
            starts_line = lead.start(1) > position
            indent = at - lead.start(1) if starts_line else -1
            first = text[at]
            if first == "}" and owner:
                is_misplaced = starts_line and indent != owner_indent
                is_volatile |= is_misplaced
                if is_misplaced and indent < owner_indent and self._braces.is_unmatched(start):
                    break
                if not (is_misplaced and self._braces.is_unmatched(at)):
                    position, is_closed = at + 1, True
                    break
            elif starts_line and first != "^":
                if body_indent is None:
                    body_indent = indent
                # A module's body is often not indented at all.
                if indent <= owner_indent and (body_indent > indent or context != "builtin"):
                    is_volatile = True
                    if self._braces.is_unmatched(start):
                        break

            if reusable and (old := reusable.get(position)) and old[0] == context:
                node = old[1]
                if isinstance(node, Statement):
                    block.loose.append(node)
                    position += node.lead + node.length
                    continue
                is_flush_module = context == "builtin" and node.indent >= (body_indent or 0)
                if node.indent > owner_indent or is_flush_module:
                    block.add_chunk(node)
                    position += node.width
                    continue

            # Most lines are one op whose like has been seen before.
            key = None
            if line := _WHOLE_LINE.match(text, at, end):
                code = line[1].rstrip(" \t")
                pieces = _SPLIT_AT_VALUES(code)
                key = "\n".join(pieces[::2])
                if form := by_line.get(key):
                    names = tuple(map(intern, pieces[1::2]))
                    block.loose.append(Statement(form, names, at - position, len(code), indent))
                    position = at + len(code)
                    continue

            op = self._open(at, max(indent, 0), context)
            statement = self._statement(op, forms, at - position, indent)
            position = at + statement.length
            if op.kind is Kind.LABEL:
                block.finish(blocks)
                block = _BlockBuilder(statement)
                continue
            block.loose.append(statement)
            is_line = key is not None and statement.length == len(code)
            if is_line and _stands_alone(statement, code, len(pieces) // 2):
                by_line[key or ""] = statement.form
        block.finish(blocks)
        return RegionNode(blocks, position - start, context, is_closed, is_volatile)

    def _open(self, at: int, indent: int, context: Context) -> OpenStatement:
        text = self._text
        op = OpenStatement(Kind.OPERATION, at, indent, context, head_end=at + 1)
        if head := HEAD.match(text, at, self._end):
            spec = resolve_op_name(head[2], context, self._dialects)
            # `%x =`, half-typed, does not take the op on the next line if that has no results.
            is_split = head[1] and spec and not spec.results and "\n" in head[1]
            if not is_split:
                op.written_name, op.spec, op.head_end = head[2], spec, head.end()
        elif text[at] == "^":
            op.kind = Kind.LABEL
        elif text.startswith("{-#", at):
            op.kind = Kind.METADATA
        elif ALIAS_DEFINITION.match(text, at, self._end):
            op.kind = Kind.ALIAS
        return op

    def _statement(self, op: OpenStatement, forms: Forms, lead: int, indent: int) -> Statement:
        text, start, brackets = self._text, op.start, op.brackets
        if op.kind is Kind.METADATA or text[start] == "}":
            return self._opaque_statement(op, lead, indent)
        template = _Template(text, start)
        names: list[str] = []
        regions: list[RegionNode] = []
        faults: list[Fault] = []
        position = last = start  # `last` is where the latest token ends
        last_group = Span(0, 0)
        is_cut_short = False

        def fault(at: int, length: int, message: str) -> None:
            if not faults:  # what follows a fault in one op is mostly its echo
                faults.append(Fault(Span(at - start, at - start + length), message))

        while True:
            token = _TOKEN.match(text, position, self._end)
            assert token is not None
            kind = token.lastgroup or ""
            at, after = token.span(kind)
            if at > position and (dull := text[position:at].rstrip(" \t")):
                last = position + len(dull)
            position = after
            if kind == "end":
                break
            if kind == "line":
                if after >= self._end or (op.kind is Kind.LABEL and not brackets):
                    break
                next_indent = len(token[3])
                if after >= op.head_end and self._boundaries.starts_line(
                    op, last, after, next_indent
                ):
                    break
                template.blank(at, after)
                continue
            if kind == "close":
                if not self._close(op, at):
                    if text[at] == "}":
                        break
                    # Some ops use a lone `>` as an arrow or a comparison.
                    if text[at] != ">":
                        fault(at, 1, f"this `{text[at]}` closes nothing")
                elif not brackets and text[at] == ")":
                    last_group = Span(last_group.start, after)
            elif kind == "open":
                if text[at] == "{" and self._boundaries.opens_region(op, last, at):
                    region = self._nested_region(op, at)
                    regions.append(region)
                    position = after = at + region.length
                    is_empty = region.is_closed and not region.blocks
                    template.replace(at, after, EMPTY_BRACES if is_empty else REGION)
                    if is_cut_short := not region.is_closed:
                        last = after
                        break
                else:
                    if not brackets:
                        last_group = Span(at, at)
                    brackets.append(at)
            elif kind == "wrong":
                # Between angle brackets a dialect may write what it likes.
                if text[at] == '"' or not any(text[bracket] == "<" for bracket in brackets):
                    problem = _INCOMPLETE.get(text[at], f"unexpected character {text[at]!a}")
                    fault(at, after - at, problem)
                if text[at] in f'%^"{REGION}{EMPTY_BRACES}':
                    template.replace(at, after, "?" * (after - at))
            elif (
                not brackets
                and at >= op.head_end
                and self._boundaries.starts_mid_line(op, last, at, token[kind])
            ):
                break
            elif kind == "value":
                names.append(intern(token[kind]))
                template.replace(at, after, "%")
            elif kind == "block":
                op.has_successor = True
            last = after
            is_label_complete = op.kind is Kind.LABEL and not brackets
            if is_label_complete and (colon := _COLON.match(text, after, self._end)):
                last = colon.end()
                break

        if brackets and not is_cut_short:
            fault(brackets[-1], 1, f"this `{text[brackets[-1]]}` is never closed")
        elif op.kind is not Kind.LABEL and text.endswith((",", ":", "=", "->"), 0, last):
            fault(last - 1, 1, f"expected more after `{text[last - 1].replace('>', '->')}`")
        code_end = last
        if last_group.end == last and op.kind is Kind.OPERATION:
            code_end = self._location_start(op, last_group, template)
        is_broken = bool(faults) or (is_cut_short and op.is_generic)
        form = forms.read(op.kind, template.finish(code_end), self._dialects, is_broken)
        statement = Statement(form, tuple(names), lead, last - start, indent)
        if regions or faults or code_end < last:
            return FullStatement(statement, tuple(regions), text[code_end:last], tuple(faults))
        return statement

    def _close(self, op: OpenStatement, at: int) -> bool:
        """Close the bracket that the one at `at` pairs with; False if there is none."""
        if op.brackets and _CLOSERS[self._text[op.brackets[-1]]] == self._text[at]:
            op.brackets.pop()
            return True
        return False

    def _nested_region(self, op: OpenStatement, at: int) -> RegionNode:
        if self._depth >= MAX_NESTING:
            raise NestedTooDeeply
        context = op.context if op.is_generic else op.spec.default_dialect if op.spec else None
        self._depth += 1
        region = self.region(op, at, context)
        self._depth -= 1
        return region

    def _location_start(self, op: OpenStatement, group: Span, template: _Template) -> int:
        """Where the op's text ends without its `loc(...)`, which would make every form unique."""
        keyword = group.start - len("loc")
        if keyword <= op.head_end or not self._text.startswith("loc(", keyword):
            return group.end
        if self._text[keyword - 1] not in " \t\r\n)}" or not template.is_plain_from(keyword):
            return group.end
        while self._text[keyword - 1] in " \t" and template.is_plain_from(keyword - 1):
            keyword -= 1
        return keyword

    def _opaque_statement(self, op: OpenStatement, lead: int, indent: int) -> Statement:
        """A metadata section, or a `}` that closes nothing."""
        form = Form(Kind.METADATA, "", (), (), reading=Reading.EXACT)
        length, problem = 1, "this `}` closes nothing"
        if op.kind is Kind.METADATA:
            closer = self._text.find("#-}", op.start + 3, self._end)
            if closer >= 0:
                return Statement(form, (), lead, closer + 3 - op.start, indent)
            length, problem = self._end - op.start, "this `{-#` is never closed"
        form.reading = Reading.BROKEN
        statement = Statement(form, (), lead, length, indent)
        return FullStatement(statement, (), "", [Fault(Span(0, 1), problem)])


def _stands_alone(statement: Statement, code: str, value_count: int) -> bool:
    """Whether every line that differs from this one only in its values' names scans the same."""
    return (
        not isinstance(statement, FullStatement)
        and statement.form.kind is Kind.OPERATION
        and statement.form.reading is not Reading.BROKEN
        and len(statement.names) == value_count
        and not asks_for_more(code, len(code))
    )

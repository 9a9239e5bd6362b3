"""Code actions: quick fixes, then transforms, listed from plans and written only when chosen."""

from collections.abc import Iterator, Sequence

import attrs
from lsprotocol import types

from mlir_lens.ir.steps import Steps
from mlir_lens.server.lsp.document import Document
from mlir_lens.server.lsp.faults import request_failed
from mlir_lens.server.lsp.features import quick_fixes
from mlir_lens.server.lsp.offers import Offer, Target, candidates_at, offer_for
from mlir_lens.server.lsp.scheduler import Priority, gathered
from mlir_lens.server.lsp.server import Server
from mlir_lens.server.printable import printable
from mlir_lens.transforms import Plan, Refusal
from mlir_lens.transforms.registry import TRANSFORMS

_REWRITE = "refactor.rewrite.mlir"
OPTIONS = types.CodeActionOptions(
    [types.CodeActionKind.QuickFix, *(f"{_REWRITE}.{name}" for name in TRANSFORMS)],
    resolve_provider=True,
)


def code_actions(document: Document, params: types.CodeActionParams) -> Steps[list[object]]:
    span, only = document.positions.span(params.range), params.context.only
    actions: list[object] = []
    if _is_wanted(types.CodeActionKind.QuickFix.value, only):
        actions += yield from quick_fixes.actions(document, span, params.context)
    # From the indentation, or with whole lines selected, the user means the line's op.
    start, end = document.positions.line_span(document.positions.line_of(span.start))
    line = document.text[start:end]
    offset = max(span.start, end - len(line.lstrip()))
    actions += yield from gathered(_transforms(document, offset, only))
    return actions


async def resolve(server: Server, action: types.CodeAction) -> types.CodeAction:
    if action.edit or action.data is None:
        return action
    if action.kind == types.CodeActionKind.QuickFix:
        return quick_fixes.resolve(server, action)
    target: Target = server.protocol.structure(action.data, Target)
    document = server.document_at(target.uri, target.version)
    offer = await server.scheduler.finish(_written(document, target), document, Priority.URGENT)
    if isinstance(offer.outcome, Refusal):
        raise request_failed(f"{offer.title} is not possible: {offer.outcome.reason}")
    return attrs.evolve(action, edit=document.workspace_edit(offer.edits or ()))


def _written(document: Document, target: Target) -> Steps[Offer]:
    offer = yield from offer_for(document, target)
    return (yield from offer.written())


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    return not only or any(f"{kind}.".startswith(f"{wanted}.") or not wanted for wanted in only)


def _transforms(
    document: Document, offset: int, only: Sequence[str] | None
) -> Iterator[types.CodeAction | None]:
    defaults = document.configuration.settings.options
    for transform, op in candidates_at(document, offset):
        if not _is_wanted(f"{_REWRITE}.{transform.name}", only):
            continue
        offer = yield from Offer.of(transform, op, defaults)
        yield (yield from _action(document, offer))
        if isinstance(offer.outcome, Plan):
            for options in transform.variants(defaults):
                if options == defaults:
                    continue
                variant = yield from Offer.of(transform, op, options)
                is_new = isinstance(variant.outcome, Plan) and variant.title != offer.title
                yield (yield from _action(document, variant)) if is_new else None


def _action(document: Document, offer: Offer) -> Steps[types.CodeAction | None]:
    if not document.client.resolves_edits:
        offer = yield from offer.written()
    action = types.CodeAction(_title(offer), f"{_REWRITE}.{offer.transform.name}")
    if isinstance(offer.outcome, Refusal):
        action.disabled = types.CodeActionDisabled(printable(offer.outcome.reason))
        can_disable = document.client.capability("text_document.code_action.disabled_support")
        return action if can_disable else None
    if offer.edits is None:
        action.data = offer.target(document)
    else:
        action.edit = document.workspace_edit(offer.edits)
    return action


def _title(offer: Offer) -> str:
    """Menus show plain text, on one line."""
    title = offer.title
    if isinstance(offer.outcome, Plan) and offer.outcome.assumptions:
        first, *others = offer.outcome.assumptions
        title += f", assuming that {first.text}" + f" (and {len(others)} more)" * bool(others)
    return printable(title.replace("`", ""))

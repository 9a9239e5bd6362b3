"""What the client can do."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from lsprotocol import types


@dataclass(frozen=True)
class Client:
    capabilities: types.ClientCapabilities
    encoding: str = "utf-16"
    has_command_links: bool = False  # it implements the commands in docs/server.md

    def capability(self, path: str) -> Any:
        """Such as `text_document.diagnostic`; None if the client does not state it."""
        return reduce(
            lambda group, name: group and getattr(group, name), path.split("."), self.capabilities
        )

    @property
    def pulls_diagnostics(self) -> bool:
        return self.capability("text_document.diagnostic") is not None

    @property
    def pulls_again(self) -> bool:
        """When we ask it to."""
        can_refresh = self.capability("workspace.diagnostics.refresh_support")
        return self.pulls_diagnostics and bool(can_refresh)

    @property
    def resolves_edits(self) -> bool:
        properties = self.capability("text_document.code_action.resolve_support.properties")
        keeps_data = self.capability("text_document.code_action.data_support")
        return bool(keeps_data) and "edit" in (properties or ())

    def markup(self, markdown: str, formats: str) -> types.MarkupContent:
        """`formats` is the capability that lists what the client renders."""
        kinds = self.capability(formats) or [types.MarkupKind.Markdown]
        is_rendered = types.MarkupKind.Markdown in kinds
        kind = types.MarkupKind.Markdown if is_rendered else types.MarkupKind.PlainText
        return types.MarkupContent(kind, markdown)

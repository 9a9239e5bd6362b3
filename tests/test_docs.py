"""The manual's example runs, its list of public names is whole, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from mlir_lens import ir, transforms

ROOT = Path(__file__).parent.parent
API = (ROOT / "docs/api.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_api_example_runs():
    [example] = re.findall(r"```python\n(.*?)```", API, re.DOTALL)
    names = {}
    exec(example, names)
    assert names["outcome"].title == "Promote `%tile` to the stack"


def test_api_page_lists_every_public_name():
    listed = set(re.findall(r"(?m)^(?:\| )?`(\w+)", API))
    assert {*ir.__all__, *transforms.__all__} <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

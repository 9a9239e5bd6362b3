"""Forms by their text, kept across files and edits."""

from weakref import WeakKeyDictionary

from mlir_lens.ir.dialects.table import Dialects
from mlir_lens.ir.syntax.form import Form, Kind
from mlir_lens.ir.syntax.reading import Context, read_form

_MAX_FORMS = 30_000
LONGEST_CACHED = 2_000


class Forms:
    """The forms of one set of dialects in one context."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_template: dict[tuple[str, bool], Form] = {}
        # Lines that are a whole op, keyed by what lies between their values.
        self.by_line: dict[str, Form] = {}

    def read(self, kind: Kind, template: str, dialects: Dialects, broken: bool) -> Form:
        form = self._by_template.get((template, broken))
        if form is None:
            form = read_form(kind, template, self._context, dialects, broken)
            if len(self._by_template) > _MAX_FORMS:
                self._by_template.clear()
                self.by_line.clear()
            if len(template) <= LONGEST_CACHED:
                self._by_template[template, broken] = form
        return form


_FORMS: WeakKeyDictionary[Dialects, dict[Context, Forms]] = WeakKeyDictionary()


def forms_of(dialects: Dialects, context: Context) -> Forms:
    by_context = _FORMS.setdefault(dialects, {})
    return by_context.get(context) or by_context.setdefault(context, Forms(context))

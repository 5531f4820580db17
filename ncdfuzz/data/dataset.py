"""The items read from a user's file, the options for reading it, and the choice of columns."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from ncdfuzz.model.errors import BadInput, unknown_name
from ncdfuzz.model.recipe import MAX_INPUT_SIZE

LIMITS = {"data": 1 << 30, "item": MAX_INPUT_SIZE, "lines": 20_000_000}
# A column with one of these names is used unless the user names another.
TEXT_NAMES = ["text", "message", "sms", "content", "body", "sentence", "review"]
TEXT_NAMES += ["tweet", "document"]
LABEL_NAMES = ["label", "class", "category", "target", "sentiment", "topic"]
# Columns with these names only number the rows. pandas writes the last two.
_ROW_NUMBERS = re.compile(r"(?i)\s*(id|index|unnamed: [\d.]+|__index_level_\d+__)\s*")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read a file. Whatever is None is worked out from the file itself."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    encoding: str | None = None
    format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    skip_lines: int = 0
    sheet: str | None = None


@dataclass
class Dataset:
    items: list[bytes] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """Where each item came from: a line number, a file name or the name of a sequence."""
    labels: list[str] = field(default_factory=list)
    """Empty unless labels were asked for. An item whose label is blank has "" here."""
    notes: list[str] = field(default_factory=list)
    """Sentences that tell the user what the reader decided or left out."""
    _size: int = 0

    def add(self, name: str, item: str | bytes, label: str | None = None) -> None:
        try:
            item = item.encode(errors="surrogateescape") if isinstance(item, str) else item
        except UnicodeEncodeError:
            raise BadInput(f"{name} holds half of a surrogate pair. Fix the text.") from None
        self._size += len(item)
        check_size(name, len(item), "item")
        check_size("the data", self._size)
        self.items.append(item)
        self.names.append(name)
        if label is not None:
            self.labels.append(sys.intern(label.strip()))


def check_size(name: str, size: int, kind: str = "data") -> None:
    if size > (limit := LIMITS[kind]):
        shown = f"{limit:,} lines" if kind == "lines" else f"{limit >> 20:,} MiB"
        raise BadInput(f"{name} is over the limit of {shown}. Use a part of it.")


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    # splitlines would also cut at form feeds and Unicode's separators, which texts may hold.
    lines = enumerate(re.finditer(r"(.*)\n?", text), 1)
    return ((number, line[1]) for number, line in lines if line[1].strip())


def plain_name(name: str) -> str:
    """Return the form in which column names are compared, which ignores case and spacing."""
    return " ".join(name.replace("_", " ").split()).casefold()


def choose_columns(
    names: Sequence[str], layout: Layout, labelled: bool, first_row: Sequence[str] = ()
) -> tuple[list[int], int | None]:
    """Return the indexes of the text and label columns. With no header, names are ""."""
    examples = (cell and f"({cell[:20]!r})" for cell in first_row)
    shown = [name or example for name, example in zip_longest(names, examples, fillvalue="")]
    listed = ", ".join(f"{at} {name:.40}".strip() for at, name in enumerate(shown[:30], 1))
    plain = list(map(plain_name, names))

    def only(role: str, places: list[int], problem: str = "") -> int:
        if len(places) == 1:
            return places[0]
        problem = problem or f"it is not clear which column holds the {role}"
        hint = " If there should be more columns, give --delimiter." * (len(names) == 1)
        raise BadInput(f"{problem}. Give --{role}-column with one of: {listed}.{hint}")

    def find_named(role: str, wanted: str) -> list[int]:
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return [int(wanted) - 1]
        places = [at for at, name in enumerate(names) if name == wanted]
        places = places or [at for at, name in enumerate(plain) if name == plain_name(wanted)]
        if not places and any(names) and not wanted.isdecimal():
            raise unknown_name(f"{role} column", wanted, filter(None, names))
        return [only(role, places, f"{wanted!r} does not name exactly one column")]

    def find_usual(usual: Sequence[str]) -> list[int]:
        # The first usual name wins over the others, so `text` is chosen even beside `body`.
        found = ([at for at, name in enumerate(plain) if name in own] for own in (usual, usual[:1]))
        return next((places for places in found if len(places) == 1), [])

    texts = [at for wanted in layout.text_columns for at in find_named("text", wanted)]
    texts = texts or find_usual(TEXT_NAMES)
    label = find_named("label", name) if (name := layout.label_column) else find_usual(LABEL_NAMES)
    if labelled and len(names) == 1:
        raise BadInput(
            "there is only one column, and scoring needs a label beside each text. Add labels, or "
            "give --delimiter. To label new texts, use NCDClassifier.predict in Python."
        )
    named = [at for at, name in enumerate(plain) if name] or range(len(names))
    rest = [at for at in named if at not in texts + label and not _ROW_NUMBERS.fullmatch(names[at])]
    if not texts:
        texts, rest = [only("text", rest)], []
    label_at = only("label", label or rest) if labelled else None
    if label_at in texts:
        raise BadInput(f"column {label[0] + 1} is both text and label. Give each its own column.")
    return texts, label_at

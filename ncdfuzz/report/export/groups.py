"""The parts of an exported test that are the same in Python and in JavaScript.

A case file is not trusted, so its text reaches an exported file only inside string literals. All
code comes from this package, from a registered plugin or policy, or from the user's own flags.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ncdfuzz.corpus.format import case_name
from ncdfuzz.corpus.resolve import check_for, chosen_spec, policy_for, target_for
from ncdfuzz.measure.checks import checks_to_hold
from ncdfuzz.measure.meter import ROUNDING, SINGLE_ROUNDING
from ncdfuzz.model.case import Case
from ncdfuzz.model.compressor import Source
from ncdfuzz.model.errors import BadInput, Unavailable
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import Segment, expand, length_of
from ncdfuzz.model.reference import is_javascript
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.model.units import Lookup, Noise, Table, Unit, Words
from ncdfuzz.registry.selection import Selection

_FUNCTIONS = {"d": "distance", "C": "size", "J": "concatenated", "P": "compress", "U": "decompress"}
_ASSERTIONS = {
    "lower": "{d}(x, y) >= {low}{minus_rounding}",
    "upper": "{d}(x, y) <= {high}{plus_rounding}",
    "defined": "isFinite({d}(x, y))",
    "identity": "abs({d}(x, x) - {low}) <= {tolerance}",
    "separation": "{d}(x, y) > {low}",
    "threshold": "{d}(x, y) <= {threshold}",
    "nearest": "{d}(x, x) - {d}(x, y) <= {tolerance}",
    "symmetry": "abs({d}(x, y) - {d}(y, x)) <= {tolerance}",
    "triangle": "{d}(x, y) - {d}(x, z) - {d}(z, y) <= {tolerance}",
    "idempotency": "abs({J}(x, x) - {C}(x)) / max({C}(x), 1) <= {tolerance}",
    "monotonicity": "({C}(x) - {J}(x, y)) / max({C}(x), 1) <= {tolerance}",
    "distributivity": (
        "({J}(x, y) + {C}(z) - {J}(x, z) - {J}(y, z))"
        " / max({J}(x, z) + {J}(y, z), 1) <= {tolerance}"
    ),
    "roundtrip": "same({U}({P}(x)), x)",
}
ORDERS = {"xy": "{xy}", "min": "min({xy}, {yx})", "mean": "({xy} + {yx}) / 2"}
_LONGEST_WRITTEN_TEXT = 1024
# A helper is a comment that names it, and the lines up to the next such comment.
_HELPER = re.compile(r"helper: (\w+)\n((?:(?!.*helper: ).*\n)*)")
_IMPORT = re.compile(r"^(?:import|from) .*\n", re.MULTILINE)
# Finds the names in code. Comments and strings match too, as a whole, and are so passed over.
_NAME = re.compile(r"""(?m)^ *//.*|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\.?\w+""")


@dataclass
class Group:
    """The cases of one target and policy, which share their functions in the exported file."""

    spec: TargetSpec
    """The target as the user names it, which may differ from its spelling in the cases."""
    policy: Policy
    source: Source | None
    """How a plugin calls its library."""
    root: Path
    cases: dict[str, Case] = field(default_factory=dict)
    """The keys are safe to use as names in code."""
    suffix: str = ""
    """A number that keeps the names of its functions apart from those of other groups."""

    @property
    def language(self) -> str:
        if self.source:
            return self.source.language
        is_script = not self.spec.is_command and is_javascript(self.spec.name)
        return "javascript" if is_script else "python"

    @property
    def takes_strings(self) -> bool:
        return self.spec.text and not (self.source or self.spec.is_command)

    def as_distance(self, value: str) -> str:
        """The expression that turns one of the function's own values into a distance."""
        scale = f" / {self.spec.scale!r}".removesuffix(".0") if self.spec.scale != 1 else ""
        return f"{'1 - ' * self.spec.similarity}{value}{scale}"

    def inputs(self, case: Case, literal: Callable[[bytes], str]) -> dict[str, bytes | list[str]]:
        """Each input by name: its bytes if it is written out, or else its recipe as expressions."""
        longest = _LONGEST_WRITTEN_TEXT if self.takes_strings else 0
        return {
            name: expand(source)
            if isinstance(source, bytes) or length_of(source) <= longest
            else [_piece(segment, literal) for segment in source]
            for name, source in zip("xyz", case.inputs, strict=False)
        }

    def assertions(self, case: Case, prefix: str = "") -> list[str]:
        """The conditions that the case must meet. `prefix` goes before each call of a function."""
        spec, is_function = self.spec, self.spec.kind == "distance"
        tolerance = case.tolerance / spec.scale
        # A function may compute in single precision, but the slack must not excuse the case itself.
        excess = case.verdict.depth - tolerance * (case.check != "threshold")
        slack = SINGLE_ROUNDING if is_function and not 0 < excess <= SINGLE_ROUNDING else ROUNDING
        values = {key: prefix + name + self.suffix for key, name in _FUNCTIONS.items()} | {
            "low": str(self.policy.low).replace("/", " / "),
            "high": str(self.policy.high).replace("/", " / "),
            "minus_rounding": f" - {slack}" * is_function,
            "plus_rounding": f" + {slack}" * is_function,
            "tolerance": f"{tolerance!r} + {slack}" if tolerance else str(slack),
            "threshold": f"{self.as_distance(repr(case.tolerance))} + {slack}",
        }
        checks = map(spec.bound_name, checks_to_hold(case.check, spec.kind))
        return [_ASSERTIONS[check].format(**values) for check in checks]


def group_cases(
    cases: Iterable[Case], selection: Selection, left_out: dict[str, str]
) -> list[Group]:
    """For each target that cannot be written as source code, add the reason to `left_out`."""
    groups: dict[tuple[TargetSpec, str], Group] = {}
    for case in cases:
        key, spec = (case.target, case.policy), case.target
        try:
            if key not in groups:
                groups[key] = _group(case, selection)
            is_plugins = case.check == "roundtrip" and not spec.decompressor
            if is_plugins or case.check not in _ASSERTIONS:
                raise Unavailable(
                    f"An exported test cannot call the plugin code that {case.check} needs. "
                    "Keep the case in your corpus, or export its inputs with --format raw."
                )
            if check_for(case).needs == "sizes" and spec.kind == "distance":
                raise BadInput(
                    f"{case.path} checks sizes, which a distance function does not give."
                )
            groups[key].cases[case_name(case).removesuffix(".json").replace("-", "_")] = case
        except Unavailable as error:
            left_out[spec.label] = str(error)
    return list(groups.values())


def describe_case(case: Case) -> str:
    check, spec = check_for(case), case.target
    statement = check.statement_for(spec)
    return f"Expected: {statement}. When this was saved, {spec.label} gave: {case.verdict.working}"


def helpers_in(*files: Path) -> dict[str, str]:
    return dict(_HELPER.findall("".join(file.read_text(encoding="utf-8") for file in files)))


def assemble(definitions: dict[str, str], tests: list[str]) -> tuple[list[str], list[str]]:
    """The import lines and the blocks of a file that has only the definitions its tests use.

    A definition may use those that come before it.
    """
    chosen = tests.copy()
    used = set(_NAME.findall("\n".join(tests)))
    for name, code in reversed(definitions.items()):
        if name in used:
            used.update(_NAME.findall(code))
            chosen.insert(0, code)
    imports = dict.fromkeys(line.strip() for code in chosen for line in _IMPORT.findall(code))
    return list(imports), list(filter(None, (_IMPORT.sub("", code).strip() for code in chosen)))


def _piece(segment: Segment, literal: Callable[[bytes], str]) -> str:
    unit, length, start = segment.unit, segment.length, segment.start % segment.period
    if isinstance(unit, bytes):
        return f"repeat({literal(unit)}, {length}, {start})"
    if isinstance(unit, Noise):
        return f"repeat({_noise(unit, min(unit.period, start + length))}, {length}, {start})"
    return f"take({_items(unit, literal)}, {length}, {start})"


def _noise(unit: Noise, length: int) -> str:
    # The seed is a string, since JavaScript's numbers cannot hold every seed.
    return f'noise("{unit.seed}", {length}, {unit.symbols}, {unit.first})'


def _items(unit: Unit, literal: Callable[[bytes], str]) -> str:
    """The expression for an endless iterator over the unit's items."""
    if isinstance(unit, bytes):
        return f"letters({literal(unit)})"
    if isinstance(unit, Noise):
        return f"letters({_noise(unit, unit.period)})"
    if isinstance(unit, Words):
        return f"cycle([{', '.join(map(literal, unit.words))}])"
    if isinstance(unit, Table):
        columns = (f"[{_items(part, literal)}, {take}]" for part, take in unit.columns)
        return f"table({', '.join(columns)})"
    if isinstance(unit, Lookup):
        return f"lookup({_items(unit.keys, literal)}, {_items(unit.values, literal)})"
    large = (unit.first, unit.step, unit.gain, unit.modulus or 2**64)
    jumps = _items(unit.jumps if unit.gain else b"\0", literal)
    integers = ", ".join(f'"{number}"' for number in large)
    restart = unit.restart if unit.restart < 2**53 else 0
    return f'numbers("{unit.notation}", {unit.width}, [{integers}], {jumps}, {restart})'


def _group(case: Case, selection: Selection) -> Group:
    spec, policy = case.target, policy_for(case)
    if spec.program:
        raise Unavailable(
            "A --distance-command cannot be written as a test. Run `pytest` on the corpus, or use "
            "--format raw."
        )
    if spec.kind != "plugin":
        return Group(chosen_spec(spec, selection), policy, None, selection.root)
    # A plugin writes its parameters into its source text, and these come from the case file.
    if not re.fullmatch(r"[\w.:,=+/-]+", spec.name):
        raise Unavailable("Its parameters are not safe to write as code. Use --format raw.")
    target = target_for(spec, selection)
    if target.compressor is None or target.compressor.source is None:
        raise Unavailable(
            "Its plugin gives no `source` for its call. Add one, or use --format raw."
        )
    return Group(target.spec, policy, target.compressor.source, selection.root)

"""Write a new plugin package from the files in templates/."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Literal

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.extras import installed_from
from ncdfuzz.registry.catalog import catalog

_TEMPLATES = Path(__file__).with_name("templates")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_LONGEST_NAME = 40
_BY_KIND = {
    "compressor": {
        "hook": "ncdfuzz_compressors",
        "chosen": 'plugin = "{}"\ncheck = ["roundtrip"]',
        "needs": '"zstandard"',
    },
    "policy": {
        "hook": "ncdfuzz_policies",
        "chosen": 'plugin = "deflate"\npolicy = "{}"',
        "needs": "",
    },
}


def write_scaffold(name: str, kind: Literal["compressor", "policy"]) -> list[Path]:
    """Make the folder `name` here. Return its files, of which the plugin's module is the first."""
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise BadInput(
            f"{name!r} cannot name a plugin. Start with a letter, and use up to {_LONGEST_NAME} "
            "letters, digits and single hyphens, as in my-codec."
        )
    folder, module = Path(name), "ncdfuzz_" + name.lower().replace("-", "_")
    if folder.exists():
        raise BadInput(f"{name} already exists here. Choose another name, or move it away.")
    if name in catalog().compressors.factories | catalog().policies.factories or find_spec(module):
        raise BadInput(f"The name {name!r} is taken. Choose another, such as my-{name}.")
    url, _ = installed_from()
    fields = {"name": name, "module": module, "kind": kind, **_BY_KIND[kind]}
    # An unescaped # would start a comment in tox.ini.
    fields["ncdfuzz"] = f"ncdfuzz @ {url}".replace("#", r"\#") if url else "../ncdfuzz"
    fields["chosen"] = fields["chosen"].format(name)
    files = {
        folder / f"{module}.py": kind,
        folder / f"test_{module}.py": "test",
        folder / "pyproject.toml": "pyproject",
        folder / "tox.ini": f"{kind}-tox",
        folder / "README.md": "readme",
        folder / ".gitignore": "gitignore",
    }
    try:
        folder.mkdir()
        for path, source in files.items():
            template = Template((_TEMPLATES / f"{source}.tmpl").read_text(encoding="utf-8"))
            path.write_text(template.substitute(fields), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {name}: {error.strerror}. Try another folder.") from None
    return list(files)

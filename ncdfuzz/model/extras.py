"""Install commands for optional features."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from ncdfuzz.model.errors import Unavailable


def install_command(extra: str) -> str:
    """ncdfuzz is not on PyPI, so the command names the place this copy was installed from."""
    from importlib.metadata import distribution

    installed = distribution("ncdfuzz")
    python = shlex.quote(sys.executable)  # its environment need not be active
    by_uv = (installed.read_text("INSTALLER") or "").strip() == "uv"  # whose venvs have no pip
    pip = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"{pip} '.[{extra}]' (in ncdfuzz's source folder)"
    url = origin["url"]
    if origin.get("dir_info", {}).get("editable"):
        return f"{pip} -e " + shlex.quote(f"{unquote(urlsplit(url).path)}[{extra}]")
    if vcs := origin.get("vcs_info"):  # older pips refuse such a URL unless it has a host
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/', 1)}@{vcs['commit_id']}"
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return f"{pip} " + shlex.quote(f"ncdfuzz[{extra}] @ {url}")


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an optional feature."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(
            f"{feature} needs the module {error.name}. Install it with: {install_command(extra)}"
        ) from error

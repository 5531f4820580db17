"""Install commands for optional features."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from ncdfuzz.model.errors import MissingExtra


def install_command(extra: str) -> str:
    python = shlex.quote(sys.executable)  # the user may not have activated the environment
    by_uv = _metadata("INSTALLER").strip() == "uv"  # uv's environments have no pip
    pip = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    url, editable = installed_from()
    if url is None:
        return f"{pip} '.[{extra}]' (in ncdfuzz's source folder)"
    if editable:
        return f"{pip} -e " + shlex.quote(f"{unquote(urlsplit(url).path)}[{extra}]")
    return f"{pip} " + shlex.quote(f"ncdfuzz[{extra}] @ {url}")


def installed_from() -> tuple[str | None, bool]:
    """The URL that this copy came from, since PyPI does not have it, and whether it is editable."""
    origin = json.loads(_metadata("direct_url.json") or "{}")
    url = origin.get("url")
    if vcs := origin.get("vcs_info"):  # older pips refuse such a URL unless it has a host
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/', 1)}@{vcs['commit_id']}"
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return url, origin.get("dir_info", {}).get("editable", False)


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an optional feature."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{feature} needs the module {error.name}. Install it with: {install_command(extra)}"
        ) from error


def _metadata(file: str) -> str:
    from importlib.metadata import distribution

    return distribution("ncdfuzz").read_text(file) or ""

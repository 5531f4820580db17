import os
import sys
from textwrap import dedent

import pytest

from ncdfuzz import BadInput, TargetFault, Unavailable
from ncdfuzz.model.settings import Limits
from ncdfuzz.registry.catalog import Catalog
from ncdfuzz.workers.trial_load import trial_loads

PRELUDE = "import sys, zlib\nfrom ncdfuzz import Compressor, Factory, Hints, Parameter, hookimpl\n"


def offering(expression):
    return f"@hookimpl\ndef ncdfuzz_compressors():\n    return {expression}\n"


def named(name, build="1"):
    return f"Compressor(name={name!r}, compress=zlib.compress, build={build!r})"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def install(site, monkeypatch):
    """Install a plugin as pip would, and give the catalog that a new process would have."""
    modules = []

    def write(name, source):
        record = site / f"{name}-1.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[ncdfuzz]\n{name} = plugin_{name}\n")
        (site / f"plugin_{name}.py").write_text(PRELUDE + dedent(source))
        modules.append(f"plugin_{name}")
        monkeypatch.syspath_prepend(site)
        return Catalog()

    yield write
    for module in modules:
        sys.modules.pop(module, None)


def test_no_built_in_is_broken():
    assert Catalog().broken == {}


@pytest.mark.parametrize("form", ["[{}]", "{}", "(each for each in [{}])"])
def test_an_entry_point_adds_its_compressor(install, form):
    catalog = install("extra", offering(form.format(named("mine"))))
    assert catalog.compressors.get("mine").build == "1"
    assert catalog.compressors.providers["mine"] == "plugin_extra"


def test_a_hook_may_be_named_through_specname(install):
    source = f"@hookimpl(specname='ncdfuzz_compressors')\ndef offer(): return [{named('mine')}]"
    assert install("extra", source).compressors.get("mine").name == "mine"


BROKEN = {
    "import": ("import a_missing_library", "ModuleNotFoundError.*a_missing_library"),
    "syntax": ("def (", "SyntaxError"),
    "exit": ("sys.exit(7)", "SystemExit: 7"),
    "raises": (offering("1 / 0"), r"ZeroDivisionError.*\(plugin_aaa.py, line 5\)"),
    "no-hook": ("", "it has no hook"),
    "undecorated": ("def ncdfuzz_compressors(): return []", "@ncdfuzz.hookimpl"),
    "misspelt": ("@hookimpl\ndef ncdfuzz_compresors(): pass", "mean 'ncdfuzz_compressors'"),
    "argument": ("@hookimpl\ndef ncdfuzz_hints(codec): pass", "codec"),
    "wrapper": ("@hookimpl(wrapper=True)\ndef ncdfuzz_hints(): return (yield)", "is a wrapper"),
    "bare-parameter": (
        offering("[Factory(name='mine', make=print, parameters={'bits': 12})]"),
        r"give ncdfuzz\.Parameter",
    ),
    "bare-function": (offering("[zlib.compress]"), r"wrap that in ncdfuzz\.Compressor"),
    "colon": (offering(f"[{named('a:b')}]"), "'a:b' cannot name"),
    "duplicate": (
        offering(f"[{named('mine')}, {named('gzip')}]"),
        "duplicate compressor name 'gzip', taken by ncdfuzz_plugins.zlib_family",
    ),
    "own-duplicate": (offering(f"[{named('mine')}] * 2"), "taken by the same plugin"),
}


@pytest.mark.parametrize(("source", "reason"), BROKEN.values(), ids=BROKEN)
def test_a_broken_plugin_is_named_and_takes_no_other_down(install, source, reason):
    catalog = install("aaa", source)
    with pytest.raises(TargetFault, match=f"(?s)Plugin aaa is broken: .*{reason}"):
        catalog.compressors.get("aaa")
    with pytest.raises(BadInput, match=r"Unknown compressor 'mine'.*Plugin aaa is broken"):
        catalog.compressors.get("mine")
    assert catalog.compressors.get("gzip").build.startswith("zlib")


@pytest.mark.parametrize(
    ("make", "error", "reason"),
    [
        ("lambda: __import__('a_missing_library')", Unavailable, "a_missing_library"),
        ("lambda: 1 / 0", TargetFault, "ZeroDivisionError"),
        ("sys.exit", TargetFault, "SystemExit"),
        ("lambda: zlib.compress", TargetFault, "not a Compressor"),
    ],
)
def test_a_factory_fails_only_when_it_is_chosen(install, make, error, reason):
    catalog = install("extra", offering(f"[Factory(name='mine', make={make})]"))
    assert "extra" not in catalog.broken
    with pytest.raises(error, match=reason):
        catalog.compressors.get("mine")


@pytest.mark.parametrize(
    ("name", "answer"),
    list(enumerate(["{}['oops']", "[Hints()]", "Hints(edges=64)", "Hints(words=['the'])"])),
)
def test_faulty_hints_are_named_once_and_passed_over(install, capsys, name, answer):
    catalog = install(f"p{name}", f"@hookimpl\ndef ncdfuzz_hints(compressor): return {answer}")
    for _ in range(2):
        assert [hints.window for hints in catalog.hints(catalog.compressors.get("gzip"))] == [32768]
    assert capsys.readouterr().err.count(f"Plugin plugin_p{name}: ncdfuzz_hints is ignored") == 1


def test_a_duplicate_name_goes_to_the_first_entry_point_by_name(install):
    install("aaa", offering(named("mine", "aaa")))
    catalog = install("zzz", offering(named("mine", "zzz")))
    assert (catalog.compressors.get("mine").build, list(catalog.broken)) == ("aaa", ["zzz"])


def test_a_loaded_file_replaces_a_broken_installed_copy(install, tmp_path):
    catalog = install("extra", "import a_missing_library")
    (source := tmp_path / "plugin_extra.py").write_text(PRELUDE + offering(named("mine")))
    catalog.load_file(source)
    assert catalog.broken == {}


def test_a_loaded_file_replaces_its_installed_copy(install, tmp_path):
    catalog = install("extra", offering(f"[{named('mine', 'old')}]"))
    assert catalog.compressors.get("mine").build == "old"
    source = tmp_path / "plugin_extra.py"
    source.write_text(PRELUDE + offering(f"[{named('mine', 'new')}]"))
    catalog.load_file(source)
    catalog.load_file(source)
    assert catalog.compressors.get("mine").build == "new"


def test_loaded_files_that_share_a_name_both_give_hints(tmp_path):
    catalog = Catalog()
    for window in (111, 222):
        (source := tmp_path / str(window) / "hinting.py").parent.mkdir()
        hook = f"@hookimpl\ndef ncdfuzz_hints(compressor): return Hints(window={window})"
        source.write_text(PRELUDE + hook)
        catalog.load_file(source)
    hints = catalog.hints(catalog.compressors.get("gzip"))
    assert [each.window for each in hints] == [222, 111, 32768]


def test_the_list_gives_each_reason_and_stays_json(install, site, cli):
    install("noisy", "print('hello'); raise OSError('no \\x1b[31m device')")
    absent = "Factory(name='absent', make=lambda: __import__('a_missing_library'), extra='zstd')"
    other = absent.replace("absent", "other").replace("zstd", "lz4")
    install("lazy", offering(f"[{absent}, {other}, Factory(name='faulty', make=lambda: 1 / 0)]"))
    environment = os.environ | {"PYTHONPATH": str(site)}

    document = cli("plugins", "--json", status=0, env=environment).json
    statuses = {each["name"]: each["status"] for each in document["compressors"]}
    assert {
        "absent": "missing",
        "faulty": "broken",
        "gzip": "available",
    }.items() <= statuses.items()
    reason = "OSError: no \x1b[31m device (plugin_noisy.py, line 3)"
    assert document["broken"] == [{"name": "noisy", "reason": reason}]

    usable, _, rest = cli("plugins", status=0, env=environment).stdout.partition("Not installed:")
    missing, _, broken = rest.partition("Broken:")
    assert "gzip" in usable and "absent" not in usable
    assert "absent: needs the module a_missing_library" in missing
    assert "pip install" in missing and "[zstd]" in missing and "[compressors]" in missing
    assert "faulty: " in broken and r"noisy: OSError: no \x1b[31m device" in broken


@pytest.mark.parametrize(
    ("source", "status", "reason"),
    [(None, 2, "no Python file"), ("1 / 0", 3, "ZeroDivisionError"), ("", 3, "no hook")],
)
def test_a_file_that_cannot_be_loaded_is_an_error(cli, tmp_path, source, status, reason):
    if source is not None:
        (tmp_path / "mine.py").write_text(source)
    assert reason in cli("plugins", "--load", "mine.py", status=status).stderr


EXIT = "__import__('os')._exit(0)"


def test_a_plugin_that_ends_its_process_is_set_aside(install, site, cli):
    for name, source in {
        "on_import": EXIT,
        "in_hook": offering(EXIT),
        "lazy": offering(f"[Factory(name='in_make', make=lambda: {EXIT})]"),
    }.items():
        with trial_loads(Limits()):
            catalog = install(name, source)
    assert catalog.broken == {
        name: f"Loading {name} ended its process with status 0."
        for name in ("on_import", "in_hook")
    }
    environment = os.environ | {"PYTHONPATH": str(site)}
    assert "Loading in_make" in cli("run", "--plugin", "in_make", status=3, env=environment).stderr

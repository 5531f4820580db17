"""Copies of compressor libraries, built so that libFuzzer sees the edges of their C code."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib import invalidate_caches, metadata
from pathlib import Path

from ncdfuzz.model.errors import BadInput, NcdfuzzError, Unavailable
from ncdfuzz.model.target import Target
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.search.engines.atheris.internals import load_libfuzzer

# Edge counters alone: tracing comparisons too makes a compressor four times slower.
_COVERAGE = "-fsanitize-coverage=inline-8bit-counters,pc-table"


def instrument(target: Target) -> Path:
    """Build the installed version of the target's package from its sdist, once, into the cache."""
    folder = _folder(target)
    if folder.is_dir():
        return folder
    if not shutil.which("clang"):
        raise Unavailable(
            "Instrumenting needs clang, which is not on PATH. On Debian or Ubuntu: "
            "apt-get install clang libclang-rt-dev"
        )
    package = _package(target)
    compilers = {"CC": "clang", "CXX": "clang++", "LDSHARED": "clang -shared"}
    flags = dict.fromkeys(("CFLAGS", "CXXFLAGS"), f"-O2 -fPIC {_COVERAGE}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        built = Path(scratch, "built")
        # A library's own tests are not wanted, and CMake may go to the network for them.
        toolchain = Path(scratch, "toolchain.cmake")
        toolchain.write_text('set(BUILD_TESTING OFF CACHE BOOL "")\n')
        # pip's own cache would hand back a wheel built with other flags, and keep this one.
        options = ["--no-deps", "--no-cache-dir", "--no-binary", package, "--target", str(built)]
        wanted = f"{package}=={metadata.version(package)}"
        done = subprocess.run(
            [sys.executable, "-m", "pip", "install", *options, wanted],
            env=os.environ | compilers | flags | {"CMAKE_TOOLCHAIN_FILE": str(toolchain)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if done.returncode:
            tail = "\n".join(done.stdout.decode(errors="replace").splitlines()[-15:])
            raise NcdfuzzError(f"pip could not build {wanted} with clang:\n{tail}")
        if not any(b"__sanitizer_cov_" in file.read_bytes() for file in built.rglob("*.so")):
            raise BadInput(f"{package} has no C code that honours CC and CFLAGS. Run it as it is.")
        if not folder.exists():  # another build may have finished first
            built.rename(folder)
    return folder


def instrumented_folder(target: Target) -> Path:
    if not (folder := _folder(target)).is_dir():
        command = f"ncdfuzz instrument {shlex.quote(target.spec.name)}"
        raise BadInput(f"There is no instrumented copy of {folder.name}. Build it: {command}")
    return folder


def load_instrumented(target: Target) -> Target:
    """Swap the library for its copy in this process, and return the target that uses it."""
    load_libfuzzer()
    folder = instrumented_folder(target)
    provided = {entry.name.partition(".")[0] for entry in folder.iterdir()}
    for name in [name for name in sys.modules if name.partition(".")[0] in provided]:
        del sys.modules[name]
    sys.path.insert(0, str(folder))
    invalidate_caches()
    copy = catalog().compressors.make(target.spec.name)
    size = copy.size or (lambda data: len(copy.compress(data)))
    return replace(target, compressor=replace(copy, size=size))


def _package(target: Target) -> str:
    if target.compressor is None or target.compressor.package is None:
        raise BadInput(
            f"{target.spec.label} names no package to rebuild, so its C code cannot be followed. "
            "Choose a plugin such as brotli, or set `package` on your Compressor."
        )
    return target.compressor.package


def _folder(target: Target) -> Path:
    from platformdirs import user_cache_path

    package = _package(target)
    name = f"{package}-{metadata.version(package)}-{sys.implementation.cache_tag}"
    return user_cache_path("ncdfuzz") / "instrumented" / name

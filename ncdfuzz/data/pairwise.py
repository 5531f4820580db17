"""Distance matrices, in memory or streamed to a file."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.data.readings import measure_pairs
from ncdfuzz.data.workload import Setup, Workload, as_items
from ncdfuzz.measure.arrays import Floats
from ncdfuzz.measure.checks import BOUNDS
from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Order
from ncdfuzz.registry.targets import CompressorLike, DistanceLike, make_policy, make_target
from ncdfuzz.workers.job import Context
from ncdfuzz.workers.trial_load import loads_in_worker_first

_TILE = 512
# NumPy pads its header to 118 bytes. Our longer padding marks a file that is safe to replace.
_HEADER_BYTES = 246
_OWN_MATRIX_START = npy.magic(1, 0) + _HEADER_BYTES.to_bytes(2, "little")
_OWN_MATRIX = re.escape(_OWN_MATRIX_START) + rb"\{'descr': '.f8', [^}]*\} {64}"


@loads_in_worker_first
def pairwise(
    X: Iterable[str | bytes],
    Y: Iterable[str | bytes] | None = None,
    compressor: CompressorLike | None = None,
    policy: str | Policy = "constrained",
    *,
    distance: DistanceLike | None = None,
    distance_command: str | None = None,
    text: bool | None = None,
    separator: str | bytes = b"",
    strip: int = 0,
    order: Order = "xy",
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    call_timeout: float | None = None,
    memory_limit: int = Limits.memory,
) -> Floats:
    """The matrix of `ncd(x, y)`, with a row for each item of X and a column for each of Y (or X).

    Under the default policy the values lie within [0, 1], and without Y the matrix is symmetric
    with a zero diagonal. `policy="raw"` gives NaN for a division by zero.

    With `out`, the matrix is written to that .npy file, and the result is a read-only memory map
    of it. An existing file is replaced only if ncdfuzz wrote it, or with `force`.
    """
    unnamed = compressor is None and distance is None and distance_command is None
    target = make_target(
        DEFAULT_COMPRESSOR if unnamed else compressor,
        distance=distance,
        distance_command=distance_command,
        text=text,
        separator=separator,
        strip=strip,
        order=order,
    )
    limits = Limits(call_timeout=call_timeout, memory=memory_limit)
    setup = Setup(target, make_policy(policy), jobs, scheduler, limits, in_program=True)
    rows, columns = as_items(X, "X"), None if Y is None else as_items(Y, "Y")
    matrix = Matrix(setup, rows, columns)
    if out is not None:
        matrix.write(Path(out), force=force)
    values: Floats = matrix.compute() if out is None else np.load(out, mmap_mode="r")
    setup.warn(rows, "X")
    setup.warn(columns or (), "Y")
    return values


class Matrix:
    """A matrix of distances that is measured when it is computed or written."""

    def __init__(
        self, setup: Setup, rows: Sequence[bytes], columns: Sequence[bytes] | None = None
    ) -> None:
        self._setup, self._rows, self._columns = setup, rows, columns
        self.shape = len(rows), len(rows if columns is None else columns)
        self.safe = set(BOUNDS) <= set(setup.policy.guarantees)
        self.symmetric = "symmetry" in setup.policy.guarantees and columns is None

    def compute(self) -> Floats:
        try:
            matrix = np.empty(self.shape)
        except MemoryError as error:
            raise BadInput(f"{error}. Give out='FILE.npy' to write the matrix to disk.") from None
        self._measure(matrix.__setitem__)
        self._mirror(lambda: matrix)
        return matrix

    def write(self, path: Path, *, force: bool = False) -> None:
        if path.suffix != ".npy" or path.is_dir():
            raise BadInput(f"The matrix is a NumPy file, and {path} is not. Give a FILE.npy.")
        check_output(path, _OWN_MATRIX, force=force)
        with atomic_write(path, "wb") as file:
            needed = 8 * self.shape[0] * self.shape[1]
            if needed > (free := shutil.disk_usage(file.name).free):
                raise BadInput(
                    f"The matrix takes {needed:,} bytes, and {free:,} are free at {path}. "
                    "Choose another disk, or fewer items."
                )
            header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": self.shape}
            text = f"{header}".ljust(_HEADER_BYTES - 1) + "\n"
            file.write(_OWN_MATRIX_START + text.encode())
            self._measure(lambda _, block: file.write(block.tobytes()))
            file.flush()
            self._mirror(lambda: np.load(file.name, mmap_mode="r+"))

    def _measure(self, store: Callable[[slice, Floats], object]) -> None:
        """Give `store` each range of rows, in order, and its values."""
        items = [*self._rows, *(self._columns or ())]
        height, width = self.shape
        start, pairs = 0, height * width // (2 if self.symmetric else 1)
        extra = np.arange(len(items) - width, len(items)), self.symmetric
        workload = Workload(self._setup, items, pairs, extra)
        with workload.pool:
            for block in workload.map_rows(_rows, height):
                if self.safe and np.isnan(block).any():
                    row, column = np.argwhere(np.isnan(block))[0]
                    raise BadInput(
                        f"{self._setup.target.spec.label} gives no number for row {start + row}, "
                        f"column {column} (from 0). Drop one of those items, or choose policy raw."
                    )
                store(slice(start, start + len(block)), block)
                start += len(block)

    def _mirror(self, open_matrix: Callable[[], Floats]) -> None:
        """Copy each measured cell across the diagonal. Reopening a file keeps memory use low."""
        if not self.symmetric:
            return
        for rows, columns in combinations_with_replacement(spans(self.shape[0]), 2):
            matrix = open_matrix()
            tile = np.maximum(matrix[rows, columns], matrix[columns, rows].T)  # unmeasured is −inf
            matrix[rows, columns], matrix[columns, rows] = tile, tile.T


def spans(length: int, step: int = _TILE) -> list[slice]:
    return [slice(start, start + step) for start in range(0, length, step)]


def _rows(context: Context, rows: range) -> Floats:
    """A symmetric matrix needs only one half, so the cells in which y is longer stay at −inf."""
    columns, symmetric = context.shared.extra
    xs, ys = np.meshgrid(rows, columns, indexing="ij")
    wanted = context.shared.compare(xs, ys) >= 0 if symmetric else np.ones(xs.shape, bool)
    values = np.full(xs.shape, -np.inf)
    values[wanted] = measure_pairs(context, xs[wanted], ys[wanted]).under(context.policy)
    return values

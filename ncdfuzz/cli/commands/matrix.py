from pathlib import Path
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli.data_options import DATA, Measuring, measuring_options
from ncdfuzz.cli.options import Command, force_option
from ncdfuzz.cli.output import Output

if TYPE_CHECKING:
    from ncdfuzz.data.dataset import Layout


@click.command("matrix", cls=Command)
@click.argument("data", type=DATA)
@click.argument("examples", type=DATA, required=False)
@click.option(
    "--out",
    type=DATA,
    required=True,
    metavar="FILE",
    help="The file to write. End it in .npy, .csv, .tsv or .phy, or name it infile for PHYLIP.",
)
@force_option
@measuring_options
def command(
    output: Output,
    data: Path,
    examples: Path | None,
    out: Path,
    force: bool,
    layout: Layout,
    measuring: Measuring,
) -> int:
    """Write a distance matrix that scikit-learn and SciPy accept.

    It has a row for each item of DATA, and a column for each item of EXAMPLES (or of DATA). The
    values lie within [0, 1], and without EXAMPLES the matrix is symmetric with a zero diagonal.
    --policy raw gives the uncorrected values instead. The default compressor is zstd-fixed.
    """
    from ncdfuzz.data.matrix_writer import write_matrix
    from ncdfuzz.data.pairwise import Matrix
    from ncdfuzz.data.reader import read_dataset

    rows = read_dataset(data, layout)
    columns = read_dataset(examples, layout) if examples else None
    with measuring() as setup:
        matrix = Matrix(setup, rows.items, columns.items if columns else None)
        write_matrix(matrix, out, rows.names, columns.names if columns else None, force=force)
    notes = setup.conversion_notes() + [
        f"{path}: {note}"
        for path, dataset in ((data, rows), (examples, columns))
        if dataset
        for note in dataset.notes + setup.warnings(dataset)
    ]
    if output.as_json:
        made = {"path": str(out), "shape": matrix.shape, "symmetric": matrix.symmetric}
        names = {"rows": rows.names, "columns": (columns or rows).names}
        output.document({**setup.about, **made, "notes": notes, **names})
    else:
        size = "{:,} × {:,}".format(*matrix.shape) + " symmetric" * matrix.symmetric
        how = f"measured with {setup.label} under policy {setup.policy.name}"
        for line in *notes, f"Wrote a {size} matrix of distances to {out}, {how}.":
            output.line(line)
    return 0

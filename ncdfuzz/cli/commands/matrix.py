from pathlib import Path

import click

from ncdfuzz.cli import data_options, options, output
from ncdfuzz.cli.given import Given


@click.command("matrix", cls=options.Command)
@click.argument("data", type=options.PATH)
@click.argument("examples", type=options.PATH, required=False)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="The file to write. End it in .npy, .csv, .tsv or .phy, or name it infile for PHYLIP.",
)
@options.force
@data_options.measuring
def command(given: Given, data: Path, examples: Path | None, out: Path, force: bool) -> int:
    """Write a distance matrix that scikit-learn and SciPy accept.

    It has a row for each item of DATA, and a column for each item of EXAMPLES (or of DATA). The
    values lie within [0, 1], and without EXAMPLES the matrix is symmetric with a zero diagonal.
    --policy raw gives the uncorrected values instead. The default compressor is zstd-fixed.
    """
    from ncdfuzz.data.matrix_writer import write_matrix
    from ncdfuzz.data.pairwise import Matrix
    from ncdfuzz.data.reader import read_dataset

    rows = read_dataset(data, given.layout)
    columns = read_dataset(examples, given.layout) if examples else None
    with data_options.open_setup(given) as setup:
        matrix = Matrix(setup, rows.items, columns.items if columns else None)
        write_matrix(matrix, out, rows.names, columns.names if columns else None, force=force)
    notes = setup.conversion_notes() + [
        f"{path}: {note}"
        for path, dataset in ((data, rows), (examples, columns))
        if dataset
        for note in dataset.notes + setup.warnings(dataset)
    ]
    made = {"path": str(out), "shape": matrix.shape, "symmetric": matrix.symmetric}
    names = {"rows": rows.names, "columns": (columns or rows).names}
    output.result({**setup.about, **made, "notes": notes, **names})
    size = "{:,} × {:,}".format(*matrix.shape) + " symmetric" * matrix.symmetric
    how = f"measured with {setup.label} under policy {setup.policy.name}"
    output.lines([*notes, f"Wrote a {size} matrix of distances to {out}, {how}."])
    return 0

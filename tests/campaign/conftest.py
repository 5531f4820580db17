import pytest

SQUARE = '''
def square(data):
    """Any two inputs that are not empty break the upper bound."""
    return bytes(1 + min(len(data), 1000) ** 2)
'''


@pytest.fixture
def run(cli):
    """A short search that goes the same way on a busy machine."""

    def search(*flags, evals=500, seed=1, **options):
        defaults = {"--evals": evals, "--seed": seed, "--jobs": 1, "--max-size": 256}
        budget = [word for pair in defaults.items() if pair[0] not in flags for word in pair]
        return cli("run", *budget, *flags, **options)

    return search


@pytest.fixture
def module(tmp_path):
    """Write mine.py, which always has the compressor `square`."""
    return lambda source="": (tmp_path / "mine.py").write_text(SQUARE + source)

"""The dissector for deflate, from any implementation and in any of its wrappers."""

from functools import partial

from ncdfuzz import Compressor, Dissector, hookimpl


@hookimpl
def ncdfuzz_dissector(compressor: Compressor) -> Dissector | None:
    from ncdfuzz_plugins.dissectors.wrappers import WRAPPERS, dissect, recognize

    if compressor.format is None:
        return recognize
    return partial(dissect, format=compressor.format) if compressor.format in WRAPPERS else None

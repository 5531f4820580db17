"""The normalised count distance: a fast, word-based stand-in for NCD."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ncdfuzz.measure.arrays import Floats
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.extras import needs_extra

_BLOCK_PAIRS = 1 << 19


class CountDistance:
    """1 − shared distinct words / words in the longer text. Only training words are counted."""

    def __init__(self, train: Sequence[bytes]) -> None:
        with needs_extra("data", "The count distance"):
            from sklearn.feature_extraction.text import CountVectorizer

        self._vectorizer = CountVectorizer(decode_error="replace")
        try:
            counts = self._vectorizer.fit_transform(train)
        except ValueError:
            raise BadInput(
                "The training texts hold no word of two or more letters. Use the metric ncd."
            ) from None
        self._texts_by_word = counts.sign().T.tocsr()
        self._tokens = np.maximum(_tokens(counts), 1)

    def blocks(self, test: Sequence[bytes]) -> Iterator[Floats]:
        """Yield the distances from each text to the training set, a block of rows at a time."""
        step = max(1, _BLOCK_PAIRS // len(self._tokens))
        for start in range(0, len(test), step):
            counts = self._vectorizer.transform(test[start : start + step])
            shared = (counts.sign() @ self._texts_by_word).toarray()
            yield 1 - shared / np.maximum.outer(_tokens(counts), self._tokens)


def _tokens(counts: Any) -> Any:
    return np.asarray(counts.sum(axis=1)).ravel()

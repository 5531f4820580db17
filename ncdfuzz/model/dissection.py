"""A compressed stream taken apart into blocks and tokens, with the bits that each part costs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

MAX_DISSECTED = 8 * 1024 * 1024  # bytes of input; the tokens of a longer one would fill memory


class Literals(NamedTuple):
    """A run of bytes that are written out one by one."""

    data: bytes
    widths: bytes
    """The bits that each byte costs."""
    header_bits: int = 0
    """The bits that give the length of the run."""

    @property
    def length(self) -> int:
        return len(self.data)

    @property
    def bits(self) -> int:
        return self.header_bits + sum(self.widths)


class Match(NamedTuple):
    """A copy of `length` bytes that starts `distance` bytes back."""

    length: int
    distance: int
    bits: int
    extra_bits: int = 0
    """How many of `bits` depend only on the length and the distance, and not on a code table."""


class Word(NamedTuple):
    """A reference to a dictionary that is built into the format."""

    data: bytes
    bits: int
    entry: bytes
    """The dictionary's own word, which the format may have cut or extended to give `data`."""

    @property
    def length(self) -> int:
        return len(self.data)


type Token = Literals | Match | Word


@dataclass(frozen=True, kw_only=True)
class Block:
    kind: str
    """`stored` (plain bytes), `fixed` (the format's own code) or `dynamic` (with code tables)."""
    tokens: Sequence[Token]
    header_bits: int = 0
    table_bits: int = 0
    end_bits: int = 0

    @cached_property
    def length(self) -> int:
        return sum([token.length for token in self.tokens])


@dataclass(frozen=True, kw_only=True)
class Dissection:
    """The bits must add up to the size of the stream, and the tokens must decode to the input."""

    blocks: Sequence[Block]
    framing_bits: int = 0
    padding_bits: int = 0
    reach: int | None = None
    """How far back a match may refer, according to the format or to this stream's header."""

    @cached_property
    def bits(self) -> dict[str, int]:
        tokens = [token for block in self.blocks for token in block.tokens]
        return {
            "framing": self.framing_bits,
            "block headers": sum(block.header_bits for block in self.blocks),
            "code tables": sum(block.table_bits for block in self.blocks),
            "literals": sum([token.bits for token in tokens if isinstance(token, Literals)]),
            "matches": sum([token.bits for token in tokens if isinstance(token, Match)]),
            "dictionary words": sum([token.bits for token in tokens if isinstance(token, Word)]),
            "end of block": sum(block.end_bits for block in self.blocks),
            "padding": self.padding_bits,
        }

    @cached_property
    def data(self) -> bytes:
        """What the tokens decode to."""
        output = bytearray()
        for block in self.blocks:
            for token in block.tokens:
                if not isinstance(token, Match):
                    output += token.data
                    continue
                length, distance, _, _ = token
                start = len(output) - distance
                if start < 0 or distance < 1:
                    raise ValueError(f"the match at byte {len(output):,} copies from nowhere")
                if length <= distance:
                    output += output[start : start + length]
                else:
                    output += (output[start:] * (length // distance + 1))[:length]
        return bytes(output)

    def placed_blocks(self) -> Iterator[tuple[int, Block]]:
        """Yield the position in the input at which each block starts, and the block."""
        position = 0
        for block in self.blocks:
            yield position, block
            position += block.length

    def placed_tokens(self) -> Iterator[tuple[int, Token]]:
        """Yield the position in the input at which each token starts, and the token."""
        position = 0
        for block in self.blocks:
            for token in block.tokens:
                yield position, token
                position += token.length


type Dissector = Callable[[bytes], Dissection | None]
"""It returns None for a stream of another format, and raises ValueError if it cannot read one."""

"""What a decoder has produced so far, as bytes and as the tokens of the current block."""

from ncdfuzz import Block, Literals, Match, Word
from ncdfuzz.model.dissection import Token
from ncdfuzz_plugins.dissectors.bits import Reader, check_length


class Decoded:
    def __init__(self) -> None:
        self.data = bytearray()
        self.blocks: list[Block] = []
        self.tokens: list[Token] = []
        self.earliest = 0
        """No match may copy from before this byte."""

    def write(self, token: Literals | Word) -> None:
        if token.data:
            check_length(len(self.data) + len(token.data))
            self.data += token.data
            self.tokens.append(token)

    def copy(self, match: Match, reader: Reader) -> None:
        data, (length, distance, _, _) = self.data, match
        start = len(data) - distance
        if distance < 1:
            raise reader.corrupt("a match has a distance of zero or less")
        if start < self.earliest:
            raise reader.before_start()
        check_length(len(data) + length)
        if length <= distance:
            data += data[start : start + length]
        else:
            data += (data[start:] * (length // distance + 1))[:length]
        self.tokens.append(match)

    def end_block(
        self, kind: str, header_bits: int, table_bits: int = 0, end_bits: int = 0
    ) -> None:
        tokens, self.tokens = self.tokens, []
        self.blocks.append(
            Block(
                kind=kind,
                tokens=tokens,
                header_bits=header_bits,
                table_bits=table_bits,
                end_bits=end_bits,
            )
        )

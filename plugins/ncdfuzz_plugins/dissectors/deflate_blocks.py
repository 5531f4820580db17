"""Deflate's blocks: RFC 1951, sections 3.2.3 to 3.2.7."""

from ncdfuzz import Block, Literals, Match
from ncdfuzz_plugins.dissectors.bits import (
    Code,
    Reader,
    Span,
    canonical_code,
    check_length,
    is_prefix_code,
    spans,
    stored,
)

END_OF_BLOCK = 256
_LONGEST_TOKEN = 48  # bits: two code words of 15, and 5 and 13 extra bits
_TABLE_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
_LENGTHS = [*spans(3, (max(0, index // 4 - 1) for index in range(28))), Span(258, 0)]
_DISTANCES = spans(1, (max(0, index // 2 - 1) for index in range(30)))
_FIXED = canonical_code([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8), canonical_code([5] * 32)


def read_blocks(reader: Reader) -> tuple[list[Block], int]:
    """Read up to the final block. Return the blocks, and the bits of padding in and after them."""
    blocks: list[Block] = []
    padding = produced = final = 0
    while not final:
        final, kind = reader.take(1), reader.take(2)
        if kind == 3:
            raise reader.corrupt("there is no block type 3")
        if kind == 0:
            padding += reader.align()
            block = _stored_block(reader)
        else:
            start = reader.position
            symbols, distances = _FIXED if kind == 1 else _code_tables(reader)
            block = Block(
                kind="fixed" if kind == 1 else "dynamic",
                header_bits=3,
                table_bits=reader.position - start,
                tokens=_tokens(reader, symbols, distances, produced),
                end_bits=symbols.widths[END_OF_BLOCK],
            )
        blocks.append(block)
        produced += block.length
        check_length(produced)
    return blocks, padding + reader.align()


def _stored_block(reader: Reader) -> Block:
    length = reader.take(16)
    if reader.take(16) != length ^ 0xFFFF:
        raise reader.corrupt("a stored block's length does not match its complement")
    return stored(reader.take_bytes(length), header_bits=3 + 32)


def _code_tables(reader: Reader) -> tuple[Code, Code]:
    symbols, distances, listed = 257 + reader.take(5), 1 + reader.take(5), 4 + reader.take(4)
    if symbols > 257 + len(_LENGTHS) or distances > len(_DISTANCES):
        raise reader.corrupt("a code table has too many symbols")
    given = {symbol: reader.take(3) for symbol in _TABLE_ORDER[:listed]}
    width_code = _code(reader, [given.get(symbol, 0) for symbol in range(len(_TABLE_ORDER))])
    widths: list[int] = []
    while len(widths) < symbols + distances:
        symbol = reader.take_symbol(width_code)
        if symbol < 16:
            widths.append(symbol)
        elif symbol > 16:
            widths += [0] * (3 + reader.take(3) if symbol == 17 else 11 + reader.take(7))
        elif widths:
            widths += widths[-1:] * (3 + reader.take(2))
        else:
            raise reader.corrupt("a code table begins with a repeat")
    if len(widths) > symbols + distances:
        raise reader.corrupt("a repeat runs past the end of its code table")
    if not widths[END_OF_BLOCK]:
        raise reader.corrupt("a code table has no code for the end of the block")
    return _code(reader, widths[:symbols]), _code(reader, widths[symbols:])


def _code(reader: Reader, widths: list[int]) -> Code:
    if not is_prefix_code(widths):
        raise reader.corrupt("a code table is not a complete prefix code")
    return canonical_code(widths)


def _tokens(
    reader: Reader, symbols: Code, distances: Code, produced: int
) -> list[Literals | Match]:
    """Read one block's tokens. For speed, the next `held` bits are kept in the integer `word`."""
    table, mask, literal_widths = symbols.table, symbols.mask, symbols.widths[:256]
    tokens: list[Literals | Match] = []
    run = bytearray()
    word = held = 0
    loaded = reader.position
    while True:
        if held < _LONGEST_TOKEN:
            reader.position = loaded - held
            reader.check_end()
            word, held, loaded = reader.peek(256), 256, reader.position + 256
        symbol, width = table[word & mask]
        word >>= width
        held -= width
        if symbol < END_OF_BLOCK:
            run.append(symbol)
            continue
        if run:
            data = bytes(run)
            tokens.append(Literals(data, data.translate(literal_widths)))
            produced += len(data)
            run.clear()
        reader.position = loaded - held
        if symbol == END_OF_BLOCK:
            reader.check_end()
            return tokens
        try:
            length, length_bits = _LENGTHS[symbol - 257]
            length += word & (1 << length_bits) - 1
            word >>= length_bits
            symbol, distance_width = distances.table[word & distances.mask]
            distance, distance_bits = _DISTANCES[symbol]
        except IndexError:
            raise reader.corrupt("these bits are not a valid length or distance") from None
        word >>= distance_width
        distance += word & (1 << distance_bits) - 1
        word >>= distance_bits
        extra = length_bits + distance_bits
        held -= distance_width + extra
        if distance > produced:
            reader.position = loaded - held
            raise reader.before_start()
        tokens.append(Match(length, distance, width + distance_width + extra, extra))
        produced += length

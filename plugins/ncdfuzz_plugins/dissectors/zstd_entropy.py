"""Zstandard's two entropy codes, FSE and Huffman: RFC 8878, section 4."""

from collections.abc import Sequence

from ncdfuzz_plugins.dissectors.bits import Code, Reader

type States = list[tuple[int, int, int]]
"""An FSE table. For each state it has the symbol, a base, and a number of bits.

The next state is the base plus that many bits of the stream.
"""

_LONGEST_CODE = 11


class Backward:
    """Reads bits from the end marker of a stream back to its start, and zeros after that."""

    def __init__(self, part: Reader) -> None:
        self.stream = part.take_bytes(part.left)
        if not self.stream or not self.stream[-1]:
            raise part.corrupt("a bit stream has no end marker")
        self.padding = 9 - self.stream[-1].bit_length()
        self.left = 8 * len(self.stream) - self.padding
        """How many bits are still unread."""

    def take(self, count: int) -> int:
        stop = self.left
        start = self.left = stop - count
        if start < 0:
            head = int.from_bytes(self.stream[: max(0, stop + 7 >> 3)], "little")
            return head << min(count, -start) & (1 << count) - 1 if stop > 0 else 0
        word = int.from_bytes(self.stream[start >> 3 : stop + 7 >> 3], "little")
        return word >> (start & 7) & (1 << count) - 1

    def take_state(self, states: States) -> int:
        return self.take(len(states).bit_length() - 1)


def read_states(reader: Reader, symbols: int, max_accuracy: int) -> States:
    accuracy = 5 + reader.take(4)
    if accuracy > max_accuracy:
        raise reader.corrupt("an FSE table is too large")
    shares: list[int] = []
    unshared = 1 << accuracy
    while unshared and len(shares) < symbols:
        # Values run from 0 to unshared + 1, and the lowest ones are a bit shorter.
        bits = (unshared + 1).bit_length() - 1
        long_values = unshared + 2 - (1 << bits)
        value = reader.take(bits)
        if value >= (1 << bits) - long_values and reader.take(1):
            value += long_values
        shares.append(value - 1)
        unshared -= abs(value - 1)
        more_zeros = value == 1
        while more_zeros:
            shares += [0] * (zeros := reader.take(2))
            more_zeros = zeros == 3
    if unshared:
        raise reader.corrupt("an FSE table has too many symbols")
    reader.align()
    return states_of(shares)


def states_of(shares: Sequence[int]) -> States:
    """Build the table from how many states each symbol has. -1 marks a very rare symbol."""
    size = sum(map(abs, shares))
    rare = [symbol for symbol, share in enumerate(shares) if share < 0]
    symbols = [0] * (size - len(rare)) + rare[::-1]
    stride = size // 2 + size // 8 + 3
    places = (at for step in range(size) if (at := step * stride % size) < size - len(rare))
    for symbol, share in enumerate(shares):
        for _ in range(share):
            symbols[next(places)] = symbol
    ranks = list(map(abs, shares))
    states = []
    for symbol in symbols:
        bits = size.bit_length() - ranks[symbol].bit_length()
        states.append((symbol, (ranks[symbol] << bits) - size, bits))
        ranks[symbol] += 1
    return states


def read_huffman(reader: Reader) -> Code:
    """Read a Huffman table. Unlike deflate's, its index has the stream's first bit on top."""
    header = reader.take(8)
    if header < 128:
        weights = _coded_weights(reader.take_part(header))
    else:
        pairs = reader.take_bytes((header - 126) // 2)
        weights = [half for pair in pairs for half in divmod(pair, 16)][: header - 127]
    total = sum(1 << weight >> 1 for weight in weights)
    longest = total.bit_length()
    last = (1 << longest) - total
    weights.append(last.bit_length())
    if not 0 < longest <= _LONGEST_CODE or last.bit_count() != 1 or 1 not in weights:
        raise reader.corrupt("a code table is not a complete prefix code")
    widths = bytes(weight and longest + 1 - weight for weight in weights)
    table = []
    for weight, symbol in sorted((weight, symbol) for symbol, weight in enumerate(weights)):
        table += [(symbol, widths[symbol])] * (1 << weight >> 1)
    return Code(table, (1 << longest) - 1, widths.ljust(256, b"\0"))


def _coded_weights(part: Reader) -> list[int]:
    """Decode Huffman weights with two FSE states, which take turns until the bits run out."""
    states = read_states(part, symbols=_LONGEST_CODE + 1, max_accuracy=6)
    bits = Backward(part)
    state, other = bits.take_state(states), bits.take_state(states)
    weights: list[int] = []
    while len(weights) < 254 and bits.left >= 0:
        weight, base, count = states[state]
        weights.append(weight)
        state, other = other, base + bits.take(count)
    if bits.left >= 0 or not weights:
        raise part.corrupt("a code table has too many symbols, or none")
    return [*weights, states[state][0]]


def read_symbols(part: Reader, code: Code, count: int) -> tuple[bytes, int]:
    """Return the symbols of one Huffman stream, and its number of padding bits."""
    bits = Backward(part)
    table, mask, longest = code.table, code.mask, code.mask.bit_length()
    symbols = bytearray()
    word = held = 0
    for _ in range(count):
        if held < longest:
            word, held = (word & (1 << held) - 1) << 48 | bits.take(48), held + 48
        symbol, width = table[word >> held - longest & mask]
        held -= width
        symbols.append(symbol)
    if bits.left + held:
        raise part.corrupt("the literals do not fill their stream")
    return bytes(symbols), bits.padding

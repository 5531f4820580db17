"""A baseline that knows four kinds of structured data, and shares no code with ncdfuzz.

It draws two strings of one kind, or changes one parameter of its highest or lowest pair.
"""

from random import Random


def counters(length, p):
    width = p["width"]
    numbers = (p["first"] + p["sign"] * p["step"] * i for i in range(length // width + 1))
    return b"".join((n % 256**width).to_bytes(width, p["order"]) for n in numbers)


def lines(length, p):
    text = bytes(Random(p["seed"]).choices(b"abcdefghijklmnopqrstuvwxyz ", k=p["width"] * 2 - 2))
    numbers = (p["first"] + p["step"] * i for i in range(length // (len(text) + 2) + 1))
    return b"".join(b"%s%d\n" % (text, n) for n in numbers)


def markov(length, p):
    rng, state = Random(p["seed"]), 0
    successors = [rng.choices(range(p["symbols"]), k=p["width"]) for _ in range(p["symbols"])]
    choices = rng.choices(range(p["width"]), k=length)
    return bytes(state := successors[state][choice] for choice in choices)


def columns(length, p):
    rng, count = Random(p["seed"]), max(p["width"], 2)
    rows = length // count + 1
    data = bytearray(rows * count)
    for column in range(count):
        unit = bytes(rng.choices(range(p["symbols"]), k=rng.randint(1, p["period"])))
        data[column::count] = (unit * (rows // len(unit) + 1))[:rows]
    return bytes(data)


KINDS = {
    counters: ("length", "width", "first", "sign", "step", "order"),
    lines: ("length", "width", "first", "step", "seed"),
    markov: ("length", "width", "symbols", "seed"),
    columns: ("length", "width", "symbols", "period", "seed"),
}


def structured(referee, low, high, seed):
    rng = Random(seed)

    def between(least, most):
        return round(least * (most / least) ** rng.random())

    draws = {
        "length": lambda: between(max(low, high // 64, 1), high),
        "width": lambda: rng.choice((1, 2, 2, 3, 4, 4, 8)),
        "first": lambda: rng.choice((0, between(1, 1 << 32))),
        "sign": lambda: rng.choice((1, -1)),
        "step": lambda: rng.choice((1, between(1, 1000))),
        "order": lambda: rng.choice(("little", "big")),
        "symbols": lambda: between(2, 256),
        "period": lambda: between(2, 300),
        "seed": lambda: rng.getrandbits(32),
    }
    best = {}
    while True:
        if len(best) and rng.random() < 0.5:
            _, kind, pair = best[1 if rng.random() < 0.8 else -1]
            pair, name = [dict(side) for side in pair], rng.choice(KINDS[kind])
            rng.choice(pair)[name] = draws[name]()
        else:
            kind = rng.choice(list(KINDS))
            pair = [{name: draws[name]() for name in KINDS[kind]} for _ in "xy"]
            if rng.random() < 0.5:
                pair[1]["length"] = pair[0]["length"]
        value = referee.measure(*(kind(side["length"], side)[: side["length"]] for side in pair))
        for sign in (1, -1):
            if sign not in best or sign * value > best[sign][0]:
                best[sign] = sign * value, kind, pair

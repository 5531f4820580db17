from itertools import count

from ncdfuzz import Compressor
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.speed import measure_speed
from ncdfuzz.model.policy import RAW
from ncdfuzz.registry.targets import make_target


def test_it_takes_no_more_items_than_it_needs():
    numbers = count()
    items = (b"%d" % number for number in numbers)
    measure_speed(Meter(make_target("deflate"), RAW), items, enough_s=2e-9)
    assert next(numbers) == 2


def test_a_compressor_of_text_gets_whole_characters_of_a_long_item():
    seen = []
    compressor = Compressor(name="t", compress=lambda d: seen.append(d) or d, text_only=True)
    measure_speed(Meter(make_target(compressor), RAW), [("a" + "é" * 40_000).encode()])
    assert {len(data) for data in seen} == {65_535}


def test_a_distance_function_gets_two_whole_items():
    seen = set()
    target = make_target(distance=lambda x, y: seen.add((len(x), len(y))) or 0, text=False)
    measure_speed(Meter(target, RAW), [bytes(70_000), b"a"])
    assert seen == {(70_000, 1), (1, 70_000)}


def test_no_items_still_give_a_speed_that_can_be_divided_by():
    assert min(measure_speed(Meter(make_target("deflate"), RAW), [])) > 0

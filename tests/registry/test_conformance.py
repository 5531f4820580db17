import zlib

import pytest

from ncdfuzz import BadInput, Compressor, Factory, Parameter, Policy, TargetFault, assert_conforms
from ncdfuzz.model.policy import raw_ratio

calls = iter(range(10**9))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"compress": bytes.hex}, "'returns bytes': returned str"),
        ({"compress": lambda data: data.decode().encode()}, "'returns bytes': raised Unicode"),
        ({"compress": lambda data: b""}, "'returns bytes': gave no output"),
        ({"compress": lambda data: bytes([data[0]])}, r"'takes empty input': .*ance.py, line \d"),
        ({"compress": lambda data: bytes(1 + next(calls))}, "'is repeatable'"),
        ({"decompress": lambda data: zlib.decompress(data)[:100]}, "'round-trips'"),
        ({"size": len}, "'fast size agrees': size gave"),
        ({"sizes": lambda items: [len(zlib.compress(items[0]))] * len(items)}, "sizes gave"),
        ({"primed": lambda prefix: lambda rest: len(zlib.compress(rest))}, "primed gave"),
    ],
)
def test_each_rule_catches_its_fault_and_keeps_the_input(fields, message):
    with pytest.raises(TargetFault, match=f"mine fails the rule .*{message}") as caught:
        assert_conforms(Compressor(name="mine", **{"compress": zlib.compress} | fields))
    assert len(caught.value.inputs) == 1


def test_a_header_that_holds_the_time_is_no_fault():
    assert_conforms(lambda data: b"%08d" % next(calls) + data)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"formula": lambda cx, cy, cxy: 0.5}, "'returns two integers'"),
        ({"formula": lambda cx, cy, cxy: (cxy / 2, 1)}, "'returns two integers'"),
        ({"guarantees": ["lower"]}, "lower breaks at sizes"),
        ({"guarantees": ["upper"]}, "upper breaks at sizes"),
        ({"guarantees": ["defined"]}, r"defined breaks at sizes \(0, 0, 0\)"),
        ({"guarantees": ["lowre"]}, "Did you mean 'lower'"),
    ],
)
def test_a_policy_is_held_to_its_word(fields, message):
    with pytest.raises(TargetFault, match=message):
        assert_conforms(Policy(name="mine", **{"formula": raw_ratio} | fields))


def test_names_and_functions_are_taken():
    assert_conforms("deflate:level=1")
    assert_conforms(lambda data: data.decode().encode("utf-16"), text=True)
    with pytest.raises(TargetFault, match="returned int"):
        assert_conforms(len)
    with pytest.raises(BadInput, match="Did you mean 'clamp'"):
        assert_conforms("clmap")


def test_a_factory_is_checked_with_its_defaults():
    def make(kind):
        return Compressor(name="mine", compress={"text": str}[kind])

    with pytest.raises(TargetFault, match="returned str"):
        assert_conforms(Factory(name="mine", make=make, parameters={"kind": Parameter("text")}))

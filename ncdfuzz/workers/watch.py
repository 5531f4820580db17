"""Shared memory that tells the caller what a worker is doing right now, and on which input."""

import mmap
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import wraps
from typing import Any

from ncdfuzz.model.check import Check
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import MAX_INPUT_SIZE
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import as_bytes
from ncdfuzz.registry.importing import is_built_in

_MOST_INPUTS = 3
_CALLS, _KIND, _COUNT, _WARMING_UP, _LENGTHS = range(5)
_DATA = 8 * (_LENGTHS + _MOST_INPUTS)
_ROOM = 5 * MAX_INPUT_SIZE  # pages that are never written cost nothing
WATCH_BYTES = 2 * _ROOM


class Activity(IntEnum):
    TARGET = 0
    BATCH = 1
    """Several calls of the target, of which the watch cannot tell which is under way."""
    POLICY = 2
    LOAD = 3
    CHECK = 4
    STEP = 5
    """Other user code, such as a strategy or a hook. Its first input is its label."""


class Watch:
    """The worker writes each input here before the call, so a crash or a hang cannot lose it."""

    def __init__(self, descriptor: int = -1, offset: int = 0) -> None:
        self._memory = mmap.mmap(descriptor, _ROOM, offset=offset if descriptor >= 0 else 0)
        self.outer = self if offset else Watch(descriptor, _ROOM)
        """For a check or another step, which may call the target while it is itself under way."""
        self._seen = 0, 0.0
        self._header = memoryview(self._memory)[:_DATA].cast("q")

    def lasted(self, now: float) -> float:
        """The seconds since the caller first saw the current call. It is 0 between calls."""
        if (calls := self._header[_CALLS]) != self._seen[0] or not self._header[_COUNT]:
            self._seen = calls, now
        return now - self._seen[1]

    @property
    def calls(self) -> int:
        """How many calls have begun. While this rises, the worker is not stuck."""
        return self._header[_CALLS]

    @property
    def warming_up(self) -> bool:
        """The target has not returned yet in this worker, so it may still be loading a model."""
        return bool(self._header[_WARMING_UP])

    @warming_up.setter
    def warming_up(self, value: bool) -> None:
        self._header[_WARMING_UP] = value

    @property
    def kind(self) -> Activity:
        return Activity(self._header[_KIND])

    def lengths(self) -> list[int]:
        """The lengths of the current call's inputs. The list is empty between calls."""
        return list(self._header[_LENGTHS : _LENGTHS + self._header[_COUNT]])

    def inputs(self) -> tuple[bytes, ...]:
        self._memory.seek(_DATA)
        return tuple(self._memory.read(length) for length in self.lengths())

    def over(self, target: Target, *, singly: bool = False) -> Target:
        """The target with each call written to the watch. `singly` splits batches into calls."""
        if target.other_type:
            target = replace(target, other_type=self.over(target.other_type, singly=singly))
        if (distance := target.distance) is not None:
            return replace(
                target,
                distance=lambda x, y: self.during(
                    Activity.TARGET, (as_bytes(x), as_bytes(y)), distance, x, y
                ),
            )
        compressor, announcing = target.compressor, self._announcing
        assert compressor is not None
        batch, primed = compressor.sizes, compressor.primed

        def sizes(items: Sequence[bytes]) -> Sequence[int]:
            assert batch is not None
            if singly:
                return [self.during(Activity.TARGET, [item], batch, [item])[0] for item in items]
            return self.during(Activity.BATCH, items[:_MOST_INPUTS], batch, items)

        watched = replace(
            compressor,
            compress=announcing(compressor.compress),
            decompress=compressor.decompress and announcing(compressor.decompress),
            primed=primed and (lambda prefix: announcing(announcing(primed)(prefix))),
            size=compressor.size and announcing(compressor.size),
            sizes=batch and sizes,
        )
        return replace(target, compressor=watched)

    def over_plugin(self, plugin: Any) -> Any:
        if isinstance(plugin, Target):
            return self.over(plugin)
        return self._over_check(plugin) if isinstance(plugin, Check) else self._over_policy(plugin)

    def _over_policy(self, policy: Policy) -> Policy:
        if is_built_in(formula := policy.formula):
            return policy

        def watched(*sizes: int) -> tuple[int, int]:
            return self.during(Activity.POLICY, [f"{sizes}".encode()], formula, *sizes)

        return replace(policy, formula=watched)

    def _over_check(self, check: Check) -> Check:
        if is_built_in(excess := check.excess):
            return check

        @wraps(excess)
        def watched(target: object, *inputs: Any) -> Any:
            return self.outer.during(
                Activity.CHECK, [*map(as_bytes, inputs)], excess, target, *inputs
            )

        return replace(check, excess=watched)

    def loading[T](self, name: str, load: Callable[[], T]) -> T:
        return self.during(Activity.LOAD, [as_bytes(name)], load)

    def step[T](self, label: str, function: Callable[..., T], *arguments: Any) -> T:
        if self.outer.lengths():  # it is part of a check or a step that is already being timed
            return function(*arguments)
        data = [each for each in arguments if isinstance(each, bytes)][:1]
        return self.outer.during(Activity.STEP, [as_bytes(label), *data], function, *arguments)

    def during[T](
        self, kind: Activity, inputs: Sequence[bytes], function: Callable[..., T], *arguments: Any
    ) -> T:
        memory, header, position = self._memory, self._header, _DATA
        for index, data in enumerate(inputs, _LENGTHS):
            header[index] = length = min(len(data), _ROOM - position)
            memory[position : position + length] = data[:length]
            position += length
        header[_CALLS] += 1
        header[_KIND], header[_COUNT] = kind, len(inputs)
        try:
            return function(*arguments)
        finally:
            header[_KIND] = header[_COUNT] = 0

    def _announcing[T](self, function: Callable[[bytes], T]) -> Callable[[bytes], T]:
        memory, header = self._memory, self._header

        # `during` for one input, written out because it runs for every compression.
        def call(data: bytes) -> T:
            header[_LENGTHS] = length = len(data)
            memory[_DATA : _DATA + length] = data
            header[_CALLS] += 1
            header[_COUNT] = 1
            try:
                return function(data)
            finally:
                header[_COUNT] = 0

        return call

"""Each process keeps one `node` running for each JavaScript target. It runs bridge.cjs.

A request is a count, that many lengths and that many parts: the operation, the function's name as
JSON, and the inputs. A reply is a status byte, a length and a payload. Numbers are 32-bit
little-endian. Both travel on a socket of their own, so nothing that the target prints or reads can
disturb them.
"""

import atexit
import json
import os
import shutil
import socket
import struct
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ncdfuzz.model.errors import BadInput, TargetFault, Unavailable, unknown_name

_BRIDGE = Path(__file__).with_name("bridge.cjs")
_REPLY = struct.Struct("<BI")
_THROWN, _FAULT, _UNAVAILABLE, _UNKNOWN = 1, 2, 3, 4


class JavaScriptError(Exception):
    """Something that a JavaScript function threw."""

    @classmethod
    def of(cls, types: list[str], message: str) -> JavaScriptError:
        """Make subclasses named like the JavaScript ones, so that `--allow RangeError` matches."""
        for name in reversed(dict.fromkeys(types)):
            cls = type(name, (cls,), {})
        return cls(message)


class _Node:
    def __init__(self, key: str) -> None:
        program = shutil.which("node")
        if program is None:
            raise Unavailable(
                "JavaScript targets need node on PATH. Install Node.js from https://nodejs.org"
            )
        environment = dict(os.environ)
        if key.startswith("node:"):
            # Reading certificates can triple node's start-up time, and zlib never needs them.
            environment.pop("NODE_EXTRA_CA_CERTS", None)
        self.channel, far_channel = socket.socketpair()
        # Nothing is sent on the lifeline: it closes when this process ends, however that happens.
        self.lifeline, far_lifeline = socket.socketpair()
        with far_channel, far_lifeline:
            for end in (self.channel, far_channel):
                end.setblocking(True)  # whatever socket.setdefaulttimeout says
            inherited = (far_channel.fileno(), far_lifeline.fileno())
            self.process = subprocess.Popen(
                [program, _BRIDGE, *map(str, inherited)],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=inherited,
                env=environment,
            )

    def exchange(self, parts: Sequence[bytes]) -> tuple[int, bytes]:
        lengths = struct.pack(f"<{len(parts) + 1}I", len(parts), *map(len, parts))
        self.channel.sendall(b"".join([lengths, *parts]))
        status, length = _REPLY.unpack(self._receive(_REPLY.size))
        return status, self._receive(length)

    def disconnect(self) -> None:
        self.channel.close()
        self.lifeline.close()

    def stop(self, patience: float = 0) -> int:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.disconnect()
        self.process.kill()
        return self.process.wait()

    def _receive(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            if not (more := self.channel.recv(length - len(data), socket.MSG_WAITALL)):
                raise ConnectionResetError
            data += more
        return data


_running: dict[str, _Node] = {}
_lock = threading.Lock()


def ask(key: str, request: Sequence[bytes]) -> bytes:
    """Send a request to the node for `key`. It starts on first use, and again after a crash."""
    with _lock:
        if key not in _running:
            _running[key] = _Node(key)
        try:
            status, payload = _running[key].exchange(request)
        except ConnectionError:
            code = _running.pop(key).stop(patience=1)
            how = f"exit status {code}" if code >= 0 else f"signal {-code}"
            raise TargetFault(f"ended node with {how}") from None
        except BaseException:
            _running.pop(key).stop()  # or its late reply would be taken for the next one
            raise
        if status == _FAULT:
            _running.pop(key).stop()
            raise TargetFault(payload.decode())
    if status == _THROWN:
        raise JavaScriptError.of(**json.loads(payload))
    if status == _UNAVAILABLE:
        raise BadInput(payload.decode())
    if status == _UNKNOWN:
        raise unknown_name("JavaScript function", *json.loads(payload))
    return payload


@atexit.register
def stop_all() -> None:
    while _running:
        _running.popitem()[1].stop()


def _disown() -> None:
    """A forked child starts its own node, and must not keep its parent's alive."""
    global _lock
    _lock = threading.Lock()
    while _running:
        node = _running.popitem()[1]
        node.disconnect()
        node.process.poll()  # finds that it is not our child, and so never warns of it


os.register_at_fork(after_in_child=_disown)

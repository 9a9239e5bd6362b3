"""Run the tools under measurement: commands, and language servers behind a small client."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from time import perf_counter
from typing import Any, NamedTuple

LENS = str(Path(sys.executable).with_name("mlir-lens"))
_PATIENCE_SECONDS = 900
_INCREMENTAL = 2

Message = dict[str, Any]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(command: Sequence[str], status: int, runs: int) -> Cost:
    """The best of several runs. Linux counts this process's own peak memory as the floor."""
    costs = []
    for _ in range(runs):
        start = perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, ended, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ended)
        if process.returncode != status:
            sys.exit(f"`{' '.join(command)}` ended with status {process.returncode}, not {status}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        costs.append(Cost(perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024))
    return min(costs)


class Place(NamedTuple):
    line: int
    character: int

    def after(self, text: str) -> "Place":
        return Place(self.line, self.character + len(text))


def places(text: str, pattern: str, count: int, rng: Random) -> list[Place]:
    """Where `count` random matches end, on ASCII lines outside comments. Some may repeat."""
    search = re.compile(pattern).search
    found = [
        Place(number, match.end())
        for number, line in enumerate(text.split("\n"))
        if len(line) < 1000 and line.isascii() and (match := search(line.partition("//")[0]))
    ]
    return rng.choices(found, k=count) if found else []


@contextmanager
def editor(command: Sequence[str], pulls: bool = False) -> Iterator["Editor"]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        watchdog = threading.Timer(_PATIENCE_SECONDS, server.kill)
        watchdog.start()
        try:
            yield Editor(server, pulls)
        finally:
            watchdog.cancel()
            server.kill()


class Editor:
    """One document in one server. The waits return seconds since the document last changed."""

    def __init__(self, server: subprocess.Popen[bytes], pulls: bool) -> None:
        assert server.stdin and server.stdout
        self._pid, self._input, self._output = server.pid, server.stdin, server.stdout
        self._version, self._requests, self._changed_at = 0, 0, 0.0
        features: Message = {"hover": {"contentFormat": ["markdown"]}}
        features |= (
            {"diagnostic": {}} if pulls else {"publishDiagnostics": {"versionSupport": True}}
        )
        capabilities = {"textDocument": features}
        params = {"processId": None, "rootUri": None, "capabilities": capabilities}
        sync = self._ask("initialize", params)["capabilities"]["textDocumentSync"]
        self._is_incremental = (sync["change"] if isinstance(sync, dict) else sync) == _INCREMENTAL
        self._uri = ""
        self._lines: list[str] = []
        self._send({"method": "initialized", "params": {}})

    def open(self, text: str, uri: str = "file:///benchmark.mlir") -> None:
        self._uri, self._lines = uri, text.split("\n")
        document = {"uri": self._uri, "languageId": "mlir", "version": self._version, "text": text}
        params = {"textDocument": document}
        self._changed_at = self._send({"method": "textDocument/didOpen", "params": params})

    def replace(self, start: Place, end: Place, text: str) -> None:
        """Both places are on one line."""
        self._version += 1
        line = self._lines[start.line]
        self._lines[start.line] = line[: start.character] + text + line[end.character :]
        change = {"range": {"start": start._asdict(), "end": end._asdict()}, "text": text}
        if not self._is_incremental:  # mlir-lsp-server asks for the whole text each time
            change = {"text": "\n".join(self._lines)}
        document = {"uri": self._uri, "version": self._version}
        params = {"textDocument": document, "contentChanges": [change]}
        self._changed_at = self._send({"method": "textDocument/didChange", "params": params})

    def close(self) -> None:
        params = {"textDocument": {"uri": self._uri}}
        self._send({"method": "textDocument/didClose", "params": params})

    def wait_for_errors(self) -> tuple[float, set[int]]:
        """Also the lines of the errors that the server pushes for this version."""
        message = self._receive(
            lambda message: (
                message.get("method") == "textDocument/publishDiagnostics"
                and message["params"].get("version") == self._version
            )
        )
        seconds = perf_counter() - self._changed_at
        errors = [d for d in message["params"]["diagnostics"] if d["severity"] == 1]
        return seconds, {error["range"]["start"]["line"] for error in errors}

    def wait_for_all_diagnostics(self) -> float:
        self._ask("textDocument/diagnostic", {"textDocument": {"uri": self._uri}})
        return perf_counter() - self._changed_at

    def wait_for_hover(self, place: Place) -> float:
        params = {"textDocument": {"uri": self._uri}, "position": place._asdict()}
        if self._ask("textDocument/hover", params) is None:
            sys.exit(f"there is no hover on line {place.line + 1}")
        return perf_counter() - self._changed_at

    def megabytes(self, field: str = "VmHWM") -> float:
        """The server's peak resident memory; with `VmRSS`, what it holds now."""
        status = Path(f"/proc/{self._pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def _ask(self, method: str, params: Message) -> Any:
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        answer = self._receive(lambda m: m.get("id") == self._requests and "method" not in m)
        if "error" in answer:
            sys.exit(f"{method} failed: {answer['error']['message']}")
        return answer.get("result")

    def _send(self, message: Message) -> float:
        """Returns the time at which writing began."""
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        start = perf_counter()
        self._input.write(f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
        self._input.flush()
        return start

    def _receive(self, is_wanted: Callable[[Message], bool]) -> Message:
        while True:
            headers = b"".join(iter(lambda: self._output.readline().strip(), b""))
            length = re.search(rb"Content-Length: (\d+)", headers)
            if length is None:
                sys.exit("the server ended, or took too long to answer")
            message: Message = json.loads(self._output.read(int(length[1])))
            if is_wanted(message):
                return message

"""Running one wrapped command as a stage."""

import glob
import itertools
import math
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError
from optuna_asr.flow import Reading, device, report, workdir
from optuna_asr.processes import end_descendants, free_port
from optuna_asr.wrapped.inputs import fingerprint
from optuna_asr.wrapped.results import CommandError, Lines, Scanner
from optuna_asr.wrapped.stages import Stage, filled

OUT = "out"  # within the stage's folder, so that no file of the command's meets one of the cache's
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Output(Reading):
    folder: Path = Path()


@dataclass(frozen=True)
class Call:
    """A stage with its parameters' ``values``, and the ``inputs`` as its key has them."""

    stage: Stage
    values: dict[str, Any]
    inputs: dict[str, str]
    folder: Path
    scored: bool


def execute(call: Call, **earlier: Output) -> Output:
    stage, out = call.stage, workdir() / OUT
    out.mkdir()
    for name, known in call.inputs.items():
        if (call.folder / name).is_file() and fingerprint(name, call.folder) != known:
            raise InputError(
                f"{name} has changed while the study ran. The same command resumes it."
            )
    values = call.values | {output: result.folder for output, result in earlier.items()}
    values |= {"out": out, "port": free_port(), "device": device()}
    values["threads"] = os.environ.get("OMP_NUM_THREADS", "1")
    command = [filled(argument, values) for argument in stage.run]
    env = {"PYTHONUNBUFFERED": "1", **os.environ, "MASTER_PORT": str(values["port"])}
    scanner, lines = Scanner(stage.metrics, _thinned()), Lines()
    began, created = time.perf_counter(), out.stat().st_mtime_ns
    print(f"[{stage.name}]", *command, file=sys.stderr, flush=True)
    for chunk in _output(command, call.folder, env | {"PWD": str(call.folder)}):
        sys.stderr.buffer.write(chunk)
        sys.stderr.buffer.flush()
        scanner.printed(lines(chunk), for_wer=not stage.metric_file)
    seconds = time.perf_counter() - began

    if stage.metric_file:
        patterns = [filled(stage.metric_file, {k: glob.escape(str(v)) for k, v in values.items()})]
    else:
        usual = scanner.preset.files if scanner.preset and not scanner.has_wer else ()
        patterns = [f"{glob.escape(str(out))}/{pattern}" for pattern in usual]
    for pattern in patterns:
        for name in sorted(glob.glob(pattern, root_dir=call.folder, recursive=True)):  # noqa: PTH207
            path = call.folder / name
            if path.is_file() and path.stat().st_mtime_ns >= created:  # not an earlier trial's
                with path.open("rb") as file:
                    while chunk := file.read(_CHUNK):
                        scanner.written(lines(chunk), name)
                scanner.written(lines(b""), name)

    metrics = {name: x for output in earlier.values() for name, x in output.metrics.items()}
    metrics |= {name: x for name, x in scanner.values.items() if name != "wer" and math.isfinite(x)}
    return Output(scanner.wer() if call.scored else math.nan, metrics | {"seconds": seconds}, out)


def _thinned() -> Callable[..., None]:
    """Return a `report` that, after a thousand points, passes on one a second."""
    count, last = itertools.count(), -math.inf

    def thinned(step: int, steps: int | None, /, **metrics: float) -> None:
        nonlocal last
        finite = all(map(math.isfinite, metrics.values()))
        if next(count) < 1000 or time.monotonic() - last > 1 or not finite:
            report(step, steps, **metrics)
            last = time.monotonic()

    return thinned


def _output(command: list[str], folder: Path, env: dict[str, str]) -> Iterator[bytes]:
    """Yield what the command prints, then an empty chunk. Whatever it leaves running is ended."""
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    try:
        process = subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.STDOUT, **pipes)
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from None
    with process:
        assert process.stdout
        pipe, ended = process.stdout.fileno(), False
        try:
            while True:
                if not ended and process.poll() is not None:
                    ended = True
                    select.select([pipe], [], [], 0.2)  # a `tee` may still be passing the last on
                if select.select([pipe], [], [], 0 if ended else 0.2)[0]:
                    if not (chunk := os.read(pipe, _CHUNK)):
                        break
                    yield chunk
                elif ended:
                    break
            process.wait()
        finally:
            end_descendants(os.getpid())
    yield b""
    if process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL):
        raise MemoryError(f"{command[0]} got SIGKILL")
    if process.returncode < 0:
        raise CommandError(f"{command[0]} was ended: {signal.strsignal(-process.returncode)}.")
    if process.returncode:
        raise CommandError(f"{command[0]} exited with status {process.returncode}.")

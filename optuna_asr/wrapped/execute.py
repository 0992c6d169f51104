"""Running one wrapped command as a stage."""

import contextlib
import glob
import math
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputChangedError, InputError
from optuna_asr.flow import Reading, device, digest, report, workdir
from optuna_asr.flow.events import elapsed
from optuna_asr.processes import end_descendants, free_port
from optuna_asr.user_code import drop_stale_bytecode
from optuna_asr.wrapped.configs import Config
from optuna_asr.wrapped.inputs import code_of, code_stamps, fingerprint
from optuna_asr.wrapped.results import CommandError, Lines, Scanner
from optuna_asr.wrapped.scripts import code_files
from optuna_asr.wrapped.stages import Stage, filled

OUT = "out"  # within the stage's folder, so that no file of the command's meets one of the cache's
_CHUNK = 1 << 16
_UNTHINNED_POINTS = 1000


class CommandKilledError(CommandError):
    """A signal from outside ended the command."""

    def __init__(self, program: str, number: int) -> None:
        super().__init__(f"{program} was ended: {signal.strsignal(number)}.")
        self.number = number


@dataclass(frozen=True)
class Output(Reading):
    """What a command reported, and the ``folder`` that it got as ``{out}``."""

    folder: Path = Path()


@dataclass(frozen=True)
class Call:
    """A stage, ready to run in ``folder``.

    Attributes:
        values: The text of each parameter that it names.
        configs: Its configuration files that hold placeholders.
        stamps: Its inputs and its code, as its key has them.
        scored: It must give a WER.
    """

    stage: Stage
    values: dict[str, str]
    configs: list[Config]
    stamps: dict[str, str]
    folder: Path
    scored: bool

    def check_inputs(self) -> None:
        """Raise if what it reads is no longer what its key stands for."""
        self._check_stamps(self._code())

    def _code(self) -> dict[Path, str]:
        return code_files(self.stage.filled_words(self.values), self.folder)

    def _check_stamps(self, code: Mapping[Path, str]) -> None:
        now = _input_stamps(self.stage, self.values, self.folder, known={}) | code_stamps(code)
        for name, stamp in self.stamps.items():
            if now.get(name, stamp) != stamp:  # a cluster's node may lack a program that is not run
                raise InputChangedError(f"{name} has changed while the study ran.")

    @contextlib.contextmanager
    def watching_inputs(self) -> Iterator[None]:
        """Check the inputs before and after the block, and that no code is saved during it."""
        code = self._code()
        dates = {path: _date_of(path) for path in code}
        self._check_stamps(code)
        for path in code:
            if path.suffix == ".py":
                drop_stale_bytecode(path)

        def check() -> None:
            self.check_inputs()  # it searches anew, since a new file may now hide one of these
            for path, name in code.items():  # an edit that has been undone may have been run
                if _date_of(path) != dates[path]:
                    raise InputChangedError(f"{name} has been saved while the study ran.")

        try:
            yield
        except (CommandError, MemoryError):
            check()  # an edit may be why it failed
            raise
        check()


def _date_of(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def stamps_of(
    stage: Stage, values: Mapping[str, str], folder: Path, known: dict[str, str]
) -> dict[str, str]:
    """Stamp a stage's declared inputs and its code. Those in ``known`` keep their stamp."""
    stamps = _input_stamps(stage, values, folder, known)
    for name, stamp in code_of(stage.filled_words(values), folder).items():
        stamps[name] = known.setdefault(name, stamp)
    return stamps


def _input_stamps(
    stage: Stage, values: Mapping[str, str], folder: Path, known: dict[str, str]
) -> dict[str, str]:
    stamps = {}
    for pattern in stage.inputs:
        name = filled(pattern, values)
        label = f"the input {name}"
        if label not in known:
            known[label] = digest(fingerprint(name, folder))
        stamps[label] = known[label]
    return stamps


def execute(call: Call, earlier: dict[str, Output]) -> Output:
    """Run a command, with the results of the ``earlier`` stages that it names."""
    out = workdir() / OUT
    out.mkdir()
    began = out.stat().st_mtime_ns
    values: dict[str, Any] = call.values | {name: result.folder for name, result in earlier.items()}
    values |= {
        "out": out,
        "port": free_port(),
        "device": device(),
        "threads": os.environ.get("OMP_NUM_THREADS", "1"),
    }
    scanner = Scanner(call.stage.patterns, _ThinnedReport())
    with call.watching_inputs():
        _run(call, values, scanner)
        seconds = elapsed()
    for pattern in _result_patterns(call.stage, values, scanner):
        _scan_files(pattern, call.folder, scanner, written_since=began)

    metrics = {name: value for result in earlier.values() for name, value in result.metrics.items()}
    for name, value in scanner.values.items():
        if math.isfinite(value):
            metrics[name] = value
    metrics["seconds"] = seconds
    if not call.scored:
        return Output(math.nan, metrics, folder=out)
    return Output(scanner.wer(), metrics, may_be_fraction=scanner.unit == "unknown", folder=out)


def _run(call: Call, values: dict[str, Any], scanner: Scanner) -> None:
    """Run the command. Its output goes to the log and to ``scanner``."""
    command = call.stage.filled_words(values)
    for config in call.configs:
        option = command[config.position].removesuffix(config.path)
        command[config.position] = option + str(config.write(values, workdir()))
    env = {"PYTHONUNBUFFERED": "1", **os.environ}
    env |= {"MASTER_PORT": str(values["port"]), "PWD": str(call.folder)}
    print(f"[{call.stage.name}]", *command, file=sys.stderr, flush=True)
    try:
        process = subprocess.Popen(
            command,
            cwd=call.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from None
    lines = Lines()
    for_wer = not call.stage.metric_file
    with process:
        try:
            for chunk in _output(process):
                sys.stderr.buffer.write(chunk)
                sys.stderr.buffer.flush()
                scanner.printed(lines(chunk), for_wer=for_wer)
            process.wait()
        finally:
            end_descendants(os.getpid())
    scanner.printed(lines(b""), for_wer=for_wer)
    _check_status(command[0], process.returncode, scanner)


def _output(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Yield what a process prints until it ends. A daemon that it leaves is not waited for."""
    assert process.stdout
    pipe = process.stdout.fileno()
    ended = False
    while True:
        if not ended and process.poll() is not None:
            ended = True
            select.select([pipe], [], [], 0.2)  # a `tee` may still be passing the last lines on
        readable, _, _ = select.select([pipe], [], [], 0 if ended else 0.2)
        if readable:
            chunk = os.read(pipe, _CHUNK)
            if not chunk:
                return
            yield chunk
        elif ended:
            return


def _check_status(program: str, status: int, scanner: Scanner) -> None:
    if status == 0:
        return
    if scanner.out_of_memory:
        raise MemoryError(scanner.out_of_memory)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if status in (-number, 128 + number):  # a shell reports its child's signal so
            raise CommandKilledError(program, number)
    if status < 0:
        raise CommandError(f"{program} crashed: {signal.strsignal(-status)}.")
    raise CommandError(f"{program} exited with status {status}.")


def _result_patterns(stage: Stage, values: Mapping[str, Any], scanner: Scanner) -> list[str]:
    """Return glob patterns for the files that may hold the result."""
    escaped = {name: glob.escape(str(value)) for name, value in values.items()}
    if stage.metric_file:
        return [filled(stage.metric_file, escaped)]
    if scanner.preset and not scanner.has_wer:
        return [f"{escaped['out']}/{pattern}" for pattern in scanner.preset.files]
    return []


def _scan_files(pattern: str, folder: Path, scanner: Scanner, written_since: int) -> None:
    for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207
        path = folder / name
        if not path.is_file() or path.stat().st_mtime_ns < written_since:  # an earlier trial's
            continue
        lines = Lines()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                scanner.written(lines(chunk), name)
        scanner.written(lines(b""), name)


class _ThinnedReport:
    """A ``report`` that, after a thousand points, passes on one a second."""

    def __init__(self) -> None:
        self._points = 0
        self._last_time = -math.inf

    def __call__(self, step: int, steps: int | None, /, **metrics: float) -> None:
        self._points += 1
        is_due = self._points <= _UNTHINNED_POINTS or time.monotonic() - self._last_time > 1
        if is_due or not all(map(math.isfinite, metrics.values())):
            report(step, steps, **metrics)
            self._last_time = time.monotonic()

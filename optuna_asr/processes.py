"""Starting and ending processes, and what each may use of the machine."""

import contextlib
import ctypes
import gc
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

import psutil

from optuna_asr.defaults import STORAGE_VARIABLE
from optuna_asr.errors import StudyError

GRACE = 5.0  # seconds between SIGTERM and SIGKILL, in which srun or docker can cancel its job
_PR_SET_CHILD_SUBREAPER = 36


@contextlib.contextmanager
def interruptible(what_then: str) -> Iterator[None]:
    """Unwind on SIGTERM as on Ctrl-C, and end with one message."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        raise StudyError(f"Interrupted. The same command {what_then}.") from None
    finally:
        signal.signal(signal.SIGTERM, handler)


def start_module(
    module: str, arguments: Sequence[str], channel: int, env: Mapping[str, str], quiet: bool = False
) -> "subprocess.Popen[bytes]":
    """Run the ``main`` of one of this package's modules as a helper process, with ``env`` added.

    Its first argument is the descriptor ``channel``. It has a session of its own, so Ctrl-C reaches
    only the tuner. It imports nothing from the working folder, where a random.py may lie. It calls
    :func:`imports_done` once it has loaded its libraries.
    """
    program = f"import gc; gc.disable(); from {module} import main; main()"
    inherited = dict(os.environ)
    inherited.pop(STORAGE_VARIABLE, None)  # it may hold a password, and scripts print these
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program, str(channel), *arguments],
        env=inherited | dict(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if quiet else None,
        pass_fds=[channel],
        start_new_session=True,
    )


def imports_done() -> None:
    """Turn garbage collection on, for all but the libraries' own objects.

    Collecting those slows their import, and in a fork it copies their pages.
    """
    gc.freeze()
    gc.enable()


def adopt_orphans() -> None:
    """Keep daemons among this process's descendants, where Linux would hand them to init."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants(pid: int) -> None:
    """Ask them to end, then kill whichever are left or have been born meanwhile."""
    family, deadline = _living(pid, []), time.monotonic() + GRACE
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.terminate()
    while family and time.monotonic() < deadline + GRACE:
        for member in family if time.monotonic() > deadline else ():
            with contextlib.suppress(psutil.Error):
                member.kill()
        time.sleep(0.01)
        family = _living(pid, family)


def _living(pid: int, known: Sequence[psutil.Process]) -> list[psutil.Process]:
    found, alive = set(known), []
    with contextlib.suppress(psutil.Error):
        found.update(psutil.Process(pid).children(recursive=True))
    for member in found:
        with contextlib.suppress(psutil.Error):
            if member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                alive.append(member)
    return alive


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def thread_limits(workers: int, own_engine: bool) -> dict[str, str]:
    """Return the variables that give each of ``workers`` its share of cores, unless they are set.

    Libraries read them when they are first imported.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    cores = min(cores or 1, int(granted)) if granted.isdecimal() else cores or 1
    limits = {"OMP_NUM_THREADS": str(max(cores // workers, 1))}
    if "OMP_WAIT_POLICY" not in os.environ:
        # A thread that spins for long takes the core from the one that it waits for, as soon as
        # any other program is busy. A short spin spares most wake-ups, which are slow in a VM.
        limits |= {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "1000"}
    if own_engine:
        limits["OPENBLAS_NUM_THREADS"] = "1"  # its products are too small for more
    return {name: value for name, value in limits.items() if name not in os.environ}


@contextlib.contextmanager
def few_kernels() -> Iterator[None]:
    """Limit the kernels that oneDNN and torch keep, one for each shape, if they first run in here.

    Those of a pretrained model would fill gigabytes. A small network is faster with all of its own.
    """
    unset = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"} - os.environ.keys()
    os.environ.update(dict.fromkeys(unset, "96"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


def gpu_shares(workers: int) -> list[dict[str, str]]:
    """Return, for each of ``workers``, the variable that shows it only its own GPUs."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None and workers > 1:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
            listed = subprocess.check_output(
                query, text=True, timeout=60, stderr=subprocess.DEVNULL
            )
    gpus = (listed or "").replace(",", " ").split()
    return [
        {"CUDA_VISIBLE_DEVICES": ",".join(gpus[slot % len(gpus) :: workers])} if gpus[1:] else {}
        for slot in range(workers)
    ]

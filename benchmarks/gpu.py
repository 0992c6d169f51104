"""Run the CUDA tests, then time sequence training on the GPU and on the CPU.

    python -m benchmarks.gpu

The data is random, so this needs no audio, Lhotse or graphs. A step is that of the poster's
5 x 1000 sigmoid network, and is set against that network's bare forward and backward pass.
"""

import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil
import torch

from benchmarks.sequence import problem
from optuna_asr.asr import sequence
from optuna_asr.asr.nnet.network import Architecture, Scores

PHONES = 100  # in each utterance


def measure(step: Callable[[], object], device: str) -> tuple[float, float]:
    """Return the seconds of a step, and the peak megabytes (on the CPU, those left resident)."""
    cuda, times = device == "cuda", []
    if cuda:
        torch.cuda.reset_peak_memory_stats()
    for _ in range(12 if cuda else 5):
        began = time.perf_counter()
        step()
        if cuda:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    memory = torch.cuda.max_memory_allocated() if cuda else psutil.Process().memory_info().rss
    return float(np.median(times[2:])), memory / 1e6


def compare(device: str, size: int) -> None:
    rng = np.random.default_rng(0)
    architecture = Architecture("sigmoid", units=1000, layers=5)
    network = architecture.build(inputs=40, pdfs=problem.PDFS).to(device)
    frames = architecture.stride * (problem.FRAMES + 2 * network.context)
    inputs = torch.randn(size, frames, 40, device=device)
    said = [
        sequence.Reference(pdfs.reshape(-1, 2), 0.0, np.resize(pdfs, problem.FRAMES))
        for pdfs in rng.integers(0, problem.PDFS, (size, 2 * PHONES))
    ]
    batches, graph = [sequence.Batch(inputs, said)], problem.denominator(rng)
    mmi, smbr = (
        sequence.Objective(Scores(network), sequence.Criterion(x, graph)) for x in ("mmi", "smbr")
    )
    natural = sequence.KroneckerNaturalGradient(mmi, learning_rate=1e-6)
    steps = {
        "bare network": lambda: torch.autograd.grad(network(inputs).sum(), mmi.parameters),
        "MMI gradient": lambda: mmi.gradient(batches),
        "sMBR gradient": lambda: smbr.gradient(batches),
        "NG update": lambda: natural.update(batches),
    }
    results = {name: measure(step, device) for name, step in steps.items()}
    for name, (seconds, megabytes) in results.items():
        speed, ratio = size * problem.FRAMES / seconds, seconds / results["bare network"][0]
        figures = f"{speed:12,.0f} frames/s {ratio:5.1f}x {megabytes:7,.0f} MB"
        print(f"{device:5}{size:4} utterances  {name:14}{figures}", flush=True)


def main() -> None:
    cuda = torch.cuda.is_available()
    print(torch.cuda.get_device_name() if cuda else "No CUDA device: CPU only.", flush=True)
    tests = ["tests/sequence", "tests/asr/test_nnet.py", "-k", "cuda"]
    status = (
        subprocess.call([sys.executable, "-m", "pytest", "-q", "--noconftest", *tests])
        if cuda
        else 0
    )
    for device, size in [("cpu", 32), *[("cuda", n) for n in (32, 256) if cuda]]:
        compare(device, size)
    sys.exit(status)


if __name__ == "__main__":
    main()

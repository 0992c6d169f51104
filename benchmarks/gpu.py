"""Run the CUDA tests, then time network training on the GPU and on the CPU.

    python -m benchmarks.gpu

The data is random and of a five-hour corpus's shape, so this needs no audio, Lhotse or graphs.
"""

import subprocess
import sys
import time

import numpy as np
import torch

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.graph.lexicon import POSITIONS, SILENCE
from optuna_asr.asr.nnet.frame import train_frames
from optuna_asr.asr.nnet.sequence import train_sequences
from optuna_asr.asr.nnet.targets import Targets, make_targets

PHONES, UTTERANCES, PHONES_EACH, FRAMES_A_STATE = 42, 200, 130, 3


def random_speech() -> tuple[Features, Targets]:
    rng = np.random.default_rng(0)
    phones = rng.integers(3, PHONES, UTTERANCES * PHONES_EACH)
    rows = np.column_stack([np.roll(phones, 1), POSITIONS * phones, np.full_like(phones, SILENCE)])
    contexts, labels = np.unique(rows, axis=0, return_inverse=True)
    states = np.repeat(3 * labels.reshape(-1, 1) + range(3), FRAMES_A_STATE).astype(np.int32)
    frames = rng.normal(rng.normal(size=(3 * len(contexts), 40))[states], 3).astype(np.float32)
    names = [str(i) for i in range(UTTERANCES)]
    offsets = np.linspace(0, len(frames), UTTERANCES + 1).astype(int)
    features = Features(names, names, names, [], offsets, frames)
    return features, make_targets(features, Alignment(states, contexts, 3), PHONES, 1000, False)


def train(features: Features, targets: Targets, device: str) -> tuple[float, float]:
    """Return the seconds of an epoch of cross-entropy, and of one natural-gradient update."""
    common = {"augmentation": 1.0, "seed": 0, "device": device, "report": lambda *a, **k: None}
    began = time.perf_counter()
    model = train_frames(
        features,
        targets,
        units=512,
        layers=6,
        epochs=1,
        initial_lr=3e-3,
        final_lr=0,
        dropout=0,
        **common,
    )
    middle = time.perf_counter()
    settings = {"criterion": "mmi", "damping": 0.3, "acoustic_scale": 0.3, "updates": 2}
    train_sequences(model, features, targets, lambda model: 0.0, **settings, **common)
    return middle - began, (time.perf_counter() - middle) / 2


def main() -> None:
    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    print(torch.cuda.get_device_name() if "cuda" in devices else "No CUDA device: CPU only.")
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "tests/asr/test_nnet.py"])
    data = random_speech()
    for device in devices:
        train(*data, device)  # compiles and tunes kernels
        epoch, update = train(*data, device)
        print(f"{device}: {len(data[0].frames) / epoch:,.0f} frames/s, {update:.2f} s an update")
    if "cuda" in devices:
        print(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e6:.0f} MB")
    sys.exit(tests.returncode)


if __name__ == "__main__":
    main()

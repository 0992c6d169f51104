"""A recipe with no speech in it, which misbehaves on request."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Annotated, Literal

from optuna.distributions import CategoricalDistribution, IntDistribution

from optuna_asr.flow import Limits, Plan, Score, report, stage

Fault = Literal["none", "raise", "segv", "exit", "nan", "memory", "killed", "hang", "slow", "disk"]


@stage
def train(size: int, fault: str) -> int:
    print("a recipe's chatter")
    if fault == "raise":
        raise ValueError("bad [red]luck")
    if fault == "disk" and Path("full").exists():
        Path("/dev/full").write_text("x")
    if fault == "segv":
        ctypes.string_at(0)
    if fault == "exit":
        os._exit(3)
    if fault == "memory":
        bytearray(1 << 60)
    if fault == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hang" and not Path("calm").exists():
        child = subprocess.Popen(["sleep", "600"])
        Path("pids.new").write_text(f"{os.getpid()} {child.pid}")
        Path("pids.new").rename("pids")
        child.wait()
    steps = 100_000 if fault == "slow" else 3
    for step in range(1, steps + 1):
        time.sleep(0.01)
        report(step, steps, loss=float("nan") if fault == "nan" else 1 / step)
    return abs(size - 7)


@stage
def score(model: int, shift: float, split: str) -> Score:
    with Path("scored").open("a") as file:
        print(split, file=file)
    report(0, dev_wer=model + 5)
    return Score(10 * model + round(10 * abs(shift)) + (split == "test"), 200)


def toy(
    size: Annotated[int, IntDistribution(1, 20), Limits(1, 99)] = 15,
    shift: float = 0.0,
    fault: Annotated[Fault, CategoricalDistribution(["none"])] = "none",
) -> Plan:
    model = train(size, fault)
    return Plan(score(model, shift, "dev"), score(model, shift, "test"), model)

"""Time the denominator's forward-backward beside k2's, on one core. Run it where k2 is installed.

python benchmarks/sequence/against_k2.py
"""

import functools
import timeit

import numpy as np
import problem
import torch

from optuna_asr.asr.sequence import k2_forward_backward
from optuna_asr.asr.sequence.forward_backward import forward_backward


def main() -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    graph = problem.denominator(rng)
    print("peak  k2 s  our s  ratio  largest difference in occupancy")
    for peak in (0, 4, 6, 10):
        given = graph, problem.scores(graph, 32, peak, rng), [problem.FRAMES] * 32
        sides = (
            functools.partial(k2_forward_backward, *given, beam=10),
            functools.partial(forward_backward, *given),
        )
        difference = (sides[0]().occupancy - sides[1]().occupancy).abs().max()
        theirs, ours = (min(timeit.repeat(side, number=1, repeat=3)) for side in sides)
        print(
            f"{peak:4} {theirs:5.2f} {ours:6.3f} {theirs / ours:6.1f}  {difference:.0e}", flush=True
        )


if __name__ == "__main__":
    main()

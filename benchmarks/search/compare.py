"""Print the simulated compute that tuners spend to reach the best 1% of each problem.

    python benchmarks/search/compare.py continuous noisy --tuners gp-ei optuna-tpe
    python benchmarks/search/compare.py path/to/tables --tuners gp-ei --options '{"plain": true}'

Each figure is the median over seeds, in mean runs; a case's total is their geometric mean.
"""

import argparse
import heapq
import json
import math
import warnings
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import optuna
from problems import HELD_OUT, Problem, held_out, table
from tuners import TUNERS, Ask

MAX_COST = 100.0
MAX_TRIALS = 200


def cost_to_target(problem: Problem, ask: Ask, seed: int) -> float:
    """Simulate a study until the trial that looks best truly is on target.

    Every worker's time counts, including what it has put into a trial that is still running.
    """
    rng = np.random.default_rng(seed)
    running: list[tuple] = []
    now, started, lowest = 0.0, 0, math.inf
    while now * problem.workers < MAX_COST:
        while len(running) < problem.workers and started < MAX_TRIALS and (asked := ask()):
            loss, cost = problem.evaluate(asked[0])
            heapq.heappush(running, (now + cost, started, loss, cost, asked[1]))
            started += 1
        if not running:
            break
        now, _, loss, cost, tell = heapq.heappop(running)
        seen = loss + problem.noise * rng.standard_normal()
        if seen < lowest and loss <= problem.target:
            return min(now * problem.workers, MAX_COST)
        lowest = min(lowest, seen)
        tell(seen, cost)
    return MAX_COST


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", help=f"folders of tables, or {', '.join(HELD_OUT)}")
    parser.add_argument("--tuners", nargs="+", choices=TUNERS, default=["gp-ei"])
    parser.add_argument("--options", type=json.loads, default={}, help="for the sampler, as JSON")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--workers", type=int, help="instead of the case's own number")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    for case in args.cases:
        if case in HELD_OUT:
            problems = held_out(case)
        elif not (problems := [table(path) for path in sorted(Path(case).glob("*.csv"))]):
            parser.error(f"{case} is neither a folder of tables nor one of {', '.join(HELD_OUT)}")
        problems = [replace(p, workers=args.workers or p.workers) for p in problems]
        print(f"{case}: {' '.join(problem.name for problem in problems)}")
        for name in args.tuners:
            costs = [
                median(
                    cost_to_target(problem, TUNERS[name](problem, seed, **args.options), seed)
                    for seed in range(args.seeds)
                )
                for problem in problems
            ]
            each = " ".join(f"{cost:5.1f}" for cost in costs)
            print(f"  {name:12} {geometric_mean(costs):5.2f} | {each}", flush=True)


if __name__ == "__main__":
    main()

"""Compiling the decoding graph C ∘ min(det(L ∘ G)) with kaldilm and kaldifst.

See Mohri, Pereira and Riley, "Speech recognition with weighted finite-state transducers" (2008).
"""

import math
import struct
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import kaldifst
import numpy as np

from optuna_asr.asr.graph.arpa import unigrams
from optuna_asr.asr.graph.lexicon import POSITIONS, SILENCE, SILENCE_UNIT, Lexicon
from optuna_asr.asr.graph.phone_graph import PhoneGraph

_EITHER_WAY = math.log(2)  # silence follows a word with probability one half
_ARPA2FST = """import sys, kaldilm
kaldilm.arpa2fst(*sys.argv[1:3], disambig_symbol="#backoff", read_symbol_table=sys.argv[3])
"""


@dataclass(frozen=True)
class Grammar:
    """L ∘ G, determinised. Output ``i`` is ``words[i]``; inputs are units or ``markers``."""

    fst: Path
    words: list[str]
    markers: list[int]


def compile_grammar(lexicon: Lexicon, arpa: Path, folder: Path) -> Grammar:
    """Compose the lexicon with an ARPA file that :func:`clean_arpa` wrote."""
    words = ["<eps>", *unigrams(arpa)]
    symbols, path = folder / "words.txt", folder / "grammar.fst"
    table = enumerate([*words, "#backoff", "<s>", "</s>"])  # lower case: no normalised word is
    symbols.write_text("".join(f"{word} {i}\n" for i, word in table), encoding="utf-8")
    # In a process of its own, since kaldilm prints to the terminal and aborts when it fails.
    command = [sys.executable, "-I", "-c", _ARPA2FST, str(arpa), str(path), str(symbols)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(f"kaldilm failed on {arpa}: {result.stderr[-500:]}")
    transducer, markers = _lexicon_transducer(lexicon, words)
    fst = kaldifst.compose(transducer, kaldifst.StdVectorFst.read(str(path)))
    kaldifst.determinize_star(fst, use_log=True)  # spreads a word's cost, which helps the beam
    kaldifst.minimize_encoded(fst)
    fst.write(str(path))
    return Grammar(path, words, markers)


def _lexicon_transducer(
    lexicon: Lexicon, words: list[str]
) -> tuple[kaldifst.StdVectorFst, list[int]]:
    """Return L, with optional silence around words, and the markers that make it determinisable.

    Units show where words end, so only homophones need telling apart.
    """
    backoff = POSITIONS * len(lexicon.phones)
    start, between, pause = 0, 1, 2
    lines = [
        f"{start} {between} 0 0 {_EITHER_WAY}",
        f"{start} {pause} 0 0 {_EITHER_WAY}",
        f"{pause} {between} {SILENCE_UNIT} 0",
        f"{between} {between} {backoff} {len(words)}",
        f"{between}",
    ]
    entries = [(i, tuple(p)) for i, w in enumerate(words) if i for p in lexicon.lookup(w)]
    homophones = Counter(units for _, units in entries)
    homophones[SILENCE_UNIT,] += 1
    seen: Counter[tuple[int, ...]] = Counter()
    states = 3
    for word, units in entries:
        seen[units] += 1
        inputs = [*units, backoff + seen[units]] if homophones[units] > 1 else units
        state = between
        for unit in inputs[:-1]:
            lines.append(f"{state} {states} {unit} {word}")
            state, states, word = states, states + 1, 0
        lines += [f"{state} {end} {inputs[-1]} {word} {_EITHER_WAY}" for end in (between, pause)]
    fst = kaldifst.compile("\n".join(lines))
    kaldifst.arcsort(fst, sort_type="olabel")
    return fst, list(range(backoff, backoff + max(seen.values()) + 1))


def expand_context(grammar: Grammar, right_context: bool, folder: Path) -> PhoneGraph:
    """Label each arc with its left phone, and with its right one if ``right_context``."""
    fst = kaldifst.StdVectorFst.read(str(grammar.fst))
    fst, windows = kaldifst.compose_context(grammar.markers, 2 + right_context, 1, fst)
    # A window of one entry is a marker, which has done its work and becomes an epsilon.
    real = np.array([len(window) > 1 for window in windows])
    contexts = np.array([[*window, 0][:3] for window in windows if len(window) > 1])
    contexts[:, ::2] = np.maximum(contexts[:, ::2] // POSITIONS, SILENCE)  # edges count as silence
    contexts, inverse = np.unique(contexts, axis=0, return_inverse=True)
    labels = np.zeros(len(windows), np.int32)
    labels[real] = inverse.ravel() + 1
    start, states, arcs = _arrays(fst, folder / "context.fst")
    return PhoneGraph.from_arcs(
        start,
        states["final"],
        np.vstack([[0, 0, 0], contexts]),
        source=np.repeat(np.arange(len(states), dtype=np.int32), states["arcs"]),
        target=arcs["target"],
        label=labels[arcs["input"]],
        word=arcs["output"],
        cost=arcs["cost"],
    )


def _arrays(fst: kaldifst.StdVectorFst, scratch: Path) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the start, states and arcs by way of OpenFst's ``const`` format, which is two arrays.

    Iterating over millions of arcs in Python would take longer than compiling them.
    """
    state = np.dtype([("final", "f4"), ("first", "u4"), ("arcs", "u4"), ("epsilons", "u4", 2)])
    arc = np.dtype([("input", "i4"), ("output", "i4"), ("cost", "f4"), ("target", "i4")])
    header = struct.Struct("=ii5si8siiQqqq")
    kaldifst.StdConstFst(fst).write(str(scratch))
    with scratch.open("rb") as file:
        *_, flags, _, start, n_states, n_arcs = header.unpack(file.read(header.size))
        states, arcs = np.fromfile(file, state, n_states), np.fromfile(file, arc, n_arcs)
        if flags or len(arcs) != n_arcs or file.read(1):
            raise RuntimeError("kaldifst wrote a graph in a layout that this version cannot read.")
    scratch.unlink()
    return start, states, arcs

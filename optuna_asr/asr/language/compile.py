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
from typing import NamedTuple

import kaldifst
import numpy as np

from optuna_asr.asr.hmm.phones import POSITIONS, SILENCE, SILENCE_UNIT
from optuna_asr.asr.language.arpa import unigrams
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.asr.language.phone_graph import PhoneGraph

_EPSILON = 0
_SILENCE_CHOICE_COST = math.log(2)  # silence follows a word with probability one half
_ARPA2FST_SCRIPT = """import sys, kaldilm
arpa, fst, symbols = sys.argv[1:]
kaldilm.arpa2fst(arpa, fst, disambig_symbol="#backoff", read_symbol_table=symbols)
"""

# OpenFst's `const` format is a header, an array of states and an array of arcs. The header holds
# a magic number, the FST's and the arcs' type names (each after its length), the version, flags,
# properties, the start state, and the numbers of states and arcs.
_CONST_HEADER = struct.Struct("=ii5si8siiQqqq")
_CONST_STATE = np.dtype(
    [("final", "f4"), ("first_arc", "u4"), ("n_arcs", "u4"), ("n_epsilons", "u4", 2)]
)
_CONST_ARC = np.dtype([("input", "i4"), ("output", "i4"), ("cost", "f4"), ("target", "i4")])


@dataclass(frozen=True)
class Grammar:
    """The lexicon composed with the language model: L ∘ G, determinised and minimised.

    Attributes:
        fst: The transducer's file. Its inputs are units or markers, and its outputs are words.
        words: The word of each output label.
        markers: The input labels that are disambiguation symbols (Kaldi's #0, #1, ...).
    """

    fst: Path
    words: list[str]
    markers: list[int]


class _FstArrays(NamedTuple):
    """An FST as arrays of ``_CONST_STATE`` and ``_CONST_ARC``. Arcs are sorted by source."""

    start: int
    states: np.ndarray
    arcs: np.ndarray


def compile_grammar(lexicon: Lexicon, arpa: Path, folder: Path) -> Grammar:
    """Compose the lexicon with a language model.

    Args:
        lexicon: The pronunciations. A word of the model that it lacks is pronounced as noise.
        arpa: A model written by the ``arpa`` module. kaldilm may abort on any other.
        folder: Where the result's files are written.
    """
    words = ["<eps>", *unigrams(arpa)]
    symbol_table = folder / "words.txt"
    fst_path = folder / "grammar.fst"
    _write_symbol_table(words, symbol_table)
    _arpa_to_fst(arpa, symbol_table, fst_path)
    lm_fst = kaldifst.StdVectorFst.read(str(fst_path))
    lexicon_fst, markers = _lexicon_transducer(lexicon, words)

    fst = kaldifst.compose(lexicon_fst, lm_fst)
    del lm_fst  # determinising needs the memory
    kaldifst.determinize_star(fst, use_log=True)  # spreads a word's cost, which helps the beam
    kaldifst.minimize_encoded(fst)
    fst.write(str(fst_path))
    return Grammar(fst_path, words, markers)


def _write_symbol_table(words: list[str], path: Path) -> None:
    # The added symbols are in lower case, so they cannot clash with a normalised word.
    symbols = [*words, "#backoff", "<s>", "</s>"]
    lines = [f"{symbol} {label}\n" for label, symbol in enumerate(symbols)]
    path.write_text("".join(lines), encoding="utf-8")


def _arpa_to_fst(arpa: Path, symbol_table: Path, target: Path) -> None:
    """Write G. kaldilm runs in a subprocess, as it prints to the terminal and aborts on failure."""
    arguments = [str(arpa), str(target), str(symbol_table)]
    command = [sys.executable, "-I", "-c", _ARPA2FST_SCRIPT, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(f"kaldilm failed on {arpa}: {result.stderr[-500:]}")


def _lexicon_transducer(
    lexicon: Lexicon, words: list[str]
) -> tuple[kaldifst.StdVectorFst, list[int]]:
    """Return L, with optional silence around words, and its disambiguation symbols."""
    backoff_marker = POSITIONS * len(lexicon.phones)  # the first label after the units
    backoff_word = len(words)  # "#backoff" in the symbol table
    start_state = 0
    loop_state = 1  # between words
    silence_state = 2  # before an optional silence
    n_states = 3
    # OpenFst's text format: an arc is `SOURCE TARGET INPUT OUTPUT [COST]`, a final state `STATE`.
    lines = [
        f"{start_state} {loop_state} {_EPSILON} {_EPSILON} {_SILENCE_CHOICE_COST}",
        f"{start_state} {silence_state} {_EPSILON} {_EPSILON} {_SILENCE_CHOICE_COST}",
        f"{silence_state} {loop_state} {SILENCE_UNIT} {_EPSILON}",
        f"{loop_state} {loop_state} {backoff_marker} {backoff_word}",
        f"{loop_state}",
    ]
    entries, markers = _disambiguated_pronunciations(lexicon, words, backoff_marker)
    for word_label, inputs in entries:
        state = loop_state
        output = word_label  # only a word's first arc outputs it
        for unit in inputs[:-1]:
            next_state = n_states
            n_states += 1
            lines.append(f"{state} {next_state} {unit} {output}")
            state = next_state
            output = _EPSILON
        for end_state in (loop_state, silence_state):
            lines.append(f"{state} {end_state} {inputs[-1]} {output} {_SILENCE_CHOICE_COST}")
    fst = kaldifst.compile("\n".join(lines))
    kaldifst.arcsort(fst, sort_type="olabel")
    return fst, markers


def _disambiguated_pronunciations(
    lexicon: Lexicon, words: list[str], backoff_marker: int
) -> tuple[list[tuple[int, tuple[int, ...]]], list[int]]:
    """Return the word label and input labels of each pronunciation, and all the markers.

    L ∘ G can be determinised only if no two words have the same inputs. So the k-th of a set of
    homophones ends with the marker ``backoff_marker + k``. Prefixes of other words need no marker,
    since units show where a word ends.
    """
    pronunciations = [
        (word_label, tuple(units))
        for word_label, word in enumerate(words[1:], start=1)  # label 0 is epsilon
        for units in lexicon.lookup(word)
    ]
    n_homophones = Counter(units for _, units in pronunciations)
    n_homophones[(SILENCE_UNIT,)] += 1  # a word pronounced as silence clashes with optional silence

    entries = []
    n_seen: Counter[tuple[int, ...]] = Counter()
    for word_label, units in pronunciations:
        n_seen[units] += 1
        inputs = units
        if n_homophones[units] > 1:
            inputs += (backoff_marker + n_seen[units],)
        entries.append((word_label, inputs))
    last_marker = backoff_marker + max(n_seen.values())
    return entries, list(range(backoff_marker, last_marker + 1))


def expand_context(grammar: Grammar, right_context: bool, folder: Path) -> PhoneGraph:
    """Compose C with the grammar, so that each arc is labelled with a phone in context.

    Args:
        grammar: L ∘ G.
        right_context: True for triphones, False for left biphones.
        folder: Where a temporary file may be written.
    """
    fst = kaldifst.StdVectorFst.read(str(grammar.fst))
    context_width = 3 if right_context else 2
    central_position = 1
    fst, windows = kaldifst.compose_context(grammar.markers, context_width, central_position, fst)
    contexts, label_of_window = _label_contexts(windows)
    start, states, arcs = _to_arrays(fst, scratch=folder / "context.fst")
    return PhoneGraph.from_arcs(
        start=start,
        final=states["final"],
        contexts=contexts,
        source=np.repeat(np.arange(len(states), dtype=np.int32), states["n_arcs"]),
        target=arcs["target"],
        label=label_of_window[arcs["input"]],
        word=arcs["output"],
        cost=arcs["cost"],
    )


def _label_contexts(windows: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct contexts, as ``PhoneGraph.contexts``, and the label of each window.

    A window is the left unit, the central unit and perhaps the right unit. Windows that differ
    only in their neighbours' word positions get the same label.
    """
    # A shorter window is an epsilon or a marker. Markers have done their work and become epsilons.
    is_phone = np.array([len(window) > 1 for window in windows])
    padded = np.array([[*window, _EPSILON][:3] for window in windows if len(window) > 1])
    # Neighbours become phones. A missing one, as at the edge of the utterance, counts as silence.
    neighbours = [0, 2]
    padded[:, neighbours] = np.maximum(padded[:, neighbours] // POSITIONS, SILENCE)
    contexts, context_of_window = np.unique(padded, axis=0, return_inverse=True)

    labels = np.zeros(len(windows), np.int32)
    labels[is_phone] = context_of_window.ravel() + 1  # label 0 is epsilon
    epsilon_context = [0, 0, 0]
    return np.vstack([epsilon_context, contexts]), labels


def _to_arrays(fst: kaldifst.StdVectorFst, scratch: Path) -> _FstArrays:
    """Convert an FST to arrays, by writing it to ``scratch`` in OpenFst's ``const`` format.

    Iterating over millions of arcs in Python would take longer than compiling them.
    """
    kaldifst.StdConstFst(fst).write(str(scratch))
    with scratch.open("rb") as file:
        header = _CONST_HEADER.unpack(file.read(_CONST_HEADER.size))
        flags, _properties, start, n_states, n_arcs = header[-5:]
        states = np.fromfile(file, _CONST_STATE, n_states)
        arcs = np.fromfile(file, _CONST_ARC, n_arcs)
        trailing_bytes = file.read(1)
        if flags or len(arcs) != n_arcs or trailing_bytes:
            raise RuntimeError("kaldifst wrote a graph in a layout that this version cannot read.")
    scratch.unlink()
    return _FstArrays(start, states, arcs)

"""Output in the forms that each toolkit's source gives, with numbers of our own."""

import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.wrapped.recipe import _parameter
from optuna_asr.wrapped.results import PRESETS, CommandError, Lines, Scanner
from optuna_asr.wrapped.stages import filled

KALDI = "%WER {} [ {} / {}, 5 ins, 10 del, 35 sub ] exp/tri/decode/wer_12_0.0\n"
SCLITE = """| SPKR   | # Snt # Wrd | Corr    Sub    Del    Ins    Err  S.Err |
| fcaw   |    5     40 | 90.0    5.0    5.0    0.0   10.0   40.0 |
| Sum/Avg|  130    773 | 93.1    5.6    1.3    0.4    7.2   30.8 |
"""
COUNTED = "|  Sum   |  130    773 |  720     43     10      3     56     40 |\n"
BRAIN = "epoch: {}, lr: 1.00e-03 - train loss: 2.1 - valid loss: 1.9, valid CER: 3.2{}\n"
SPEECHBRAIN = (
    BRAIN.format(1, ", valid WER: 1.00e+02")
    + BRAIN.format(2, "")
    + BRAIN.format(3, ", valid WER: 12.34")
    + BRAIN.format(4, ", valid WER: 12.90")
    + "Epoch loaded: 3 - test loss: 1.0, test WER: 9.99\n"
)


def scan(metric, printed="", chunk=1 << 16, **files):
    reports, lines, data = [], Lines(), printed.encode()
    scanner = Scanner({"wer": metric} if metric else {}, lambda *a, **k: reports.append((*a, k)))
    for start in range(0, len(data) + chunk, chunk):
        scanner.printed(lines(data[start : start + chunk]), for_wer=True)
    for name, text in files.items():
        scanner.written(text, name)
    return scanner.wer(), reports


@pytest.mark.parametrize(
    ("metric", "printed", "files", "wer"),
    [
        ("kaldi", "".join(KALDI.format(n / 10, n, 1000) for n in (52, 50, 51)), {}, 5.0),
        ("kaldi", "", {"a": KALDI.format(5.3, 53, 1000), "b": KALDI.format(5.1, 51, 1000)}, 5.1),
        ("icefall", "INFO [utils.py:1] [dev-greedy] %WER 5.00% [50 / 1000, 5 ins ]", {}, 5.0),
        ("icefall", "", {"a": "settings\tWER\nbeam_4\t4.25\ngreedy\t4.5\n"}, 4.25),
        ("sclite", SCLITE, {}, 7.2),
        (
            "espnet",
            "| Sum/Avg| 1 9 | 1.0 1.0 1.0 1.0 1.0 1.0 |",
            {"a": SCLITE + COUNTED},
            5600 / 773,
        ),
        ("speechbrain", SPEECHBRAIN, {}, 12.34),
        ("speechbrain", "", {"a": KALDI.format(5, 50, 1000) + "u1, %WER 0.00 [ 0 / 9, 0 ]"}, 5.0),
        ("%WER ([0-9.]+)", "%WER 9.5\r%WER 7.25.\r\ninfo: done, nan-free", {}, 7.25),
        ("WER: ([0-9.]+)", "WER: 1.00e+02", {}, 100.0),
        (r"^WER (\S+)$", "\x1b[32mWER 8%\x1b[0m\n", {}, 8.0),
        ("WER (.*)", "WER 8\noptuna-asr: wer=1\n", {}, 8.0),
        (None, "+ echo optuna-asr: wer=$wer\noptuna-asr: wer=3.5% rtf=0.1\n", {}, 3.5),
        (None, 'INFO optuna-asr: {"wer": 3.5}', {}, 3.5),
    ],
)
@pytest.mark.parametrize("chunk", [3, 1 << 16])
def test_the_wer_is_found(metric, printed, files, wer, chunk):
    assert scan(metric, printed, chunk, **files)[0] == pytest.approx(wer)


@pytest.mark.parametrize(
    ("metric", "printed", "message"),
    [
        ("kaldi", "%WER 0.00 [ 0 / 9, 0 ins, 0 del, 0 sub ] [PARTIAL]", "partial"),
        ("%WER ([0-9.]+)", "%WER 1.0\nScored 5 sentences, 2 not present in hyp.", "partial"),
        ("kaldi", KALDI.format(5, 50, 1000) + KALDI.format(4, 32, 800), "several sets"),
        ("kaldi", KALDI.format("-nan", 0, 0), "is nan"),
        ("WER ([0-9.]+)", "WER 20.0\nWER nan\n", "is nan"),
        ("WER ([0-9.]+)", "WER 20.0\nWER Infinity\n", "is nan"),
        ("WER (.*)", "WER 12,5", "is nan"),
        ("speechbrain", SPEECHBRAIN + BRAIN.format(5, ", valid WER: nan"), "is nan"),
        ("WER ([0-9.]+)", "nothing", "Nothing matched"),
        (None, "optuna-asr: step=3 wer=4", "gave no WER"),
        (None, "optuna-asr: wer=inf", "is inf"),
    ],
)
def test_what_is_no_result_never_counts(metric, printed, message):
    with pytest.raises(CommandError, match=message):
        scan(metric, printed)


def test_progress_reaches_the_curve():
    text = "optuna-asr: step=2 steps=9 wer=7 loss=1\noptuna-asr: dev_wer=6\noptuna-asr: wer=5"
    assert scan(None, text) == (5, [(2, 9, {"dev_wer": 7, "loss": 1}), (3, None, {"dev_wer": 6})])
    assert [step for step, *_ in scan("speechbrain", SPEECHBRAIN)[1]] == [1, 3, 4]


PIECES = [
    "%WER ",
    "optuna-asr: ",
    "wer=",
    "step=",
    "[ 1 / ",
    "0",
    "9",
    ".",
    "e",
    "nan",
    "\n",
    " ",
    "{",
    "}",
]


@given(st.sampled_from([None, "WER (.*)", "(e)?", *PRESETS]), st.lists(st.sampled_from(PIECES)))
def test_any_output_gives_a_finite_wer_or_a_reason(metric, pieces):
    with contextlib.suppress(CommandError):
        assert math.isfinite(scan(metric, "".join(pieces), a="".join(pieces))[0])


def test_a_line_without_end_is_not_kept():
    lines = Lines()
    assert sum(len(lines(b"x" * 50_000)) for _ in range(100)) > 4_900_000


def test_placeholders_are_filled_once_and_other_braces_stay():
    text = '{a} {{a}} ${a} {"k": 1} {print $1} {b}'
    assert filled(text, {"a": "{b}", "b": 2}) == '{b} {a} ${a} {"k": 1} {print $1} 2'


@pytest.mark.parametrize(
    ("option", "text", "start"),
    [
        ("--space", "1e-4:1e-2:log", 0.001),
        ("--space", "2:8", 5),
        ("--space", "0:1:step=0.25", 0.5),
        ("--space", "1,2", 1),
        ("--space", "0.1,0.10", "0.1"),
        ("--space", "cuda:0,cpu", "cuda:0"),
        ("--set", "007", "007"),
        ("--set", "1:2", "1:2"),
    ],
)
def test_a_parameters_type_follows_how_it_is_written(option, text, start):
    found = _parameter(option, text)
    assert (found.start, found.kind) == (start, type(start))

"""Output in the forms that each toolkit's source gives, with numbers of our own."""

import contextlib
import json
import math
import re
import shlex
import time
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.errors import InputError
from optuna_asr.wrapped.presets import PRESETS
from optuna_asr.wrapped.results import UNSCALED_CURVE, CommandError, Lines, Scanner, pattern_for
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


def scanned(metric, printed="", chunk=1 << 16, **files):
    reports, lines, data = [], Lines(), printed.encode()
    scanner = Scanner({"wer": metric} if metric else {}, lambda *a, **k: reports.append((*a, k)))
    for start in range(0, len(data) + chunk, chunk):
        scanner.printed(lines(data[start : start + chunk]), for_wer=True)
    for name, text in files.items():
        for line in text.splitlines(keepends=True):
            scanner.written(line, name)
    return scanner, reports


def scan(metric, printed="", chunk=1 << 16, **files):
    scanner, reports = scanned(metric, printed, chunk, **files)
    return scanner.wer(), reports


def kaldi(errors, path="", words=1000):
    return f"%WER {100 * errors / words:.2f} [ {errors} / {words}, 0 ins, 0 del, {errors} sub ] {path}\n"


def kaldi_sclite(wer, folder, words=4000):
    return (
        f"%WER {wer} | 300 {words} | 81.0 14.0 5.0 2.5 {wer} 70.0 | -0.2 | {folder}/ctm.filt.sys\n"
    )


@pytest.mark.parametrize(
    ("metric", "printed", "files", "wer"),
    [
        ("kaldi", "".join(kaldi(n, f"decode/wer_{n}_0.0") for n in (52, 50, 51)), {}, 5.0),
        (
            "kaldi",
            "",
            {"d/best_wer": kaldi(51, "d/wer_9"), "d/wer_10": kaldi(53), "d/wer_9": kaldi(51)},
            5.1,
        ),
        (
            "kaldi",
            kaldi_sclite(21.5, "d/score_9") + kaldi_sclite(21.7, "d/score_10", 4002),
            {},
            21.5,
        ),
        (
            "kaldi",
            "",
            {"d/score_8/a.sys": SCLITE, "d/score_9/a.sys": SCLITE.replace("7.2", "7.4")},
            7.2,
        ),
        (
            "icefall",
            "[dev-lm_scale_0.1] %WER 5.00% [50 / 1000]\n[dev-lm_scale_0.2] %WER 6.00% [60 / 1000]",
            {},
            5.0,
        ),
        ("sclite", "", {"a.sys": SCLITE, "a.raw": COUNTED}, 5600 / 773),
        (None, "", {"result": "optuna-asr: wer=4.5\n"}, 4.5),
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
        ("%WER ([0-9.]+)", "dev %WER 9.5\rdev %WER 7.25.\r\ninfo: done, nan-free", {}, 7.25),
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
        ("kaldi", KALDI.format(5, 50, 1000) + KALDI.format(4, 32, 800), "several scores"),
        ("kaldi", KALDI.format("-nan", 0, 0), "is nan"),
        ("WER ([0-9.]+)", "dev WER 20.0\ndev WER nan\n", "is nan"),
        ("WER ([0-9.]+)", "dev WER 20.0\ndev WER Infinity\n", "is nan"),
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


WER = "WER ([0-9.]+)"


@pytest.mark.parametrize(
    "printed",
    [
        "epoch 1 WER 20\nepoch 2 WER 12 (new best)\nepoch 3 WER 15\n",
        "WER 20 at step=100\nWER 15 at step=200\n",
        "Epoch 1/2\nstep 9 loss 2\nWER 20\nEpoch 2/2\nstep 9 loss 1\nWER 15\n",
        "Mon Jan 4 23:59:01 dev WER 20\nTue Jan 5 00:10:07 dev WER 15, saved\n",
        "1epoch results: WER 20 in 1.5s\n2epoch results: WER 15 in 12s\n",
        "lmwt=9 WER 20\nlmwt=10 WER 15\n",
        "epoch 1 WER 20\nepoch 1 WER 20\nepoch 2 WER 15\nepoch 2 WER 15\n",
        "epoch 1 WER 15\nepoch 2 WER 20\nbest WER 15\n",
        "epoch 1 WER 20\nsaved /home/test/run/model.pt\nepoch 2 WER 15\n",
        " 0%| [00:00<?, ?it/s, val WER 20]\r 9%| [00:05<00:50, 2.0s/it, loss=1, val WER 15]\n",
    ],
)
@pytest.mark.parametrize("chunk", [3, 1 << 16])
def test_a_regular_expression_takes_the_last_of_a_series(printed, chunk):
    assert scan(WER, printed, chunk)[0] == 15


def test_the_last_file_is_that_of_the_last_epoch():
    assert scan(WER, **{"epoch10/wer": "WER 15", "epoch9/wer": "WER 20"})[0] == 15


@pytest.mark.parametrize(
    ("metric", "printed"),
    [
        (WER, "WER 20\nWER 5\n"),
        (WER, "12:00:01 WER 20\n12:00:09 WER 5\n"),
        (WER, "set 1 WER 20\nset 2 WER 5\n"),
        (WER, "epoch 1 WER 30\nepoch 2 WER 20\nWER 5\n"),
        (WER, "epoch 1 WER 30\nepoch 2 WER 20\nepoch 1 WER 5\n"),
        (WER, "epoch 1 WER 30\nepoch 2 WER 20\nTesting\nepoch 3 WER 5\n"),
        (WER, "Epoch 1\nWER 30\nEpoch 2\nWER 20\nLoading epoch 1\nWER 5\n"),
        (WER, "Epoch 1\nWER 30\nEpoch 2\nWER 20\nstep 7\nWER 5\n"),
        (WER, "dev WER 5\ndev WER 20\ntest WER 5\n"),
        (WER, "/home/dev/run.py: WER 20\n/home/dev/run.py: WER 5\n"),
        ("kaldi", kaldi(200) + kaldi(50)),
        ("kaldi", kaldi(200, "decode/wer_9") + kaldi(25, "decode/wer_10", words=500)),
        ("kaldi", "dev:\n" + kaldi(200, "wer_9") + "test:\n" + kaldi(50, "wer_10")),
        ("sclite", SCLITE + SCLITE.replace("7.2", "5.0")),
        ("huggingface", "{'eval_wer': 0.2, 'epoch': 3.0}\n{'eval_wer': 0.05, 'epoch': 3.0}\n"),
        ("lightning", "│ val_wer │ 0.2 │\n│ val_wer │ 0.05 │\n"),
        (None, "optuna-asr: wer=20\noptuna-asr: wer=5\n"),
        (None, "dev optuna-asr: wer=20\ntest optuna-asr: wer=5\n"),
    ],
)
@pytest.mark.parametrize("in_file", [False, True])
def test_scores_that_could_be_dev_and_test_are_refused(metric, printed, in_file):
    scanner, _ = scanned(metric, result=printed) if in_file else scanned(metric, printed)
    with pytest.raises(CommandError, match="several scores"):
        scanner.wer()


@pytest.mark.parametrize(
    ("metric", "printed"),
    [
        ("kaldi", kaldi(200, "exp/decode_dev/wer_10") + kaldi(50, "exp/decode_test/wer_12")),
        ("kaldi", kaldi(200, "decode_eval92/wer_10") + kaldi(50, "decode_eval93/wer_12")),
        ("kaldi", kaldi_sclite(20, "decode_dev/score_9") + kaldi_sclite(5, "decode_eval/score_8")),
        (WER, kaldi(200, "exp/decode_dev/wer_10") + kaldi(50, "exp/decode_test/wer_12")),
        (WER, "test WER 5\ndev WER 20\n"),
        (WER, "epoch 1 dev WER 30\nepoch 1 test WER 9\nepoch 2 dev WER 20\nepoch 2 test WER 5\n"),
        (WER, "dev WER 20, test WER 5\n"),
        (WER, "WER 20 on dev\nWER 5 on test\n"),
        (WER, kaldi(200, "tri/decode_dev/wer_9") + kaldi(50, "tri/decode_dev.si/wer_9")),
        ("kaldi", kaldi(200, "tri/decode_dev/wer_9") + kaldi(50, "tri/decode_dev.si/wer_9")),
        ("val_wer=([0-9.]+)", "[2it/s, loss=1, val_wer=20]\nloading net-val_wer=5-last\n"),
        ("wer.: ([0-9.]+)", "{'eval_wer': 20, 'epoch': 2}\n{'test_wer': 5, 'epoch': 3}\n"),
        ("huggingface", "{'eval_clean_wer': 20, 'epoch': 1}\n{'eval_other_wer': 5, 'epoch': 1}\n"),
    ],
)
def test_the_message_quotes_the_lines_and_its_advice_works(metric, printed):
    with pytest.raises(CommandError) as error:
        scan(metric, printed)
    message = str(error.value)
    assert all(line.strip() in message for line in printed.splitlines()[-2:])
    advised = shlex.split(re.search("--metric (.*) reads the first", message)[1])[0]
    assert scan(advised, printed)[0] == 20


@pytest.mark.parametrize("metric", ["kaldi", WER])
def test_files_of_two_sets_are_refused(metric):
    files = {"decode_dev/wer_9": kaldi(200), "decode_test/wer_10": kaldi(50)}
    with pytest.raises(CommandError, match=r"(?s)decode_dev/wer_9: %WER 20.00.*--metric-file"):
        scan(metric, **files)
    assert scan("kaldi:decode_dev", **files)[0] == 20


def test_a_misspelt_preset_is_named():
    with pytest.raises(InputError, match="Did you mean 'kaldi'"):
        pattern_for("wer", "kaldy:decode_dev")
    assert isinstance(pattern_for("wer", "nemo: ([0-9.]+)"), re.Pattern)


@given(
    errors=st.lists(st.integers(1, 999), min_size=2, max_size=8, unique=True),
    form=st.sampled_from(["epoch {} {set}", "{set} step={}", "exp/decode_{set}/wer_{}"]),
    metric=st.sampled_from(["kaldi", WER]),
    chunk=st.integers(1, 200),
)
def test_a_dev_series_counts_until_a_test_score_joins_it(errors, form, metric, chunk):
    *dev, test = errors
    printed = "".join(kaldi(n, form.format(i, set="dev")) for i, n in enumerate(dev))
    expected = min(dev) if metric == "kaldi" else dev[-1]
    assert scan(metric, printed, chunk)[0] == pytest.approx(expected / 10)
    with pytest.raises(CommandError, match="several scores"):
        scan(metric, printed + kaldi(test, form.format(len(dev), set="test")), chunk)


@pytest.mark.parametrize(
    ("metric", "printed", "wer", "unit"),
    [
        (WER, kaldi(8), 0.8, "percent"),
        (WER, "WER 0.8%", 0.8, "percent"),
        (r"WER (\S+)", "WER 0.8%", 0.8, "percent"),
        (WER, "WER 0.8 [ 8 / 1000 ]", 0.8, "percent"),
        (r": ([0-9.]+)", "WER (%): 0.8", 0.8, "percent"),
        (None, "optuna-asr: wer=0.5", 0.5, "percent"),
        (WER, "WER 0.008 (8/1000)", 0.8, "fraction"),
        (WER, "WER 1.02 (1020/1000)", 102, "fraction"),
        ("=([0-9.]+)", "wer_fraction=1.0", 100, "fraction"),
        ("nemo", "Epoch 0, global step 9: val_wer reached 1.02000 (best 1.02000)", 102, "fraction"),
        (WER, "WER 0.2314", 0.2314, "unknown"),
        (WER, "done 50% WER 0.2314 %SER 9", 0.2314, "unknown"),
        (WER, "WER 23.14", 23.14, "unknown"),
        ("huggingface", "{'eval_wer': 1.02}", 1.02, "unknown"),
    ],
)
def test_the_unit_comes_from_the_text_and_not_from_the_size(metric, printed, wer, unit):
    scanner, _ = scanned(metric, printed)
    assert (scanner.wer(), scanner.unit) == (pytest.approx(wer), unit)


EPOCH_WERS = [1.02, 0.41237, 0.23142, 0.25]


def curve(reports):
    return {
        step: metrics.get("dev_wer", metrics.get(UNSCALED_CURVE)) for step, _, metrics in reports
    }


@pytest.mark.parametrize("spell", [float, str], ids=["transformers 4", "transformers 5"])
def test_huggingface_gives_its_best_evaluation_and_no_test_score(spell):
    printed = ""
    for epoch, wer in enumerate(EPOCH_WERS, start=1):
        logs = {"eval_loss": spell(2.5), "eval_wer": spell(wer), "epoch": spell(epoch)}
        printed += f"\r 50%|##  | 2/4 [00:01<00:01, 2.0it/s]\x1b[A{logs}\n"
    printed += "***** eval metrics *****\n  eval_wer     =     0.2314\n"
    printed += "{'test_wer': 0.1, 'eval_test_wer': 0.1, 'epoch': 4.0}\n  predict_wer  =  0.1\n"
    wer, reports = scan("huggingface", printed)
    assert wer == 0.23142
    assert curve(reports) == dict(enumerate(EPOCH_WERS, start=1))


def test_huggingface_files_agree_with_each_other():
    history = [{"epoch": n + 1.0, "eval_wer": x, "step": n} for n, x in enumerate(EPOCH_WERS)]
    final = {"epoch": 4.0, "eval_wer": 0.23142}
    files = {
        "out/checkpoint-2/trainer_state.json": {"log_history": history[:2]},
        "out/eval_results.json": final,
        "out/trainer_state.json": {"log_history": [*history, final, {"test_wer": 0.1}]},
    }
    texts = {name: json.dumps(content, indent=2) for name, content in files.items()}
    assert scan("huggingface", **texts)[0] == 0.23142


def lightning_bars(wers):
    printed, shown = "", ""
    for epoch, wer in enumerate(wers):
        bar = f"\rEpoch {epoch}: 100%|###| 2/2 [00:01<00:00, 2.0it/s, training_batch_wer=0.010, wer=0.020"
        printed += f"{bar}{shown}]"
        shown = f", val_wer={wer:.3f}"
        printed += f"{bar}{shown}]"
    return printed + "\n"


@pytest.mark.parametrize(("preset", "scale"), [("lightning", 1), ("nemo", 100)])
def test_lightning_gives_its_best_validation_with_most_digits(preset, scale):
    printed = lightning_bars(EPOCH_WERS)
    wer, reports = scan(preset, printed)
    assert wer == pytest.approx(0.231 * scale)
    assert curve(reports) == pytest.approx(
        {0: 1.02 * scale, 1: 0.412 * scale, 2: 0.231 * scale, 3: 0.25 * scale}
    )
    printed += "Restoring states from old/net--val_wer=0.0100-epoch=7.ckpt\n"
    printed += "│   val_wer   │   0.23142   │\n│   test_wer   │   0.1   │\n"
    assert scan(preset, printed)[0] == pytest.approx(0.23142 * scale)


def test_a_lightning_run_that_learns_nothing_still_has_a_curve():
    assert curve(scan("lightning", lightning_bars([1.0] * 4))[1]) == {0: 1.0, 1: 1.0, 2: 1.0}


def test_nemo_checkpoint_messages_reach_the_curve_in_percent():
    message = "Epoch {}, global step 60: 'val_wer' reached {} (best 0.20000), saving model to 'a--val_wer={}-epoch=1.ckpt' as top 3\n"
    wer, reports = scan(
        "nemo", message.format(4, "0.20000", 0.2) + message.format(9, "0.30000", 0.3)
    )
    assert (wer, curve(reports)) == (20, {4: 20, 9: 30})


def test_lightning_metrics_file_gives_only_its_validation_column():
    text = (
        "epoch,step,test_wer,val_wer,wer\n0,1,,,0.01\n0,1,,0.4,\n1,3,,0.3,\n2,5,,0.35,\n3,6,0.1,,\n"
    )
    assert scan("lightning", **{"version_0/metrics.csv": text})[0] == 0.3


OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."


@pytest.mark.parametrize(
    "line",
    [
        OOM,
        "RuntimeError: HIP out of memory.",
        "RuntimeError: MPS backend out of memory (MPS allocated: 9 GB)",
        "RuntimeError: CUDA error: out of memory",
        "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes.",
        "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "RuntimeError: cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
        "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes.",
        "OOM when allocating tensor with shape[9,9] and type float",
        "ERROR (nnet3-train:AllocateNewRegion():cu-allocator.cc:9) Failed to allocate a memory region of 9 bytes.",
        "  what():  std::bad_alloc",
        "MemoryError",
        "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 9 GiB for an array",
    ],
)
def test_a_lack_of_memory_is_seen(line):
    launcher = 'Traceback (most recent call last):\n  File "run.py"\ntorch.ChildFailedError:\n'
    scanner, _ = scanned(None, f"epoch 1 loss 2\n{line}\nstep 7 loss 2\n{launcher}")
    assert scanner.out_of_memory == line.strip()


@pytest.mark.parametrize(
    "printed",
    [
        "peak memory 9 GB in the room\nValueError: bad\n",
        "    except MemoryError:\nValueError: bad\n",
        "RESOURCE_EXHAUSTED: quota exceeded\n",
        "CUDA out of memory, skipping this batch\n",
        f"{OOM}\nepoch 2 loss 1\nKeyError: 'text'\n",
        f"{OOM}\n" + "step 5 loss 1\n" * 10 + "Segmentation fault\n",
        f"{OOM}\n" + "working\n" * 200,
    ],
)
def test_other_failures_are_no_lack_of_memory(printed):
    assert scanned(None, printed)[0].out_of_memory is None


@pytest.mark.parametrize("metric", [None, WER, *PRESETS])
def test_long_runs_of_one_character_take_no_quadratic_time(metric):
    starts = ["%WER ", "epoch: 1 ", "Sum/Avg | 1 1 |", "eval_", "val_wer", "/", "memory "]
    text = "".join(start + filler * 30_000 + "\n" for start in starts for filler in "1 /")
    began = time.process_time()
    scanned(metric, text, result=text)
    assert time.process_time() - began < 5


@pytest.mark.parametrize("line", ["step {0} WER {0}\n", "utt{0} WER {0}\n"])
def test_memory_stays_bounded(line, monkeypatch):
    monkeypatch.setattr("optuna_asr.wrapped.scores._MAX_POSITIONS", 100)
    scanner = Scanner({"wer": WER}, print)
    tracemalloc.start()
    for number in range(4000):
        scanner.printed(line.format(number), for_wer=True)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 250_000


def test_kaldis_grid_of_weights_and_penalties_is_one_series():
    grid = [(weight, penalty) for weight in (10, 7, 9) for penalty in ("0.0", "0.5", "1.0")]
    files = {f"/a/dev-1f/out/wer_{w}_{p}": kaldi(60 + w - int(2 * float(p))) for w, p in grid}
    files["/a/dev-1f/out/scoring_kaldi/best_wer"] = kaldi(65, "/a/dev-1f/out/wer_7_1.0")
    assert scan("kaldi", **files)[0] == 6.5


def test_headings_are_seen_through_a_flood_of_other_lines():
    flood = "loss 0.1\n" * 3000
    epochs = f"Epoch 1\n{flood}WER 20%\nEpoch 2\n{flood}WER 15%\n"
    assert scan("WER ([0-9.]+)", epochs)[0] == 15
    with pytest.raises(CommandError, match="several scores"):
        scan("WER ([0-9.]+)", f"{epochs}Epoch 3\nScoring the test set\n{flood}WER 5%\n")

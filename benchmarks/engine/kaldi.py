"""Kaldi's stock scripts, with one job, on any corpus that optuna-asr can open."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import soundfile
from systems import Result, Sizes, measured

from optuna_asr.asr.data.audio import RATE
from optuna_asr.recipes.stages.corpus import Corpus

TRAIN = "data/train data/lang"
ONE_JOB = "--nj 1"


class Kaldi:
    """``bin_folder`` holds Kaldi's and OpenFst's programs, and ``egs`` is that of a checkout."""

    def __init__(self, bin_folder: Path, egs: Path, work: Path, sizes: Sizes) -> None:
        self._work, self._sizes = work, sizes
        programs = f"{work}/utils:{bin_folder.resolve()}"
        path = f"{programs}:{os.environ['PATH']}"
        self._env = os.environ | {"PATH": path, "LC_ALL": "C", "USER": "kaldi"}
        self._spent = Result()
        if not work.exists():
            (work / "conf").mkdir(parents=True)
            (work / "conf/mfcc.conf").write_text("--use-energy=false\n")
            (work / "path.sh").write_text(f"export PATH={programs}:$PATH LC_ALL=C\n")
            for name in ("steps", "utils"):
                (work / name).symlink_to(egs.resolve() / "wsj/s5" / name)

    def build(self, name: str, corpus: Corpus, test: bool) -> Result:
        """Build a system, once those before it are built. Finished ones are not built again."""
        record = self._work / f"{name}.json"
        if not record.exists():
            shutil.rmtree(self._work / "exp" / name, ignore_errors=True)
            self._spent = Result()
            if name == "shared":
                self._shared(corpus)
            else:
                self._evaluate(name, getattr(self, f"_{name}")(), test)
            record.write_text(json.dumps(vars(self._spent)))
        return Result(**json.loads(record.read_text()))

    def _run(self, phase: str | None, command: str) -> None:
        """Run a command, and charge it to ``phase`` if there is one."""
        with (self._work / "log").open("a") as log:
            options = {"cwd": self._work, "env": self._env, "stdout": log, "stderr": log}
            cpu, peak = measured(shlex.split(command), **options)
        if phase:
            self._spent.add(phase, cpu, peak)

    def _write(self, name: str, lines: list[str] | set[str]) -> None:
        (self._work / name).parent.mkdir(parents=True, exist_ok=True)
        (self._work / name).write_text("".join(f"{line}\n" for line in sorted(lines)))

    def _shared(self, corpus: Corpus) -> None:
        (self._work / "wav").mkdir(exist_ok=True)
        for split in ("train", "dev", "test"):
            tables: dict[str, list[str]] = {"wav.scp": [], "text": [], "utt2spk": []}
            for n, cut in enumerate(getattr(corpus, split).cuts()):
                said = cut.supervisions[0]
                key = f"{said.speaker}-{split}{n:07}"  # utterances must sort as their speakers do
                audio = cut.resample(RATE).load_audio()[0]
                soundfile.write(self._work / f"wav/{key}.wav", audio, RATE, "PCM_16")
                values = f"wav/{key}.wav", said.text, said.speaker
                for lines, value in zip(tables.values(), values, strict=True):
                    lines.append(f"{key} {value}")
            for table, lines in tables.items():
                self._write(f"data/{split}/{table}", lines)
            self._run(None, f"utils/fix_data_dir.sh data/{split}")
            self._run("features", f"steps/make_mfcc.sh {ONE_JOB} data/{split}")
            self._run("features", f"steps/compute_cmvn_stats.sh data/{split}")

        entries = corpus.lexicon.path.read_text().splitlines()
        phones = {phone for entry in entries for phone in entry.split()[1:]}
        self._write("data/dict/lexicon.txt", [*entries, "<UNK> SPN"])
        self._write("data/dict/nonsilence_phones.txt", phones - {"SIL", "SPN"})
        self._write("data/dict/silence_phones.txt", ["SIL", "SPN"])
        self._write("data/dict/optional_silence.txt", ["SIL"])
        self._run("graph", "utils/prepare_lang.sh data/dict <UNK> data/lang_tmp data/lang")
        symbols = "--disambig-symbol=#0 --read-symbol-table=data/lang/words.txt"
        self._run("graph", f"arpa2fst {symbols} {corpus.lm.path} data/lang/G.fst")
        short = "data/train"
        if corpus.train.hours > 1:
            short = "data/short"
            self._run(None, f"utils/subset_data_dir.sh --shortest data/train 500 {short}")
        self._run("train", f"steps/train_mono.sh {ONE_JOB} {short} data/lang exp/mono")
        self._run("align", f"steps/align_si.sh {ONE_JOB} {TRAIN} exp/mono exp/mono_ali")

    def _gmm(self, name: str, script: str, size: tuple[int, int], source: str) -> None:
        if source != "mono":
            self._run("align", f"steps/align_si.sh {ONE_JOB} {TRAIN} exp/{source} exp/{source}_ali")
        states, gaussians = size
        self._run(
            "train", f"steps/{script} {states} {gaussians} {TRAIN} exp/{source}_ali exp/{name}"
        )
        shutil.rmtree(self._work / "data/lang/tmp", ignore_errors=True)
        self._run("graph", f"utils/mkgraph.sh data/lang exp/{name} exp/{name}/graph")

    # Each system returns its decoding command.

    def _tri(self) -> str:
        self._gmm("tri", "train_deltas.sh", self._sizes.triphones, "mono")
        return "steps/decode.sh {options} exp/tri/graph"

    def _lda(self) -> str:
        script = "train_lda_mllt.sh --splice-opts '--left-context=3 --right-context=3'"
        self._gmm("lda", script, self._sizes.adapted, "tri")
        return "steps/decode.sh {options} exp/lda/graph"

    def _sat(self) -> str:
        self._gmm("sat", "train_sat.sh", self._sizes.adapted, "lda")
        return "steps/decode_fmllr.sh {options} exp/sat/graph"

    def _on_sat(self, name: str, lattices: bool) -> str:
        """Align with the SAT system, and return the option that names its transforms."""
        self._run("align", f"steps/align_fmllr.sh {ONE_JOB} {TRAIN} exp/sat exp/{name}/ali")
        if lattices:
            script = f"steps/make_denlats.sh {ONE_JOB} --transform-dir exp/{name}/ali"
            self._run("lattices", f"{script} {TRAIN} exp/sat exp/{name}/lattices")
        return "{options} --transform-dir exp/sat/{split} exp/sat/graph"

    def _bmmi(self) -> str:
        adapted = self._on_sat("bmmi", lattices=True)
        folders = "exp/bmmi/ali exp/bmmi/lattices exp/bmmi"
        self._run("train", f"steps/train_mmi.sh --boost 0.1 --tau 400 {TRAIN} {folders}")
        return f"steps/decode.sh --iter 4 {adapted}"

    def _fmmi(self) -> str:
        adapted, size = self._on_sat("fmmi", lattices=True), self._sizes.ubm
        # conda-forge's build lacks init-ubm, so the background model starts from the frames.
        script = f"steps/nnet/make_fmllr_feats.sh {ONE_JOB} --transform-dir exp/fmmi/ali"
        self._run("train", f"{script} exp/fmmi/x data/train exp/sat exp/fmmi/log exp/fmmi/x/ark")
        (self._work / "exp/fmmi/ubm").mkdir()
        self._run(
            "train",
            f"gmm-global-init-from-feats --num-threads=1 --num-iters=10 --num-frames=50000 "
            f"--num-gauss={size} scp:exp/fmmi/x/feats.scp exp/fmmi/ubm/0.dubm",
        )
        script = f"steps/train_diag_ubm.sh --stage -1 {ONE_JOB} --silence-weight 0.5"
        self._run("train", f"{script} {size} {TRAIN} exp/fmmi/ali exp/fmmi/ubm")
        rate = self._sizes.fmmi_rate
        self._run(
            "train",
            f"steps/train_mmi_fmmi.sh --boost 0.1 --tau 400 --learning-rate {rate} {TRAIN} "
            "exp/fmmi/ali exp/fmmi/ubm exp/fmmi/lattices exp/fmmi",
        )
        return f"steps/decode_fmmi.sh --iter 8 {adapted}"

    def _nnet(self) -> str:
        adapted = self._on_sat("nnet", lattices=False)
        self._run(
            "train",
            "steps/nnet2/train_tanh_fast.sh --num-jobs-nnet 1 --num-threads 1 --parallel-opts '' "
            "--egs-opts '--num-utts-subset 60' --add-layers-period 1 --num-hidden-layers 2 "
            "--hidden-layer-dim 256 --initial-learning-rate 0.002 --final-learning-rate 0.0004 "
            f"{TRAIN} exp/nnet/ali exp/nnet",
        )
        return f"steps/nnet2/decode.sh {adapted}"

    def _evaluate(self, name: str, decoder: str, test: bool) -> None:
        """Choose the LM weight and penalty on dev. Test is scored with them, free of charge."""
        grid = "--min-lmwt 7 --max-lmwt 20 --word-ins-penalty 0.0,0.5,1.0"
        for split in ("dev", "test")[: 1 + test]:
            folder, charged = f"exp/{name}/{split}", split == "dev"
            command = decoder.format(options=f"{ONE_JOB} --skip-scoring true", split=split)
            self._run("decode" if charged else None, f"{command} data/{split} {folder}")
            script = f"steps/scoring/score_kaldi_wer.sh --stats false {grid}"
            self._run("decode" if charged else None, f"{script} data/{split} data/lang {folder}")
            line = (self._work / folder / "scoring_kaldi/best_wer").read_text()
            found = re.search(r"\[ (\d+) / (\d+).*wer_(\d+)_(\S+)", line)
            assert found, line
            self._spent.errors[split] = int(found[1]), int(found[2])
            grid = f"--min-lmwt {found[3]} --max-lmwt {found[3]} --word-ins-penalty {found[4]}"

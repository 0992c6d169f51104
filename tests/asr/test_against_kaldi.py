"""Kaldi's own programs as the oracle. Set KALDI_BIN to the folder that holds them."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from models import features_of, random_mixtures

from optuna_asr.asr.gmm import ebw
from optuna_asr.asr.gmm.fmmi import CONTEXTS, Expansion, FeatureOffsets

pytestmark = pytest.mark.skipif(not os.environ.get("KALDI_BIN"), reason="KALDI_BIN is not set")
DIM = 3
TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> 1 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>
</TopologyEntry> </Topology>"""


@pytest.fixture
def kaldi(tmp_path):
    """Write the named files, run a program on them, and return what it prints."""

    def run(command, **files):
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        program, *args = command.split()
        path = Path(os.environ["KALDI_BIN"], program).resolve()
        done = subprocess.run([path, *args], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def text(array):
    return "[ " + "\n".join(" ".join(map(str, row)) for row in np.atleast_2d(array)) + " ]\n"


def numbers(output, tag):
    return np.array(re.search(rf"{tag}\s*\[([^]]*)\]", output)[1].split(), float)


def gmm_text(m):
    return (
        f"<DiagGMM> <WEIGHTS> {text(m.weights)} <MEANS_INVVARS> {text(m.means / m.variances)} "
        f"<INV_VARS> {text(1 / m.variances)} </DiagGMM>\n"
    )


def stats_text(stats):
    return (
        f"[ 0 0 0 ]\n<NUMPDFS> 1 <GMMACCS> <VECSIZE> {DIM} <NUMCOMPONENTS> {len(stats)} <FLAGS> 15 "
        f"<OCCUPANCY> {text(stats[:, -1])} <MEANACCS> {text(stats[:, :DIM])} "
        f"<DIAGVARACCS> {text(stats[:, DIM:-1])} </GMMACCS> <total_like> 0 <total_frames> 1 "
    )


@pytest.mark.parametrize("tau", [0, 400])
def test_extended_baum_welch(kaldi, tau):
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, [5], DIM)
    num, den = (
        mixtures.accumulate(rng.normal(0, 1.2, (n, DIM)).astype("f4"), np.zeros(n, np.int32))[0]
        for n in (900, 700)
    )
    start = kaldi(f"gmm-init-mono --binary=false topology {DIM} - tree", topology=TOPOLOGY)
    model = start.partition("<DiagGMM>")[0] + gmm_text(mixtures)
    files = {"model": model, "num": stats_text(num), "den": stats_text(den)}
    kaldi(f"gmm-est-gaussians-ebw --tau={tau} model num den next", **files)
    output = kaldi("gmm-est-weights-ebw --binary=false --weight-tau=10 next num den -")

    ours = ebw.update(mixtures, num, den, tau)
    variances = 1 / numbers(output, "<INV_VARS>")
    np.testing.assert_allclose(ours.variances.ravel(), variances, rtol=1e-3)
    means = numbers(output, "<MEANS_INVVARS>") * variances
    np.testing.assert_allclose(ours.means.ravel(), means, atol=1e-3)
    np.testing.assert_allclose(ours.weights, numbers(output, "<WEIGHTS>"), atol=1e-4)


def test_fmmi_offsets(kaldi):
    rng = np.random.default_rng(0)
    ubm, part = random_mixtures(rng, [6], DIM), features_of(rng.normal(size=(40, DIM)))
    matrix = 0.1 * rng.normal(size=(6, DIM + 1, len(CONTEXTS) * DIM)).astype("f4")
    empty = kaldi("fmpe-init --binary=false ubm -", ubm=gmm_text(ubm))
    # The projection is the one matrix of zeros.
    filled, count = re.subn(r"\[[\s0]{200,}\]", text(np.vstack(matrix)), empty)
    assert count == 1
    kaldi("gmm-gselect --n=2 ubm ark:frames ark:best", frames=f"u {text(part.frames)}")
    output = kaldi("fmpe-apply-transform offsets ark:frames ark:best ark,t:-", offsets=filled)
    ours = Expansion(ubm, part).shifted(FeatureOffsets(ubm, matrix))
    np.testing.assert_allclose(ours.ravel(), numbers(output, "u"), atol=3e-3)

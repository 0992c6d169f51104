import pytest
from corpora import write_corpus

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.corpus.check import CorpusCheck
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.flow import Store
from optuna_asr.recipes.stages.corpus import Corpus


@pytest.fixture
def beep(tmp_path):
    root = write_corpus(tmp_path / "beep")
    (root / "lang").mkdir()
    (root / "lang/dev_speakers.txt").write_text("s3")
    return root


@pytest.fixture
def parts(beep):
    return split(read_layout(beep).parts, beep / "lang/dev_speakers.txt", None)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


@pytest.fixture
def opened(store):
    return lambda root, **options: Corpus.open(CorpusOptions(str(root), **options), store)


@pytest.fixture
def surveyed(store):
    return lambda root, **options: CorpusCheck.of(CorpusOptions(str(root), **options), store)

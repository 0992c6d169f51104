import pytest
from corpora import write_corpus

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.flow import CorpusOptions, Store
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.stages.survey import Survey


@pytest.fixture
def beep(tmp_path):
    return write_corpus(tmp_path / "beep")


@pytest.fixture
def parts(beep):
    return split(read_layout(beep).parts, None, None)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


@pytest.fixture
def opened(store):
    return lambda root, **options: Corpus.open(CorpusOptions(str(root), **options), store)


@pytest.fixture
def surveyed(store):
    return lambda root, **options: Survey.of(CorpusOptions(str(root), **options), store)

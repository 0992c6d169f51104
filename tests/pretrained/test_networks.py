"""Our forward passes and searches, against transformers' own and against enumeration."""

import itertools
import json
import math

import numpy as np
import pytest
import safetensors.torch
import tiny
import torch
import transformers

from optuna_asr.asr import device
from optuna_asr.asr.pretrained import train, whisper_layers, whisper_search
from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.asr.pretrained.examples import Speech, encode_examples
from optuna_asr.asr.pretrained.network import States
from optuna_asr.asr.pretrained.source import ModelSource
from optuna_asr.asr.pretrained.whisper_search import beam_search, without_loop
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.errors import InputError

SMALL_LETTERS = Writing(capitals=False, characters="adefimor")
CTC_KINDS = {
    "wav2vec2": ("Wav2Vec2", {}),
    "mms": ("Wav2Vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "adapter_attn_dim": 4}),
    "hubert": ("Hubert", {}),
    "wavlm": ("WavLM", {}),
    "wavlm-large": ("WavLM", {"do_stable_layer_norm": True}),
}  # fmt: skip


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(device, "_has_bfloat16", lambda kind: False)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return tiny.whisper(tmp_path_factory.mktemp("whisper"), spread=0.2)


def load(folder, language="en", writing=None):
    return ModelSource(Checkpoint.find(str(folder), language), language, writing).load("cpu")


def utterances():
    rng = np.random.default_rng(0)
    return [tiny.tones(words, rng) for words in (["do", "mi", "fa"], ["re"])]


def tops(network, layers=None):
    return [
        network.encode(x, len(network.layers) if layers is None else layers) for x in utterances()
    ]


def stock_features(folder, samples):
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    return extractor(samples, sampling_rate=16_000, return_tensors="pt")


def test_whisper_as_it_comes_has_the_loss_of_transformers(whisper):
    network = load(whisper)
    targets = [network.tokens("do mi, Fä"), network.tokens("re")]
    ours = network.losses(States.of(tops(network)), targets)

    tokenizer = transformers.AutoTokenizer.from_pretrained(whisper)
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    for samples, tokens, loss in zip(utterances(), targets, ours, strict=True):
        inputs = torch.tensor([[*tokenizer.convert_tokens_to_ids(prompt), *tokens]])
        logits = network.model(**stock_features(whisper, samples), decoder_input_ids=inputs).logits
        labels = torch.tensor([*tokens, tokenizer.eos_token_id])
        expected = torch.nn.functional.cross_entropy(logits[0, 3:], labels, reduction="sum")
        assert loss.item() == pytest.approx(expected.item(), rel=1e-4)


def test_stand_ins_are_exact_if_the_silent_frames_are_alike(whisper):
    padded = load(whisper)
    short = load(whisper, writing=SMALL_LETTERS)
    for network in (padded, short):
        network.model.model.encoder.embed_positions.weight[24:] = 0
    targets = [short.tokens("do mi fa"), short.tokens("re")]
    assert [len(top) for top in tops(short)] == [104, 64]
    expected = padded.losses(States.of(tops(padded)), targets)
    assert short.losses(States.of(tops(short)), targets) == pytest.approx(expected, rel=1e-3)


def test_the_layers_above_a_cache_give_the_whole_encoder(whisper):
    network = load(whisper, writing=SMALL_LETTERS)
    batch = network.through(network.layers[1:], States.of(tops(network, layers=1)))
    for vectors, whole in zip(batch.vectors, tops(network), strict=True):
        torch.testing.assert_close(vectors[: len(whole)], whole, atol=1e-3, rtol=1e-3)


def test_beam_search_scores_what_it_finds_as_the_loss_does(whisper, monkeypatch):
    """All tokens but three are banned, so that every reading can be scored."""
    monkeypatch.setattr(whisper_search, "_MARGIN", 1e9)
    network = load(whisper, writing=SMALL_LETTERS)
    decoder = network.model.model.decoder
    decoder.embed_tokens.weight *= 0.4
    end = network._end
    allowed = [*network.tokens("do re"), end]
    banned = torch.tensor([token for token in range(end) if token not in allowed])
    prompt = network._prompt("en")
    top = States.of(tops(network))
    audio = whisper_layers.audio_for_decoder(network.model.model, top)
    found = beam_search(
        decoder, audio, torch.tensor([prompt] * 2), banned=banned, end=end, size=16, limits=[4, 4]
    )

    def score(i, tokens):
        alone = whisper_layers.audio_for_decoder(network.model.model, States.of([tops(network)[i]]))
        embedded = decoder.embed_tokens(torch.tensor([[*prompt, *tokens]]))
        outputs = whisper_layers.decode(decoder, embedded, alone).outputs[0, len(prompt) - 1 :]
        log_probs = network.model.proj_out(outputs)[:, allowed].log_softmax(1)
        if log_probs[-1, -1] < log_probs[-1].max() - 2.5:
            return -math.inf
        return sum(
            row[allowed.index(t)] for row, t in zip(log_probs, [*tokens, end], strict=True)
        ).item()

    every = [t for n in range(4) for t in itertools.product(allowed[:2], repeat=n)]
    for i, readings in enumerate(found):
        scores = {tokens: score(i, tokens) for tokens in every}
        assert readings[0].tokens == max(scores, key=scores.get)
        assert len(readings) > 1
        assert len(readings) > 3
        for tokens, found_score in readings:
            assert found_score == pytest.approx(scores[tokens], abs=1e-3)


def test_a_search_does_not_depend_on_its_batch(whisper):
    network = load(whisper, language=None, writing=SMALL_LETTERS)
    prepared = [network.prepare(top) for top in tops(network)]
    together = network.search(prepared, beam=3, lm=None)
    for one, hypotheses in zip(prepared, together, strict=True):
        (alone,) = network.search([one], beam=3, lm=None)
        assert [h.tokens for h in alone] == [h.tokens for h in hypotheses]
        assert hypotheses[0].tokens


@pytest.mark.parametrize(
    ("tokens", "kept"),
    [
        ((7, *[1] * 20), (7, 1)),
        ((7, *[1, 2, 3] * 7), (7, 1, 2, 3)),
        (tuple(range(10)) * 3, tuple(range(10))),
        ((*range(20), *[1] * 12), ()),  # a telephone number may have as many zeros
        (tuple(range(15)) * 2, ()),
    ],
)
def test_a_loop_is_said_once(tokens, kept):
    assert without_loop(tokens) == kept


def test_text_that_looks_like_a_special_token_stays_text(whisper):
    network = load(whisper, writing=SMALL_LETTERS)
    assert max(network.tokens("do <|endoftext|> <|de|>")) < network._end


def test_languages_are_named_by_code_or_in_english(whisper):
    assert load(whisper, language="German").language == "de"
    with pytest.raises(InputError, match="knows only de, en"):
        load(whisper, language="fr")


@pytest.mark.parametrize("name", CTC_KINDS)
def test_ctc_has_the_loss_of_transformers_in_a_padded_batch(name, tmp_path):
    kind, settings = CTC_KINDS[name]
    network = load(tiny.ctc(tmp_path, kind, **settings), language=None)
    targets = [network.tokens("DO MI FA"), network.tokens("RE")]
    top = network.through(network.layers[1:], States.of(tops(network, layers=1)))
    ours = network.losses(top, targets)

    stock = transformers.AutoModelForCTC.from_pretrained(tmp_path, ctc_loss_reduction="sum")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    for samples, text, loss in zip(utterances(), ["DO MI FA", "RE"], ours, strict=True):
        labels = torch.tensor([tokenizer(text).input_ids])
        expected = stock(stock_features(tmp_path, samples).input_values, labels=labels).loss
        assert loss.item() == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize("family", ["whisper", *CTC_KINDS])
def test_bfloat16_gives_about_the_same_encoder_in_a_padded_batch(
    family, whisper, tmp_path, monkeypatch
):
    """On a CPU it takes another way through attention."""
    folder, language, writing = whisper, "en", SMALL_LETTERS
    if family in CTC_KINDS:
        kind, settings = CTC_KINDS[family]
        folder, language, writing = tiny.ctc(tmp_path, kind, **settings), None, None
    network = load(folder, language, writing)
    inputs = States.of(tops(network, layers=0))
    inputs.vectors[~inputs.is_real] = 50 * torch.randn(inputs.vectors.shape[2])
    exact = network.through(network.layers, inputs).vectors - inputs.vectors

    monkeypatch.setattr(device, "_has_bfloat16", lambda kind: True)
    network = load(folder, language, writing)
    with network.low_precision():
        rounded = network.through(network.layers, inputs).vectors - inputs.vectors
    error = (rounded - exact)[inputs.is_real].norm() / exact[inputs.is_real].norm()
    assert 0 < error < 0.03


def test_a_batch_in_parts_has_the_gradient_of_the_whole(whisper, tmp_path, monkeypatch):
    network = load(whisper, writing=SMALL_LETTERS)
    speech = map(Speech, utterances() * 2, ["do mi fa", "re", "do", "re re"])
    examples = encode_examples(network, speech, layers=0, copy=0, folder=tmp_path)
    batches = train.epochs_of_batches(network, [examples], 1, np.random.default_rng(0))
    batch = list(itertools.chain(*batches))
    passes = []
    network.layers[0].fc1.register_forward_hook(lambda *_: passes.append(1))

    def loss_and_gradient():
        weight = network.layers[0].fc1.weight
        with train.trainable(network, network.layers, rank=0):
            return train.add_gradient(network, network.layers, batch, masking=0), weight.grad

    whole = loss_and_gradient()
    monkeypatch.setattr(train, "_PART_VALUES", 1)
    torch.testing.assert_close(loss_and_gradient(), whole, rtol=1e-3, atol=1e-5)
    assert len(passes) == 1 + len(batch)


def test_a_head_in_capitals_is_fitted_to_other_characters_and_saved_whole(tmp_path):
    folder = tiny.ctc(tmp_path / "old")
    writing = Writing(capitals=False, characters=".Ddeoré")
    old = load(folder, language=None)
    new = load(folder, language=None, writing=writing)
    head = new.model.lm_head.weight
    assert torch.equal(
        head[list(new.tokens("dD a"))], old.model.lm_head.weight[list(old.tokens("DD A"))]
    )
    assert len(new.tokens("é.")) == 2

    new.save(tmp_path / "new")
    again = load(tmp_path / "new", language=None, writing=writing)
    np.testing.assert_array_equal(again.prepare(tops(again)[0]), new.prepare(tops(new)[0]))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "new")
    assert tuple(tokenizer("Do ré.").input_ids) == new.tokens("Do ré.")


def test_mms_loads_the_adapter_of_a_language(tmp_path):
    kind, settings = CTC_KINDS["mms"]
    folder = tiny.ctc(tmp_path, kind, **settings)
    german = {x: i for i, x in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", "ä", "ß"])}
    english = json.loads((folder / "vocab.json").read_text())
    (folder / "vocab.json").write_text(json.dumps({"eng": english, "deu": german}))
    transformers.Wav2Vec2CTCTokenizer(
        str(folder / "vocab.json"), target_lang="eng"
    ).save_pretrained(folder)
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    adapter = {name: weight + 1 for name, weight in weights.items() if "adapter_layer" in name}
    adapter |= {"lm_head.weight": torch.ones(7, 32), "lm_head.bias": torch.zeros(7)}
    safetensors.torch.save_file(adapter, folder / "adapter.deu.safetensors")

    network = load(folder, language="deu")
    assert network.tokens("ß ä") == (6, 4, 5)
    loaded = dict(network.model.named_parameters())
    assert all(torch.equal(loaded[name], weight) for name, weight in adapter.items())
    network.save(tmp_path / "saved")
    assert load(tmp_path / "saved", language="deu").tokens("ß ä") == (6, 4, 5)
    with pytest.raises(InputError, match="no adapter"):
        load(folder, language="fra")

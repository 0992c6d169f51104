"""Tiny pretrained models with random weights, and a corpus of tones that they can learn."""

import csv
import json

import numpy as np
import soundfile
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

RATE = 16_000
PITCHES = {"do": 900, "re": 2100, "mi": 3500, "fa": 5500}
SPECIAL = [
    *("<|endoftext|>", "<|startoftranscript|>", "<|en|>", "<|de|>", "<|translate|>"),
    *("<|transcribe|>", "<|startoflm|>", "<|startofprev|>", "<|nospeech|>", "<|notimestamps|>"),
]
LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ADEFIMOR'"]


def whisper(folder, spread=0.05):
    """Save a Whisper whose tokens are bytes, and a few words."""
    merges = [(word[0], word[1]) for word in PITCHES] + [("Ġ", word) for word in PITCHES]
    tokens = [*sorted(ByteLevel.alphabet()), *("".join(pair) for pair in merges), *SPECIAL]
    ids = {token: i for i, token in enumerate(tokens)}
    tokenizer = transformers.WhisperTokenizer(vocab=ids, merges=merges)
    tokenizer.add_special_tokens({"additional_special_tokens": SPECIAL[1:]})
    end = ids["<|endoftext|>"]
    special = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end}
    special["decoder_start_token_id"] = ids["<|startoftranscript|>"]
    config = transformers.WhisperConfig(
        vocab_size=len(ids),
        d_model=32,
        encoder_layers=2,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        max_target_positions=64,
        init_std=spread,
        begin_suppress_tokens=None,
        **special,
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config)
    with torch.no_grad():
        model.model.decoder.embed_tokens.weight.normal_(std=0.3)
        _attend_to_loud_bands(model.model)
    model.generation_config = transformers.GenerationConfig(
        is_multilingual=True,
        lang_to_id={token: ids[token] for token in ("<|en|>", "<|de|>")},
        task_to_id={task: ids[f"<|{task}|>"] for task in ("translate", "transcribe")},
        no_timestamps_token_id=ids["<|notimestamps|>"],
        suppress_tokens=list(range(end + 1, len(ids))),
        max_length=24,
        **special,
    )
    for part in (model, tokenizer, transformers.WhisperFeatureExtractor()):
        part.save_pretrained(folder)
    return folder


def _attend_to_loud_bands(model):
    """Stand in for pretraining: channels 0 to 19 measure bands, and attention follows their sum."""
    bands, mix = model.encoder.conv1, model.encoder.conv2
    bands.weight.zero_()
    bands.weight[:20, :, 1] = 2 * torch.eye(20).repeat_interleave(4, dim=1)
    bands.bias.zero_()
    mix.weight.zero_()
    mix.weight[:20, :20, 1] = 2 * torch.eye(20)
    mix.weight[31, :20, 1] = 2
    for layer in model.decoder.layers:
        layer.encoder_attn.k_proj.weight[[0, 16], 31] = 2
        layer.encoder_attn.q_proj.bias[[0, 16]] = 8


def ctc(folder, kind="Wav2Vec2", head=True, **settings):
    """Save a model of wav2vec 2.0's family, with or without its output layer."""
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(LETTERS),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=(32, 32),
        conv_stride=(20, 16),
        conv_kernel=(40, 16),
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=2,
        initializer_range=0.1,
        **settings,
    )
    torch.manual_seed(0)
    model = getattr(transformers, f"{kind}ForCTC" if head else f"{kind}Model")(config)
    # Random convolutions would give a tone other features at each phase. These measure bands.
    bands, average = (layer.conv for layer in model.base_model.feature_extractor.conv_layers)
    cycles = torch.outer(torch.linspace(200, 6400, 32), torch.arange(40) / RATE)
    bands.weight.data = (torch.cos(2 * torch.pi * cycles) * torch.hann_window(40))[:, None]
    average.weight.data = torch.eye(32)[:, :, None].repeat(1, 1, 16) / 16
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    if head:
        (folder / "vocab.json").write_text(json.dumps({x: i for i, x in enumerate(LETTERS)}))
        transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    return folder


def tones(words, rng, pause=0.12):
    """Return a tone of 0.25 s for each word, with pauses of faint noise around."""
    time = np.arange(RATE // 4) / RATE
    quiet = np.zeros(round(pause * RATE))
    parts = [quiet]
    for word in words:
        pitch = PITCHES[word] * rng.uniform(0.97, 1.03)
        parts += [0.3 * np.sin(2 * np.pi * pitch * time) * np.hanning(len(time)) ** 0.25, quiet]
    samples = np.concatenate(parts)
    return (samples + 1e-3 * rng.standard_normal(len(samples))).astype(np.float32)


def corpus(folder, write=" ".join):
    """Write utterances of one tone each, and return their listing."""
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    with (folder / "tones.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["audio", "text", "speaker", "split"])
        for split, count in (("train", 48), ("dev", 8), ("test", 4)):
            for i in range(count):
                words = [list(PITCHES)[i % len(PITCHES)]]
                pause = rng.uniform(0.08, 0.35)
                soundfile.write(folder / f"{split}{i}.wav", tones(words, rng, pause), RATE)
                table.writerow([f"{split}{i}.wav", write(words), f"{split}{i % 2}", split])
    return folder / "tones.csv"

"""Choosing where torch computes, and in what precision."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from optuna_asr.errors import InputError, check_device_name


def check_device(device: str) -> None:
    check_device_name(device)
    kind, _, index = device.partition(":")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"--device {device}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA "
            "devices. Install a CUDA build of torch, or use --device cpu."
        )


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Seed torch for the ``with`` block alone: initial weights and dropout take no generator."""
    with torch.random.fork_rng([] if device == "cpu" else [torch.device(device)]):
        torch.manual_seed(seed)
        yield


@contextmanager
def low_precision(like: torch.Tensor) -> Iterator[torch.dtype]:
    """Run float32 products in bfloat16 where the hardware does so natively; yield their type."""
    enabled = like.dtype == torch.float32 and _has_bfloat16(like.device.type)
    with torch.autocast(like.device.type, torch.bfloat16, enabled):
        yield torch.bfloat16 if enabled else like.dtype


def rough_speed(device: str) -> float:
    """Guess how fast a device trains a large network, where a core with bfloat16 has 1."""
    if device != "cpu":
        return 100.0
    return 1.0 if _has_bfloat16("cpu") else 1 / 4


def fused_attention_is_slow(device: torch.device, dtype: torch.dtype) -> bool:
    """Say whether attention is faster as two plain products. It is then about twice as fast."""
    return device.type == "cpu" and dtype == torch.bfloat16


@functools.cache
def _has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Treat numbers too small for full precision as zero: a CPU is slow on them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)

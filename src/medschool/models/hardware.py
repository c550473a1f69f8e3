"""The device and dtype to run on."""

import re

import torch

from medschool.errors import InputError


def choose_device(name: str) -> str:
    if name == "auto":
        if torch.cuda.is_available():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    cuda = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not cuda and name not in ("cpu", "mps"):
        raise InputError(f"Unknown device {name}. Choose auto, cpu, cuda, cuda:N or mps.")
    if (cuda and int(cuda[1] or 0) >= torch.cuda.device_count()) or (
        name == "mps" and not torch.backends.mps.is_available()
    ):
        raise InputError(f"PyTorch finds no {name} device here. Leave --device out, or use cpu.")
    return name


def choose_dtype(name: str, device: str) -> str:
    """bfloat16 where the hardware multiplies in it. Elsewhere it is emulated, and slower."""
    if name != "auto":
        return name
    if device.startswith("cuda"):
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def describe(device: str) -> str:
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} threads" if device == "cpu" else device

"""Where a Hugging Face model runs under torch: its device, its dtype and its thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Result = TypeVar("Result")

# All torch work runs on one thread. OpenMP creates a worker pool for each calling thread, and once
# the workers outnumber the cores they sleep between operations, which adds a third to a step.
TORCH_THREAD = ThreadPoolExecutor(max_workers=1)


async def on_torch_thread(work: Callable[..., Result], *arguments: object) -> Result:
    return await asyncio.wrap_future(TORCH_THREAD.submit(work, *arguments))


def choose_device(name: str) -> torch.device:
    if name != "auto":
        return torch.device(name)
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    if name == "auto":
        # A CPU without bfloat16 instructions emulates them, slower than float32.
        fast = device.type != "cpu" or torch.cpu.get_capabilities().get("avx512_bf16", False)
        name = "bfloat16" if fast else "float32"
    dtype: torch.dtype = getattr(torch, name)
    return dtype

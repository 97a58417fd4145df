"""Distributed data-parallel training over the processes that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among those of one run. Without torchrun it is the only one."""

    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this is rank 0, which keeps the clock, validates and writes the files."""
        return self.rank == 0

    def data_parallel(self, module: nn.Module) -> nn.Module:
        """`module`, wrapped so that its gradients are averaged over the processes."""
        return module if self.world_size == 1 else nn.parallel.DistributedDataParallel(module)

    def mean(self, values: Tensor) -> Tensor:
        """The mean of `values` over the processes. It overwrites `values`."""
        if self.world_size > 1:
            distributed.all_reduce(values)
        return values / self.world_size

    def broadcast(self, value: float) -> float:
        """Rank 0's `value`, in every process. The others wait for it."""
        if self.world_size == 1:
            return value
        shared = torch.tensor([value], dtype=torch.float64)  # on a GPU, reading it would empty the queue
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    """Connects to the other processes, if torchrun started any. On CUDA each takes the GPU of its local rank."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    has_nccl = device.type == "cuda" and distributed.is_nccl_available()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()

"""The linear layer that most of the networks' time goes to."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.kernels import products


class Linear(nn.Linear):
    """Once packed for inference, it multiplies float32 in 16-bit integers. Under autocast it is torch's own."""

    packed = np.zeros(0, np.int32)

    def pack(self) -> None:
        if products.can_pack(self.weight):
            self.packed = products.pack(self.weight, self.bias)

    @property
    def in_integers(self) -> bool:
        return bool(self.packed.size) and not torch.is_autocast_enabled("cpu")

    def forward(self, x: Tensor) -> Tensor:
        return products.linear(x, self.packed) if self.in_integers else super().forward(x)

    def relu(self, x: Tensor) -> Tensor:
        return products.linear(x, self.packed, then=products.RELU) if self.in_integers else self(x).relu_()

    def gelu(self, x: Tensor) -> Tensor:
        return products.linear(x, self.packed, then=products.GELU) if self.in_integers else F.gelu(self(x))

    def onto(self, total: Tensor, x: Tensor) -> Tensor:
        """`total` plus this layer of `x`. Inference may overwrite `total`."""
        if self.in_integers:
            return products.linear(x, self.packed, total.contiguous(), products.ADD)
        return total + self(x)

"""The linear layer that most of the networks' time goes to."""

import numpy as np
from torch import Tensor, nn

from pcfix.kernels import layers
from pcfix.kernels.epilogue import ADD, GELU, RELU


class Linear(nn.Linear):
    """`nn.Linear` with fused activations. Once packed for inference, it multiplies in int16 where the CPU can."""

    packed: np.ndarray | None = None

    def pack(self) -> None:
        """Freezes the present weights for inference."""
        self.packed = layers.pack(self.weight, self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return layers.linear(x, self)

    def relu(self, x: Tensor) -> Tensor:
        """This layer of `x`, then ReLU."""
        return layers.linear(x, self, RELU)

    def gelu(self, x: Tensor) -> Tensor:
        """This layer of `x`, then GELU."""
        return layers.linear(x, self, GELU)

    def onto(self, total: Tensor, x: Tensor) -> Tensor:
        """`total` plus this layer of `x`. Inference may overwrite `total`."""
        return layers.linear(x, self, ADD, total)

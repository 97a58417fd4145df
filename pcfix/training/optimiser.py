"""Muon on the large matrices and AdamW on the rest, with a state that is nothing but named tensors."""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from pcfix.kernels.devices import product_dtype

SMALLEST_MATRIX = 32
MOMENTUM = 0.95


class Muon:
    """Momentum, orthogonalised (Jordan et al. 2024). Matrices of one shape are handled in one batched product."""

    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.groups: dict[str, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self.groups["x".join(map(str, matrix.shape))].append(matrix)
        self.momenta = {shape: group[0].new_zeros(len(group), *group[0].shape) for shape, group in self.groups.items()}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for shape, group in self.groups.items():
            gradients = torch.stack(list(map(_gradient, group)))
            direction = orthogonalised(gradients.lerp_(self.momenta[shape].lerp_(gradients, 1 - MOMENTUM), MOMENTUM))
            torch._foreach_mul_(group, 1 - rate * self.weight_decay)
            # 0.2 gives the update the size of Adam's, so that one learning rate serves both.
            torch._foreach_add_(group, list(direction), alpha=-rate * 0.2 * max(group[0].shape) ** 0.5)


def orthogonalised(matrices: Tensor) -> Tensor:
    """(B, rows, columns) with every singular value brought near 1, by five Newton-Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(product_dtype(matrices.device))
    x = x.mT if tall else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.mT if tall else x).float().contiguous()


class AdamW:
    """torch's function, not its class, which imports the compiler: that takes seconds."""

    def __init__(self, parameters: list[Tensor], weight_decay: float, beta: float) -> None:
        self.parameters, self.weight_decay, self.beta = parameters, weight_decay, beta
        self.means, self.squares = ([torch.zeros_like(parameter) for parameter in parameters] for _ in range(2))
        self.counts = [parameter.new_zeros(()) for parameter in parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        tensors = self.parameters, list(map(_gradient, self.parameters)), self.means, self.squares
        rates = {"lr": rate, "beta1": 0.9, "beta2": self.beta, "weight_decay": self.weight_decay, "eps": 1e-8}
        adamw(*tensors, [], self.counts, fused=True, amsgrad=False, maximize=False, **rates)  # type: ignore[arg-type]


def _gradient(parameter: Tensor) -> Tensor:
    return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad


class Optimiser:
    """`kind` is "muon", or "adam" for AdamW throughout."""

    def __init__(self, network: nn.Module, kind: str, weight_decay: float) -> None:
        self.parameters: list[Tensor] = [parameter for parameter in network.parameters() if parameter.requires_grad]
        weights = {module.weight for module in network.modules() if isinstance(module, nn.Linear) and kind == "muon"}
        matrices = [p for p in self.parameters if p in weights and min(p.shape) >= SMALLEST_MATRIX]
        self.muon, taken = Muon(matrices, weight_decay), set(matrices)
        others = [parameter for parameter in self.parameters if parameter not in taken]
        self.adam = AdamW(others, 0, 0.98) if matrices else AdamW(others, weight_decay, 0.999)

    def clip(self) -> Tensor:
        """Shortens the gradient to length 1 at most, and returns the length that it had."""
        return nn.utils.clip_grad_norm_(self.parameters, 1.0)

    def step(self, rate: float) -> None:
        self.muon.step(rate)
        self.adam.step(rate)
        for parameter in self.parameters:
            parameter.grad = None

    def state(self) -> dict[str, Tensor]:
        """The tensors themselves, not copies."""
        adam = {"exp_avg": self.adam.means, "exp_avg_sq": self.adam.squares, "step": self.adam.counts}
        state = {f"adam.{index}.{name}": value for name, values in adam.items() for index, value in enumerate(values)}
        return state | {f"muon.{shape}": momentum for shape, momentum in self.muon.momenta.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, value in self.state().items():
            value.copy_(state[name])

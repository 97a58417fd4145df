import pytest
import torch

from pcfix.kernels.cpu import neighbourhoods as cpu
from pcfix.kernels.layers import embed
from pcfix.kernels.plain import neighbourhoods as plain


def arguments(name):
    generator = torch.Generator().manual_seed(0)
    points, others, offsets = (torch.randn(*shape, 3, generator=generator) for shape in ((300,), (300,), (300, 16)))
    rows = torch.randint(300, (300, 16), generator=generator, dtype=torch.int32)
    offsets[:5] = 0  # points on top of each other
    geometry = torch.cat([offsets, offsets.norm(dim=2, keepdim=True)], 2)
    return {
        "squared_distances": (points, rows),
        "moments": (geometry,),
        "cosines_to_nearest": (geometry, 5),
        "mean_and_least": (points[:, 0], rows, 8),
        "over_planes": (rows, geometry, points, others),
    }[name]


@pytest.mark.parametrize(
    "name", ["squared_distances", "moments", "cosines_to_nearest", "mean_and_least", "over_planes"]
)
def test_the_kernel_agrees_with_plain_torch(name):
    fast, twin = (getattr(kernels, name)(*arguments(name)) for kernels in (cpu, plain))
    torch.testing.assert_close(fast, twin, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("training", [False, True])
def test_inputs_held_by_row_are_embedded_as_a_linear_layer_would(training):
    inputs, weight = torch.randn(50, 7), torch.randn(32, 7)
    with torch.set_grad_enabled(training):
        torch.testing.assert_close(embed(inputs.T.split(3), weight), inputs @ weight.T)

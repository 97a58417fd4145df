import pytest
import torch
from safetensors.torch import save_file

from pcfix import FileError, UsageError
from pcfix.models.denoising.ascent import AscentNet
from pcfix.models.registry import entries
from pcfix.models.weights import load_network, read_network, save_network

CPU = torch.device("cpu")


@pytest.mark.parametrize("entry", entries(), ids=lambda entry: entry.name)
def test_shipped_weights_are_what_the_registry_says(entry):
    network = read_network(entry.fetch())
    assert (network.task, network.architecture) == (entry.task, entry.architecture)


def test_settings_and_weights_come_back(tmp_path):
    save_network(network := AscentNet(steps=1), tmp_path / "m.safetensors")
    back = read_network(tmp_path / "m.safetensors")
    assert back.settings == {"steps": 1, "planes": False}
    torch.testing.assert_close(back.state_dict(), network.state_dict(), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "not a pcfix model"),
        ({"format_version": "2", "architecture": "ascent"}, "newer pcfix"),
        ({"format_version": "1", "architecture": "future"}, "newer pcfix"),
        ({"format_version": "1", "architecture": "ascent"}, "do not fit"),
    ],
)
def test_foreign_weights_are_refused(tmp_path, metadata, cause):
    save_file({"w": torch.zeros(1)}, tmp_path / "m.safetensors", metadata)
    with pytest.raises(FileError, match=cause):
        load_network(tmp_path / "m.safetensors", "denoise", CPU)


def test_a_pickle_is_never_opened(tmp_path):
    torch.save({"w": torch.zeros(1)}, tmp_path / "m.pt")
    with pytest.raises(FileError, match="safetensors"):
        load_network(tmp_path / "m.pt", "denoise", CPU)


def test_a_model_for_another_task_is_a_usage_error():
    with pytest.raises(UsageError, match="task is surface"):
        load_network("surface", "denoise", CPU)

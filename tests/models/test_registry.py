import functools
import hashlib
import http.server
import threading

import pytest

from pcfix import FileError, UsageError
from pcfix.models import registry


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Registers a model on a loopback server, and returns the requests that the server gets."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    def register(sha256, name="remote.safetensors"):
        (tmp_path / "weights.toml").write_text(
            f'[[model]]\nname = "remote"\ntask = "denoise"\narchitecture = "ascent"\nlearnt_from = "nothing"\n'
            f'url = "http://127.0.0.1:{server.server_port}/{name}"\nsha256 = "{sha256}"\n'
        )
        return requests

    (tmp_path / "remote.safetensors").write_bytes(b"weights")
    monkeypatch.setattr(registry, "REGISTRY", tmp_path / "weights.toml")
    monkeypatch.setenv("PCFIX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield register
        server.shutdown()


def test_a_url_is_fetched_once_and_again_if_the_cache_is_damaged(served):
    requests = served(hashlib.sha256(b"weights").hexdigest())
    path = registry.locate("remote", "denoise")
    assert path.read_bytes() == b"weights"
    assert registry.locate("remote", "denoise") == path and len(requests) == 1
    path.write_bytes(b"damaged")
    assert registry.locate("remote", "denoise").read_bytes() == b"weights"


def test_a_wrong_checksum_is_refused_and_nothing_is_kept(served, tmp_path):
    served("0" * 64)
    with pytest.raises(FileError, match="checksum"):
        registry.locate("remote", "denoise")
    assert not list((tmp_path / "cache").iterdir())


def test_a_missing_download_names_its_url(served):
    served("0" * 64, "gone.safetensors")
    with pytest.raises(FileError, match=r"gone\.safetensors: cannot fetch.*404"):
        registry.locate("remote", "denoise")


def test_an_unknown_name_lists_the_known():
    with pytest.raises(UsageError, match="ascent"):
        registry.locate("best", "denoise")


def test_a_damaged_install_is_noticed():
    entry = registry.ModelEntry("x", "denoise", "ascent", "0" * 64, "", file="weights/ascent.safetensors")
    with pytest.raises(FileError, match="reinstall"):
        entry.fetch()

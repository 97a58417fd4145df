from importlib.util import find_spec

import pytest
from pretend.cuda import Cards
from pretend.kernels import stand_in


@pytest.fixture
def cards(monkeypatch):
    with Cards().installed(monkeypatch) as installed:
        if find_spec("triton"):
            stand_in(installed, monkeypatch)
        yield installed

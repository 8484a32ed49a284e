import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PSEUDOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("PSEUDOT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set PSEUDOT_DATA to run the tests on real data")
    return Path(folder)


@pytest.fixture
def full_precision(monkeypatch):
    """For comparing devices: the tiny test network amplifies rounding far more than a real one."""
    monkeypatch.setattr("pseudot.model.devices.has_bf16", lambda device: False)
    monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)
    monkeypatch.setattr("torch.backends.cudnn.deterministic", True)

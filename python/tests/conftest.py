import pytest
from support import checkpoint

import sworn


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """With the checkpoint `model`, and its `m.key` and `m.commitment`."""
    folder = tmp_path_factory.mktemp("model")
    sworn.commit(checkpoint(folder / "model"), folder / "m", device="cpu")
    return folder


@pytest.fixture(scope="session")
def key(folder):
    return sworn.Key.load(folder / "m.key", device="cpu")


@pytest.fixture(scope="session")
def other_key(folder):
    """Of the same weights under another commitment, so that it writes the same texts."""
    return sworn.commit(folder / "model", folder / "other", device="cpu")

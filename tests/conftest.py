from pathlib import Path

import pytest

import streamcoref


@pytest.fixture(scope="session")
def resolver():
    return streamcoref.load()


@pytest.fixture(scope="session")
def persian():
    """Its encoder comes from the Hugging Face Hub, once."""
    return streamcoref.load("fa")


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and books that may lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no shared folder beside the checkout")
    return folder

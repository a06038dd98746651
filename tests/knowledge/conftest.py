import os

import pytest

from chatops.knowledge import embedder


@pytest.fixture
def embedding_model():
    if not (embedder.installed() and (os.environ.get("CI") or embedder.cached_files())):
        pytest.skip("needs the embedding model")


@pytest.fixture(autouse=True)
def no_download(request, folder):
    """Unless a test asks for the model, its worker processes cannot get it, however long it runs."""
    if "embedding_model" not in request.fixturenames:
        if embedder.installed():
            embedder.cached_files()  # so that this process has read where the real cache is
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(folder / "no-models"))

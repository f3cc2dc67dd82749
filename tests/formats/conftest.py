from functools import cache
from pathlib import Path

import pytest

from skills_app.formats import imports
from tests import stack


@pytest.fixture(scope="session")
def shared():
    folder = Path(stack.SHARED_DATA)
    if not (stack.SHARED_DATA and (folder / "formats").is_dir()):
        pytest.skip("needs the public specs, tool lists and skills: set TEST_SHARED_DATA")
    return folder


@pytest.fixture(scope="session")
def read_shared(shared):
    return cache(lambda path: imports.read_path(shared / path, imports.Options(connection="service")))

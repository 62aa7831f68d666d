import pytest

from processes import serving


@pytest.fixture(scope="package")
def served(tiny_model, classifiers):
    with serving("--model", tiny_model, ONLEVEL_MAX_REPLIES="8", **classifiers) as server:
        yield server

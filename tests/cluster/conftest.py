import socket

import pytest


def pytest_addoption(parser):
    parser.addoption("--short", action="store_true", help="a tiny model, and no long tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: left out by --short")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise pytest.UsageError("Ray runs on loopback only: use `make test-cluster`")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and item.config.getoption("short"):
        pytest.skip("`make test-cluster` runs this")

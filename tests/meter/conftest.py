import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter


@pytest.fixture(scope="session")
def meter():
    return Meter()


@pytest.fixture(scope="session")
def missed(meter):
    """The missed words of a text, as written."""

    def missed(text, level, *settings, **named_settings):
        report = meter.score(text, Learner(Level(level), *settings, **named_settings))
        return [text[word.start : word.end] for word in report.words if word.missed]

    return missed

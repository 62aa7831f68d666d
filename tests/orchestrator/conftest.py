import pytest

from models import CHAT_MODEL
from onlevel.calls import generate_request
from onlevel_host.assembly import Services
from onlevel_settings import load_settings


class Embedded:
    def __init__(self, model, run_ahead=False, **llm):
        llm = {"model": model, "dtype": "float32"} | llm
        self.services = Services(load_settings(llm=llm, run_ahead=run_ahead))

    async def pieces(self, messages, level="A1", resume=None, **options):
        request = generate_request(messages, level, **{"seed": 1, "max_tokens": 24} | options)
        if resume:
            request.resume.CopyFrom(resume)
        return [piece async for piece in self.services.orchestrator.generate(request)]

    async def reply(self, messages, level="A1", **options):
        return (await self.pieces(messages, level, **options))[-1].reply


@pytest.fixture(scope="session")
def embed():
    return Embedded


@pytest.fixture(scope="module")
def real():
    return Embedded(CHAT_MODEL)


@pytest.fixture(scope="module")
def tiny(tiny_model):
    return Embedded(tiny_model)

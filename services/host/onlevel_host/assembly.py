"""Builds one process's services. Each is made when first asked for, and loads nothing till used."""

from functools import cached_property

from prometheus_client.registry import REGISTRY, Collector

from onlevel_host.remote import RemoteLlm, RemotePredictor
from onlevel_importers.level_lists import read_level_lists
from onlevel_llm.service import LlmService
from onlevel_meter.course import LevelLists
from onlevel_meter.meter import Meter
from onlevel_orchestrator.service import Orchestrator
from onlevel_predictor.service import PredictorService
from onlevel_runtime.fingerprints import code_fingerprint, fingerprint, weights_fingerprint
from onlevel_runtime.learners import Learners
from onlevel_settings import Settings


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.collector: Collector = REGISTRY

    @cached_property
    def learners(self) -> Learners:
        return Learners(Meter(self.settings.sudachi_dictionary, self._level_lists))

    @cached_property
    def _level_lists(self) -> LevelLists:
        return read_level_lists(folder) if (folder := self.settings.level_lists) else {}

    @cached_property
    def llm(self) -> LlmService | RemoteLlm:
        if address := self.settings.llm_address:
            return RemoteLlm(address, self.settings)
        return LlmService(self.settings.llm)

    @cached_property
    def predictor(self) -> PredictorService | RemotePredictor:
        if address := self.settings.predictor_address:
            return RemotePredictor(address, self.settings)
        return PredictorService(self.settings.predictor, self.learners)

    @cached_property
    def orchestrator(self) -> Orchestrator:
        max_replies, run_ahead = self.settings.max_replies, self.settings.run_ahead
        predictor = self.settings.predictor
        paths = filter(None, [predictor.english.path, predictor.japanese.path])
        prompts = {str(language): text for language, text in self.settings.tutor_prompts.items()}
        weights = map(weights_fingerprint, paths)
        build = fingerprint([code_fingerprint(), prompts, predictor, self._level_lists, *weights])
        return Orchestrator(
            self.llm, self.predictor, self.learners, max_replies, run_ahead, prompts, build
        )

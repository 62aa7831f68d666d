"""Builds one process's services. Each is made when first asked for, and loads nothing till used."""

from functools import cached_property

from prometheus_client.registry import REGISTRY, Collector

from onlevel_host.access import Gate
from onlevel_host.health import Health
from onlevel_host.remote import RemoteLlm, RemotePredictor
from onlevel_importers.level_lists import read_level_lists
from onlevel_llm.service import LlmService
from onlevel_meter.course import LevelLists
from onlevel_meter.meter import Meter
from onlevel_orchestrator.service import MAX_LARGE_SCORES, Orchestrator
from onlevel_predictor.service import PredictorService
from onlevel_runtime.fingerprints import code_fingerprint, fingerprint, weights_fingerprint
from onlevel_runtime.learners import Learners
from onlevel_runtime.shares import Shares
from onlevel_settings import Settings


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.collector: Collector = REGISTRY
        self.health = Health(stuck_after_s=settings.failover_s)

    @cached_property
    def gate(self) -> Gate:
        return Gate(self.settings)

    def shares(self, capacity: int, what: str, per_reply: int | None = None) -> Shares:
        """With `per_reply`, a key's `max_replies` limits it to that many places for each reply."""
        limits = {
            name: per_reply and caller.max_replies and per_reply * caller.max_replies
            for name, caller in self.settings.callers.items()
        }
        return Shares(capacity, what, limits)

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
        predictor = self.settings.predictor
        paths = filter(None, [predictor.english.path, predictor.japanese.path])
        prompts = {str(language): text for language, text in self.settings.tutor_prompts.items()}
        weights = map(weights_fingerprint, paths)
        build = fingerprint([code_fingerprint(), prompts, predictor, self._level_lists, *weights])
        return Orchestrator(
            self.llm,
            self.predictor,
            self.learners,
            self.shares(self.settings.max_replies, "replies", per_reply=1),
            self.shares(MAX_LARGE_SCORES, "large Score calls"),
            self.settings.run_ahead,
            prompts,
            build,
        )

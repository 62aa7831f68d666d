"""Tells Ray's autoscaler the real load, which it can't see: tokens don't travel through Ray."""

import time
from typing import Any

from ray.serve.config import AutoscalingContext

from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_orchestrator.ports import Predictor

LOAD = "load"


def replicas_wanted(context: AutoscalingContext) -> tuple[float, dict[str, Any]]:
    """Serve's own rule, on the load that replicas report. Serve adds the delays and bounds."""
    loads = (context.aggregated_metrics or {}).get(LOAD)
    if not loads or not context.config:
        return context.target_num_replicas, {}
    return sum(loads.values()) / context.config.get_target_ongoing_requests(), {}


class TimedPredictor:
    """Its calls are too short to be caught in progress, so their time is added up instead."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._busy_s, self._since = 0.0, time.perf_counter()

    async def predict(self, request: PredictRequest) -> PredictResponse:
        start = time.perf_counter()
        try:
            return await self._predictor.predict(request)
        finally:
            self._busy_s += time.perf_counter() - start

    def take_load(self) -> float:
        """The mean number of calls in progress since this was last asked."""
        now = time.perf_counter()
        load = self._busy_s / (now - self._since)
        self._busy_s, self._since = 0.0, now
        return load

"""Autoscaling on the load that replicas report.

Calls go straight to the replicas' gRPC ports, so Ray's own request counts do not include them.
"""

import time
from typing import Any

from ray.serve.config import AutoscalingContext

from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_orchestrator.ports import Predictor

LOAD = "load"


def replicas_wanted(context: AutoscalingContext) -> tuple[float, dict[str, Any]]:
    """The autoscaling policy: total reported load divided by the target load per replica.

    Serve then applies the scaling delays and the minimum and maximum counts.
    """
    loads = (context.aggregated_metrics or {}).get(LOAD)
    if not loads or not context.config:
        return context.target_num_replicas, {}
    return sum(loads.values()) / context.config.get_target_ongoing_requests(), {}


class TimedPredictor:
    """Wraps a predictor to measure its load from the total duration of its calls.

    Predict calls are so short that sampling the number in flight would miss most of them.
    """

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
        """The mean number of calls in flight since the previous `take_load`."""
        now = time.perf_counter()
        load = self._busy_s / (now - self._since)
        self._busy_s, self._since = 0.0, now
        return load

"""A server's log: one JSON object a line, on standard error."""

import logging
import os
import sys

import structlog
from huggingface_hub.utils.tqdm import disable_progress_bars
from structlog.typing import Processor
from transformers.utils import logging as transformers_logging


def log_as_json() -> None:
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    as_json = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*processors, as_json], logger_factory=structlog.WriteLoggerFactory(sys.stderr)
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            as_json, foreign_pre_chain=[structlog.stdlib.add_logger_name, *processors]
        )
    )
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    # These two libraries give their loggers plain-text handlers of their own.
    transformers_logging.disable_default_handler()
    transformers_logging.enable_propagation()
    logging.getLogger("huggingface_hub").handlers.clear()
    # gRPC's core writes plain text, such as a line for each failed TLS handshake.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if not sys.stderr.isatty():
        disable_progress_bars()
        transformers_logging.disable_progress_bar()

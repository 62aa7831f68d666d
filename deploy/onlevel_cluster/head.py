"""The head process of a local cluster. On SIGTERM it drains the replicas, then stops Ray.

It calls `ray.init` because `ray start` sends a usage report even with usage statistics disabled.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path

import ray

from onlevel_cluster import control

# Nothing large passes through Ray's object store, which would otherwise take 30% of the memory.
OBJECT_STORE_BYTES = 200 << 20


def main(head_file: Path) -> None:
    ray.init(
        address="local",
        include_dashboard=False,
        object_store_memory=OBJECT_STORE_BYTES,
        _node_ip_address="127.0.0.1",
    )
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    draft = head_file.with_suffix(".new")
    address = ray.get_runtime_context().gcs_address
    draft.write_text(json.dumps({"pid": os.getpid(), "address": address}))
    draft.replace(head_file)
    try:
        stopping.wait()
        # A second SIGTERM does not wait for the drain.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        control.remove()
    finally:
        ray.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]))

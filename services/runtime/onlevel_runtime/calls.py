"""The call that the running task serves. Any service can see whose it is, and add to its usage."""

from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field

NO_KEY = "none"


@dataclass
class CallRecord:
    method: str = ""
    request_id: str = ""
    key: str = NO_KEY
    """The name of the caller's key, never the key itself."""
    code: str = "CANCELLED"
    """The status that is logged if the call is cut off now."""
    tokens: Counter[str] = field(default_factory=Counter)


_current = ContextVar[CallRecord | None]("call", default=None)
begin_call = _current.set


def current_call() -> CallRecord:
    """Embedded services run outside any call, and get a blank record."""
    return _current.get() or CallRecord()

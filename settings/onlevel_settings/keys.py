"""The keys that a server accepts."""

from typing import Annotated, TypeAlias

from pydantic import AfterValidator, BaseModel, PositiveInt, SecretStr, StringConstraints

OWN_KEY_NAME = "default"
"""What logs and metrics call `api_key`."""


def _usable(key: SecretStr) -> SecretStr:
    text = key.get_secret_value()
    if not text.strip():
        raise ValueError("a key can't be empty; leave the setting out to have none")
    if text != text.strip() or not (text.isascii() and text.isprintable()):
        raise ValueError("a key must be printable ASCII, with no space at either end")
    return key


Key: TypeAlias = Annotated[SecretStr, AfterValidator(_usable)]
KeyName: TypeAlias = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]


class AppKey(BaseModel, extra="forbid"):
    key: Key
    max_replies: PositiveInt | None = None
    """Replies at once, at each orchestrator. Default: whatever its fair share allows."""
    calls_per_minute: PositiveInt | None = None

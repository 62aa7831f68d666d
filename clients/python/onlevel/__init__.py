"""The Python client for onlevel."""

from onlevel.async_client import AsyncClient
from onlevel.client import Client
from onlevel.errors import OnlevelError
from onlevel.vocabulary import make_vocabulary

__all__ = ["AsyncClient", "Client", "OnlevelError", "make_vocabulary"]

"""Calls to the other server's chat completions, with its failures as onlevel's errors."""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai
import orjson

from onlevel.errors import (
    ContextLengthExceeded,
    FailedPrecondition,
    InvalidArgument,
    ResourceExhausted,
    Unavailable,
)
from onlevel_settings.llm import LlmSettings

Json = dict[str, Any]

# OpenAI and vLLM speak of the context's length, and llama-server of its size.
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)")


class Upstream:
    """The client library retries a 429, a 5xx, a time-out and a failed connection, twice each."""

    def __init__(self, url: str, settings: LlmSettings) -> None:
        if not settings.remote_model:
            raise FailedPrecondition("--remote-model: give the model's name at that server")
        self._model = settings.remote_model
        self._key = settings.remote_api_key.get_secret_value() if settings.remote_api_key else ""
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key="unused",
            timeout=settings.remote_timeout_s,
            # The library's own would close itself in whichever event loop happened to collect it.
            http_client=openai.DefaultAsyncHttpxClient(),
        )
        # The library adds headers from the environment that are meant for OpenAI, such as its key
        # and account. Every one but these is left out.
        self._headers: Json = dict.fromkeys(self._client.default_headers, openai.omit)
        self._headers |= dict.fromkeys(("Accept", "Content-Type"), "application/json")
        self._headers["Authorization"] = f"Bearer {self._key or 'none'}"

    async def complete(self, body: Json) -> Json:
        with self._domain_errors():
            create = self._client.chat.completions.with_raw_response.create
            response = await create(
                model=self._model, messages=[], extra_body=body, extra_headers=self._headers
            )
            completion: Json = orjson.loads(response.content)
            if not isinstance(completion, dict) or not completion.get("choices"):
                raise Unavailable("the LLM server's answer is not a chat completion")
            return completion

    async def stream(self, body: Json) -> AsyncGenerator[Json]:
        """The chunks as plain JSON: the library's own objects would take milliseconds a token."""
        create = self._client.chat.completions.with_streaming_response.create
        with self._domain_errors():
            async with create(
                model=self._model,
                messages=[],
                stream=True,
                extra_body=body,
                extra_headers=self._headers,
            ) as sse:
                async for line in sse.iter_lines():
                    if line.startswith("data:") and "[DONE]" not in line[:12]:
                        chunk = orjson.loads(line.removeprefix("data:"))
                        if "error" in chunk:
                            raise Unavailable(
                                f"the LLM server failed: {self._cause(chunk['error'])}"
                            )
                        yield chunk

    async def aclose(self) -> None:
        await self._client.close()

    @contextmanager
    def _domain_errors(self) -> Iterator[None]:
        try:
            yield
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise FailedPrecondition("the LLM server refuses llm.remote_api_key") from None
        except openai.NotFoundError as error:
            cause = self._cause(error.body)
            raise FailedPrecondition(f"check --model and --remote-model: {cause}") from None
        except openai.RateLimitError:
            raise ResourceExhausted("the LLM server is limiting the rate; try again soon") from None
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            refusal = f"the LLM server refuses: {self._cause(error.body)}"
            if _TOO_LONG.search(str(error.body)):
                raise ContextLengthExceeded(f"{refusal} {ContextLengthExceeded.MARK}") from None
            raise InvalidArgument(refusal) from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise Unavailable("the LLM server was silent for llm.remote_timeout_s") from None
        except (openai.OpenAIError, httpx2.HTTPError, orjson.JSONDecodeError) as error:
            raise Unavailable(f"the LLM server failed: {self._cause(error)}") from None

    def _cause(self, detail: object) -> str:
        """The server's own words reach onlevel's callers, so they must not hold its key."""
        text = str(detail.get("message", detail) if isinstance(detail, dict) else detail)
        return (text.replace(self._key, "…") if self._key else text)[:300]

"""Every HTTP route, as one ASGI app."""

import asyncio
from functools import partial

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.staticfiles import StaticFiles

from onlevel_host.assembly import Services
from onlevel_host.http import native, openai, responses, words
from onlevel_host.http.calls import Call
from onlevel_host.http.endpoint import Endpoint, Handler
from onlevel_host.http.errors import error_body
from onlevel_host.keys import METRICS_CALL

_PAGE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    # Browsers must revalidate on each visit, so that they never mix old and new JavaScript modules
    # after an upgrade.
    "cache-control": "no-cache",
}


def make_app(services: Services, *, chat: bool = True) -> Starlette:
    """With `chat=False`, for a process without an orchestrator, serves only health and metrics."""
    uploads = services.shares(words.MAX_UPLOADS, "uploads")

    async def health(_: Request) -> Response:
        return JSONResponse(
            {"status": services.health.status}, 200 if services.health.is_ready else 503
        )

    async def metrics(call: Call) -> None:
        page = await asyncio.to_thread(generate_latest, services.collector)
        await call.respond(Response(page, media_type=CONTENT_TYPE_LATEST))

    async def read_words(call: Call) -> None:
        with uploads.hold():
            await words.read_words(call)

    routes: list[BaseRoute] = [
        Route("/health", health),
        # KubeRay asks at this path whether a pod belongs in its Service.
        Route("/-/healthz", health),
        Route("/metrics", Endpoint(METRICS_CALL, metrics, services)),
    ]
    if chat:
        orchestrator = services.orchestrator
        complete_chat = partial(openai.complete_chat, orchestrator)
        calls: list[tuple[str, str, str, Handler]] = [
            ("POST", "/v1/chat/completions", "ChatCompletions", complete_chat),
            ("POST", "/v1/responses", "Responses", partial(responses.respond, orchestrator)),
            ("GET", "/v1/models", "Models", openai.list_models),
            ("GET", "/v1/models/{name}", "Models", openai.retrieve_model),
            ("POST", "/v1/score", "Score", partial(native.score, orchestrator)),
            ("POST", "/v1/rewrite", "Rewrite", partial(native.rewrite, orchestrator)),
            ("GET", "/v1/info", "Info", partial(native.info, orchestrator)),
            ("POST", "/v1/words", "Words", read_words),
        ]
        for method, path, name, answer in calls:
            routes.append(Route(path, Endpoint(name, answer, services), methods=[method]))
        routes += _page_routes()
    cors = Middleware(CORSMiddleware, services.settings.http_origins, ["GET", "POST"], ["*"])
    return Starlette(
        routes=routes, middleware=[cors], exception_handlers={HTTPException: _http_error_response}
    )


def _page_routes() -> list[Route]:
    """The web page's files need no API key: they hold no data, and the page prompts for the key."""
    files = StaticFiles(packages=[("onlevel_web", "static")])

    async def file(request: Request, name: str = "") -> Response:
        response = await files.get_response(name or request.path_params["name"], request.scope)
        response.headers.update(_PAGE_HEADERS)
        return response

    return [
        Route("/", partial(file, name="index.html")),
        Route("/study", partial(file, name="study.html")),
        Route("/static/{name}", file),
    ]


async def _http_error_response(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    content = error_body(error.detail, error.status_code)
    return JSONResponse(content, error.status_code, error.headers)

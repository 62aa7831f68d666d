"""Maps errors to HTTP statuses and to OpenAI's error format."""

from http import HTTPStatus

from grpc import StatusCode

from onlevel.errors import ContextLengthExceeded, OnlevelError, ResourceExhausted

_STATUSES = {
    StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    StatusCode.FAILED_PRECONDITION: HTTPStatus.BAD_REQUEST,
    StatusCode.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    StatusCode.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    StatusCode.DEADLINE_EXCEEDED: HTTPStatus.REQUEST_TIMEOUT,
    StatusCode.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    StatusCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}


class PermissionDenied(OnlevelError):
    """The request's Origin or Host header shows that it may come from another site's page."""

    code = StatusCode.PERMISSION_DENIED


class TooLarge(ResourceExhausted):
    """The body is over its limit, so trying again will not help."""


def status_of(error: OnlevelError) -> HTTPStatus:
    if isinstance(error, TooLarge):
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return _STATUSES.get(error.code, HTTPStatus.INTERNAL_SERVER_ERROR)


def code_of(error: OnlevelError) -> str:
    is_too_long = isinstance(error, ContextLengthExceeded)
    return "context_length_exceeded" if is_too_long else error.code.name.lower()


def error_body(message: str, status: int, code: str | None = None) -> dict[str, object]:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}

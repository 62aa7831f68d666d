"""The errors that callers see. They are the same whether onlevel runs in process or over gRPC."""

import grpc


class OnlevelError(Exception):
    """An error whose message is meant for the caller."""

    code = grpc.StatusCode.INTERNAL


class InvalidArgument(OnlevelError):
    """The input is wrong. The message names the field or file."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class ContextLengthExceeded(InvalidArgument):
    """The messages are too long for the model."""

    MARK = "(context_length_exceeded)"
    """Ends the message, since gRPC has no status code for this."""


class NotFound(OnlevelError):
    """A vocabulary was named by an id that the server does not hold: send it again."""

    code = grpc.StatusCode.NOT_FOUND


class FailedPrecondition(OnlevelError):
    """The server is not set up for this request, for example its model can't be loaded."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class ResourceExhausted(OnlevelError):
    """A limit was reached."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class Unauthenticated(OnlevelError):
    """The API key is missing or wrong."""

    code = grpc.StatusCode.UNAUTHENTICATED


class Unavailable(OnlevelError):
    """A service can't be reached."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceeded(OnlevelError):
    """The call ran out of time."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


def from_rpc_error(error: grpc.RpcError) -> OnlevelError:
    """Converts a gRPC error to the `OnlevelError` subclass for its status code."""
    if (error.details() or "").endswith(ContextLengthExceeded.MARK):
        return ContextLengthExceeded(error.details())
    kinds = {kind.code: kind for kind in OnlevelError.__subclasses__()}
    # A server returns CANCELLED when it is overloaded or shutting down, so that status is treated
    # as Unavailable, which the clients retry.
    kinds[grpc.StatusCode.CANCELLED] = Unavailable
    return kinds.get(error.code(), OnlevelError)(error.details())

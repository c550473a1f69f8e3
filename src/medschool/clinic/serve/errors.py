"""Failures in the shape that OpenAI's clients read."""

from typing import Any

from medschool.errors import InputError, MedschoolError, TooLongError
from medschool.web import Stopping, failure

_TYPES = {401: "authentication_error", 429: "rate_limit_error"}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}


class ApiError(Exception):
    """`param` is the field at fault. The message quotes nothing of a prompt."""

    def __init__(
        self, status: int, message: str, *, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.param, self.code = status, param, code
        self.headers = _HEADERS.get(status)

    def to_dict(self) -> dict[str, Any]:
        usual = "invalid_request_error" if self.status < 500 else "server_error"
        kind = _TYPES.get(self.status, usual)
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }


def invalid(param: str, why: str) -> ApiError:
    return ApiError(400, f"`{param}`: {why}", param=param, code="invalid_value")


def unsupported(param: str, advice: str = "Leave it out.") -> ApiError:
    message = f"`{param}` is not supported. {advice}"
    return ApiError(400, message, param=param, code="unsupported_parameter")


def explained(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case Stopping():
            return ApiError(503, "The server is stopping. Try again once it is back.")
        case TooLongError():
            return ApiError(400, str(error), code="context_length_exceeded")
        case InputError():
            return ApiError(400, str(error))
    problem = failure(error)
    if isinstance(error, MedschoolError):  # it may name the server's files
        return ApiError(problem.status, "The model is not available. The server's log says why.")
    return ApiError(problem.status, f"{problem.title}. Its log says where.")

"""The types that read an agent's request, and the error that refuses a bad one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse

from console import responses
from skills_app.spec import documents, jsontext
from skills_app.spec.problems import InputError, Problem
from skills_app.spec.skill import Part

_Shape = TypeVar("_Shape", bound=Part)
_Value = TypeVar("_Value")

LONGEST_WAIT = 300


class Refused(Exception):
    def __init__(
        self, status: int, detail: str = "", problems: Iterable[Problem] = (), retry_after: int = 1
    ) -> None:
        super().__init__(detail)
        self.retry_after = retry_after
        self.status, self.document = status, responses.problem_document(status, detail, problems)

    def response(self) -> JSONResponse:
        later = {"Retry-After": str(self.retry_after)}
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: later, 503: later}.get(self.status)
        return JSONResponse(self.document, self.status, headers, responses.PROBLEM_MEDIA_TYPE)


async def read_body(request: Request, most_bytes: int, too_large: str) -> bytes:
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise Refused(413, too_large)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise Refused(413, too_large)
    return bytes(body)


@dataclass(frozen=True)
class Body(Generic[_Shape]):
    """A route's JSON body. The same type parses it and describes it in OpenAPI."""

    shape: type[_Shape]
    description: str
    most_bytes: int
    too_large: str
    is_required: bool = True

    async def read(self, request: Request) -> _Shape:
        body = await read_body(request, self.most_bytes, self.too_large)
        try:
            return self.shape.model_validate(jsontext.loads(body if body or self.is_required else b"{}"))
        except InputError as error:
            raise Refused(400, problems=error.problems) from None
        except ValidationError as error:
            raise Refused(422, problems=documents.problems_of(error)) from None


@dataclass(frozen=True)
class Parameter(Generic[_Value]):
    """A query parameter or a header. The same type parses it and describes it in OpenAPI."""

    name: str
    place: Literal["query", "header", "path"]
    shape: Any
    default: _Value
    description: str = ""
    # The reply to a value that does not fit the type.
    refusal: str = ""

    def read(self, request: Request) -> _Value:
        return self.parse(request.headers if self.place == "header" else request.query_params)

    def parse(self, given: Mapping[str, str]) -> _Value:
        try:
            return self._adapter.validate_python(given[self.name]) if self.name in given else self.default
        except ValidationError:
            raise Refused(400, self.refusal) from None

    @cached_property
    def _adapter(self) -> TypeAdapter[_Value]:
        return TypeAdapter(self.shape)


def wait_parameter(default: float, description: str) -> Parameter[float]:
    capped = AfterValidator(lambda seconds: min(seconds, LONGEST_WAIT))
    return Parameter(
        "wait",
        "query",
        Annotated[float, Field(ge=0), BeforeValidator(float), capped],
        default,
        f"{description} At most {LONGEST_WAIT} seconds count.",
        refusal="`wait` must be a number of seconds, 0 or more.",
    )


IDEMPOTENCY_KEY: Parameter[str | None] = Parameter(
    "Idempotency-Key",
    "header",
    Annotated[str, Field(max_length=255), AfterValidator(lambda key: key or None)],
    None,
    "Within a day, the same key returns the same run.",
    refusal="An Idempotency-Key can hold at most 255 characters.",
)

"""REDIS_URL, read once for Celery and for our own clients, whose libraries would each read it differently."""

from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured

if TYPE_CHECKING:
    import redis.asyncio

_SENTINEL_PORT = 26379
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_FORMS = (
    "REDIS_URL must look like redis://host:6379/0, rediss://host:6380/0 or "
    "sentinel://host:26379/0;sentinel://other:26379/0?master_name=name."
)


class RedisAddress:
    def __init__(self, url: str) -> None:
        self._is_sentinel = url.startswith("sentinel://")
        try:
            self._nodes = [urlsplit(each) for each in (url.split(";") if self._is_sentinel else [url])]
            self._sentinels = [(each.hostname, each.port or _SENTINEL_PORT) for each in self._nodes]
        except ValueError:
            raise ImproperlyConfigured(_FORMS) from None
        first = self._nodes[0]
        query = dict(pair for each in self._nodes for pair in parse_qsl(each.query))
        self._master, password = query.pop("master_name", ""), query.pop("sentinel_password", None)
        self._tls = _tls_options(query) if first.scheme == "rediss" or query.pop("ssl", "") == "true" else {}
        self._database = query.pop("db", "") or next(
            filter(None, (each.path[1:] for each in self._nodes)), "0"
        )
        is_known = all(
            each.scheme == first.scheme and (each.hostname or not self._master) for each in self._nodes
        )
        if not (
            is_known
            and first.scheme in ("redis", "rediss", "sentinel")
            and self._is_sentinel == bool(self._master)
            and self._database.isdecimal()
        ):
            raise ImproperlyConfigured(_FORMS)
        if unused := sorted(name for name in query if name.startswith("ssl")):
            raise ImproperlyConfigured(
                f"REDIS_URL has no use for {unused[0]}. With rediss://, or with ssl=true for Sentinel, "
                f"it takes {', '.join(_TLS_FILES)}, ssl_cert_reqs and ssl_check_hostname."
            )
        self._query = urlencode(query)
        self._sentinel_options = {"password": password, "ssl": bool(self._tls), **self._tls}

    def client(self, **options: Any) -> "redis.Redis":
        import redis

        return cast("redis.Redis", self._connect(redis, options))

    def async_client(self, **options: Any) -> "redis.asyncio.Redis":
        import redis.asyncio

        return cast("redis.asyncio.Redis", self._connect(redis.asyncio, options))

    def celery_settings(self, **timeouts: float) -> dict[str, Any]:
        options: dict[str, Any] = {**timeouts, "max_retries": 0}
        if self._is_sentinel:
            options |= {"master_name": self._master, "sentinel_kwargs": self._sentinel_options | timeouts}
        return {
            "broker_url": ";".join(self._urls()),
            "broker_use_ssl": self._tls,
            "broker_transport_options": options,
        }

    def _urls(self) -> list[str]:
        """Gives each node the first one's credentials, since Celery takes those of whichever it tries."""
        user = "".join(self._nodes[0].netloc.rpartition("@")[:2])
        scheme = self._nodes[0].scheme if self._is_sentinel or not self._tls else "rediss"
        query = f"?{self._query}" if self._query else ""
        return [
            f"{scheme}://{user}{each.netloc.rpartition('@')[2]}/{self._database}{query}"
            for each in self._nodes
        ]

    def _connect(self, library: ModuleType, options: dict[str, Any]) -> Any:
        if not self._is_sentinel:
            return library.Redis.from_url(self._urls()[0], **self._tls, **options)
        asking = {"socket_timeout": 2, "socket_connect_timeout": 2, **self._sentinel_options}
        return library.Sentinel(self._sentinels, sentinel_kwargs=asking).master_for(
            self._master,
            db=int(self._database),
            username=unquote(self._nodes[0].username or "") or None,
            password=unquote(self._nodes[0].password or "") or None,
            ssl=bool(self._tls),
            **self._tls,
            **options,
        )


def _tls_options(query: dict[str, str]) -> dict[str, Any]:
    """Takes them out of the query. Left to itself, Celery would not check the server's certificate."""
    demand = query.pop("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In REDIS_URL, ssl_cert_reqs must be required, optional or none.")
    checks_name = query.pop("ssl_check_hostname", "").lower() != "false" and demand != "none"
    files = {name: query.pop(name) for name in _TLS_FILES if name in query}
    if missing := [path for path in files.values() if not Path(path).is_file()]:
        raise ImproperlyConfigured(f"REDIS_URL names {missing[0]}, which is no file.")
    return {"ssl_cert_reqs": demand, "ssl_check_hostname": checks_name, **files}

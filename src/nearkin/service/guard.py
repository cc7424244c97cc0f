"""Who may ask, and how much they may send.

With a token, every request for data must carry it, and no other site's page can know it. With none, the service
listens on loopback, and what remains is the user's own browser. A page elsewhere can make it send a request, which
its `Origin` or `Sec-Fetch-Site` gives away; or it can point its own name at this machine, which `Host` gives away.
"""

import ipaddress
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearkin.service.messages import MOST_BYTES, problem

WITHOUT_DATA, FOLDERS_WITHOUT_DATA = {"/", "/docs", "/health"}, ("/pages/", "/styles/", "/swagger/")
POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
TOO_LARGE = f"The body is over {MOST_BYTES >> 20} MB. Send fewer rows at a time."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, received = Headers(scope=scope), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MOST_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        refusal = self._refuse_caller(scope, headers) or _refuse_body(scope, headers)
        return await (refusal or self.app)(scope, receive_within_limit, send_with_headers)

    def _refuse_caller(self, scope: Scope, headers: Headers) -> Response | None:
        host, path = headers.get("host", ""), scope["path"]
        if self.token is None and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            return problem(403, "With no token, the Host must be localhost. To use another name, serve with a token.")
        if path in WITHOUT_DATA or path.startswith(FOLDERS_WITHOUT_DATA):
            return None
        if self.token is not None:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), self.token.encode()):
                return None
            return problem(
                401, 'Send the token in the header "Authorization: Bearer TOKEN".', {"WWW-Authenticate": "Bearer"}
            )
        own = f"http://{host}"
        if headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return problem(403, "The Origin is another site, whose pages may not use this service.")
        return None


def _refuse_body(scope: Scope, headers: Headers) -> Response | None:
    if int(headers.get("content-length", 0)) > MOST_BYTES:
        return problem(413, TOO_LARGE)
    if (
        scope["method"] == "POST"
        and headers.get("content-type", "").split(";")[0].strip().lower() != "application/json"
    ):
        return problem(415, 'Send JSON, with the header "Content-Type: application/json".')
    return None

"""Authenticates a request, and gives its handler the key's view of the home."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from hmac import compare_digest
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.security import APIKeyHeader

from coil_assets.config.console import get_console_units
from coil_assets.config.permissions import Permission
from coil_assets.config.units import UnitSystem
from coil_assets.errors import CoilSyncError, StoreError
from coil_assets.pipeline.run import get_utc_now
from coil_assets.reporting.freshness import InventoryFreshness, get_freshness
from coil_assets.reporting.lookup import CoilLookup, SearchResult
from coil_assets.reporting.scope import ReportScope
from coil_assets.reporting.search import Search
from coil_assets.services.status import SyncStatus, get_sync_statuses
from coil_assets.store.base import Store
from coil_assets.store.repositories.access_keys import AccessKey, find_active_key
from coil_assets.web.access import Access, ForbiddenError
from coil_assets.web.console import Console
from coil_assets.web.keys import hash_secret

KEY_COOKIE = "coil_sync_key"

_authorization_header = APIKeyHeader(
    name="Authorization",
    scheme_name="ApiKey",
    description="The word `ApiKey`, a space, and a key from `coil-sync keys new`.",
    auto_error=False,
)


class UnknownKeyError(CoilSyncError):
    """The request has no key, or one that is revoked or was never created."""

    def __init__(self, *, has_secret: bool) -> None:
        self.has_secret = has_secret
        super().__init__(
            "That key is not known, or has been revoked. Ask for a new one."
            if has_secret
            else "A key is needed. Send the header 'Authorization: ApiKey YOUR_KEY'."
        )


@dataclass(frozen=True)
class RequestContext(Access):
    console: Console
    request: Request
    now: datetime
    # The CSRF token: another site can make a browser send its cookie, but cannot read this.
    form_token: str

    @property
    def lookup(self) -> CoilLookup:
        return CoilLookup(self.configuration, self.store)

    @property
    def unit_system(self) -> UnitSystem:
        return get_console_units(self.configuration)

    def redirect(self, path: str, notice: str) -> RedirectResponse:
        """Follow a POST with a GET of `path`, whose page shows `notice`."""
        self.console.notices[self.key.name] = notice
        return RedirectResponse(path, 303)

    def get_freshness(self, inventories: Sequence[str]) -> list[InventoryFreshness]:
        return get_freshness(self.configuration, self.store, inventories, self.now)

    def get_sync_statuses(self, permission: Permission | None = None) -> list[SyncStatus]:
        visible_names = self.get_status_names(permission)
        return [
            replace(status, warnings=list(filter(self.can_see_warning, status.warnings)))
            for status in get_sync_statuses(self.configuration, self.store, self.now)
            if status.name in visible_names and (status.type or self.is_admin)
        ]

    def create_scope(self, *inventory_names: str, system: UnitSystem | None = None) -> ReportScope:
        """Of the named inventories, or of all readable ones. By default in the console's units."""
        inventories = self.get_inventories(*inventory_names)
        return ReportScope(
            self.configuration,
            self.store,
            inventories,
            self.now,
            system or self.unit_system,
            includes_costs=self.can_read_costs(inventories),
            includes_orders=self.can_read_orders(inventories),
            shared_cache=self.console.result_cache,
        )

    def get_order_omissions(self, scope: ReportScope) -> list[str]:
        message = "Open orders are left out, because this key lacks Read on their sync."
        return [] if scope.includes_orders else [message]

    def search_coils(
        self, inventories: Sequence[str], search: Search, skip: int, take: int
    ) -> SearchResult:
        cache = self.console.stock_cache
        return self.lookup.search_coils(cache, inventories, search, skip=skip, take=take)


async def authenticate_request(
    request: Request, header: Annotated[str | None, Depends(_authorization_header)]
) -> AsyncIterator[RequestContext]:
    scheme, _, secret = (header or "").partition(" ")
    # A reverse proxy may send an Authorization header of its own.
    uses_cookie = scheme.lower() != "apikey"
    secret = request.cookies.get(KEY_COOKIE, "") if uses_cookie else secret.strip()
    limit_request(request, secret)
    async with request.app.state.request_slots:
        with ExitStack() as exit_stack:
            context = await run_in_threadpool(_create_context, request, secret, exit_stack)
            request.state.context = context
            if uses_cookie and request.method == "POST":
                await _require_form_token(context)
            yield context


def get_client_address(request: Request) -> str:
    """Behind a reverse proxy on loopback, Uvicorn takes it from `X-Forwarded-For`."""
    return request.client.host if request.client else ""


def limit_request(request: Request, secret: str) -> None:
    """Refuse a request that has no secret or exceeds a rate limit, without using the store."""
    if not secret:
        raise UnknownKeyError(has_secret=False)
    console: Console = request.app.state.console
    console.rate_limits.limit_key(hash_secret(secret), get_client_address(request))


def verify_key(console: Console, store: Store, secret: str) -> AccessKey:
    digest = hash_secret(secret)
    key = find_active_key(store, digest)
    console.rate_limits.record_verification(digest, is_valid=key is not None)
    if key is None:
        raise UnknownKeyError(has_secret=True)
    return key


def _create_context(request: Request, secret: str, exit_stack: ExitStack) -> RequestContext:
    console: Console = request.app.state.console
    store = exit_stack.enter_context(console.borrow_store())
    try:
        key = verify_key(console, store, secret)
    except StoreError:
        # A server restart closes the pooled connections, but a new one may succeed.
        exit_stack.close()
        console.close()
        store = exit_stack.enter_context(console.borrow_store())
        key = verify_key(console, store, secret)
    form_token = sha256(f"form {secret}".encode()).hexdigest()
    configuration = console.get_configuration()
    return RequestContext(key, configuration, store, console, request, get_utc_now(), form_token)


async def _require_form_token(context: RequestContext) -> None:
    token = (await context.request.form()).get("token")
    if not compare_digest(str(token).encode(), context.form_token.encode()):
        raise ForbiddenError("That form did not come from this console. Reload the page and retry.")


# The store connection is released before the response is sent, so a slow client holds none.
AUTHENTICATED = Depends(authenticate_request, scope="function")
Context = Annotated[RequestContext, AUTHENTICATED]

"""Links to the pages for a phone. Whoever has one can use it, so none is ever stored or logged."""

import hashlib
import re
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from csconsole.config import Config
from csconsole.errors import BadInput
from csconsole.store import events, notes
from csconsole.store.sql import Sql

if TYPE_CHECKING:
    from itsdangerous import URLSafeSerializer

DAYS, MOST_DAYS = 7, 366
PATH = "/p/"

# A chat takes _ for italics, and leaves a last - or . out of a link. So each is spelt with a Z.
_SPELT = "Z-_."


@dataclass(frozen=True)
class Scope:
    """What a link shows and can do. An operator's with no site has them all."""

    site: str | None = None
    is_reviewer: bool = False

    @property
    def name(self) -> str:
        return "reviewer" if self.is_reviewer else "operator"

    def __str__(self) -> str:
        whose = "a reviewer's link" if self.is_reviewer else "an operator's link"
        return f"{whose} for {self.site}" if self.site else whose

    def covers(self, site: str | None) -> bool:
        return self.site in (None, site)


def make(sql: Sql, config: Config, scope: Scope, days: float = DAYS) -> str:
    if not config.public_url:
        raise BadInput(
            "A link needs an address that a phone can reach. "
            f'Set public_url = "https://…" under [http] in {config.path.name}.'
        )
    ends_at = int(time.time() + days * 86_400)
    signed = _serializer(sql, config).dumps([scope.site, int(scope.is_reviewer), ends_at])
    token = re.sub(r"[Z\-_.]", lambda found: f"Z{_SPELT.index(found[0])}", signed)
    return f"{config.public_url}{PATH}{token}"


def scope_of(sql: Sql, config: Config, token: str) -> Scope | None:
    """None for a link that is wrong, expired or revoked."""
    from itsdangerous import BadData

    if not config.public_url:
        return None
    signed = re.sub("Z([0-3])", lambda found: _SPELT[int(found[1])], token)
    try:
        site, is_reviewer, ends_at = _serializer(sql, config).loads(signed)
    except BadData:
        return None
    return Scope(site, bool(is_reviewer)) if time.time() < ends_at else None


def revoke(sql: Sql, now: float) -> None:
    notes.renew(sql, notes.LINK_SALT)
    events.add(sql, now, "revoked", "Revoked all links.", by_operator=True)


def _serializer(sql: Sql, config: Config) -> "URLSafeSerializer":
    from itsdangerous import URLSafeSerializer

    assert config.http
    how = {"key_derivation": "hmac", "digest_method": hashlib.sha256}
    salt = f"links {notes.get(sql, notes.LINK_SALT) or 0}"
    return URLSafeSerializer(config.http.token, salt, signer_kwargs=how)

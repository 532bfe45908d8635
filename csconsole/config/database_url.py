"""`engine.database` as the URL of a PostgreSQL database."""

import re

# The password reaches to the last @, so that one with an unescaped / or @ is still all hidden.
_PASSWORD = re.compile(r"^(\w+://[^:/@]*):(.*)@")
_PARAMETER = re.compile(r"[?&]\w*password=([^&]*)")


def is_url(database: str) -> bool:
    return database.startswith(("postgresql://", "postgres://"))


def without_password(url: str) -> str:
    """For messages. The parameters go too, since they can hold one."""
    return _PASSWORD.sub(r"\1@", url).partition("?")[0]


def passwords_in(url: str) -> list[str]:
    login = _PASSWORD.match(url)
    return [*([login[2]] if login else []), *_PARAMETER.findall(url)]

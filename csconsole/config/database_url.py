"""`engine.database` as the URL of a PostgreSQL database."""

import re

# The password reaches to the last @, so that one with an unescaped / or @ is still all hidden.
_PASSWORD = re.compile(r"^(\w+://[^:/@]*):(.*)@")
_PARAMETER = re.compile(r"[?&]\w*password=([^&]*)")
# Another scheme, a slip in ours, a login with no scheme, or libpq's `host=… dbname=…`.
_SERVER = re.compile(r"://|^postgres(ql)?(:|//)|^[^/]*:.*@|(^|\s)(host|dbname)=", re.IGNORECASE)


def is_url(database: str) -> bool:
    return database.startswith(("postgresql://", "postgres://"))


def is_mistyped_url(database: str) -> bool:
    """As a path it would make a SQLite file, perhaps with the password in its name."""
    return not is_url(database) and bool(_SERVER.search(database))


def without_password(url: str) -> str:
    """For messages. The parameters go too, since they can hold one."""
    return _PASSWORD.sub(r"\1@", url).partition("?")[0]


def passwords_in(url: str) -> list[str]:
    login = _PASSWORD.match(url)
    return [*([login[2]] if login else []), *_PARAMETER.findall(url)]

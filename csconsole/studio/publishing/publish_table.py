"""A site's `publish` table."""

from pathlib import PurePosixPath
from string import Formatter
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from csconsole.config import Table
from csconsole.config.field_types import HttpUrl
from csconsole.errors import nearest

# For each destination: the keys that it needs, and those that it also takes.
BUILT_IN = {
    "folder": (("folder",), ("permalink", "shared")),
    "git": (("remote", "folder"), ("branch", "permalink")),
    "wordpress": (("user", "password"), ("url",)),
}
OWN = ((), ("options",))
PLACEHOLDERS = ("slug", "year", "month", "day")


class PublishTable(Table):
    """`to` is "folder", "git", "wordpress", or the import path of a user's own destination."""

    to: str
    folder: str = ""
    permalink: str = ""
    shared: bool = False  # Every machine of a cluster sees the same folder.
    remote: str = Field("", repr=False)
    branch: str = ""
    url: HttpUrl | None = None
    user: str = ""
    password: str = Field("", repr=False)
    options: dict[str, Any] = Field(default_factory=dict, repr=False)

    @property
    def local(self) -> bool:
        """Whether nothing leaves this machine, so that a simulated workspace may publish here."""
        return self.to == "folder"

    @field_validator("to")
    @classmethod
    def _known(cls, to: str) -> str:
        if to.lower() in BUILT_IN:
            return to.lower()
        if "/" in to and ".py" not in to:
            raise ValueError(
                f"it names a kind of destination, not a place. {nearest('', BUILT_IN)}"
            )
        if "." not in to and ":" not in to:
            raise ValueError(
                f'there is no destination "{to}". {nearest(to, BUILT_IN)} '
                'Your own is written like "ghost.py:Ghost"'
            )
        return to

    @field_validator("*")
    @classmethod
    def _applies(cls, value: Any, info: ValidationInfo) -> Any:
        if to := info.data.get("to"):
            needed, optional = BUILT_IN.get(to, OWN)
            if info.field_name not in needed + optional:
                raise ValueError(f'to = "{to}" takes only {", ".join(needed + optional)}')
        return value

    @field_validator("folder")
    @classmethod
    def _inside_the_repository(cls, folder: str, info: ValidationInfo) -> str:
        path = PurePosixPath(folder)
        if info.data.get("to") == "git" and (path.is_absolute() or {"..", "~"} & set(path.parts)):
            raise ValueError('it should be a path inside the repository, like "content/posts"')
        return folder

    @field_validator("permalink")
    @classmethod
    def _has_a_slug(cls, permalink: str) -> str:
        fields = [field[1:] for field in Formatter().parse(permalink) if field[1] is not None]
        allowed = [(name, "", None) for name in PLACEHOLDERS]
        if allowed[0] not in fields or any(field not in allowed for field in fields):
            raise ValueError(
                'it should be like "/posts/{slug}/", and may also hold {year}, {month} and {day}'
            )
        return permalink

    @field_validator("url")
    @classmethod
    def _no_login(cls, url: str | None) -> str | None:
        if url and "@" in urlsplit(url).netloc:
            raise ValueError("the login belongs in user and password, not in the URL")
        return url

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if missing := [key for key in BUILT_IN.get(self.to, OWN)[0] if not getattr(self, key)]:
            raise ValueError(f'to = "{self.to}" also needs {" and ".join(missing)}')
        return self

"""Every key of a `[sites.NAME.studio]` table, with its limits and default."""

import json
import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from csconsole import checks as built_in
from csconsole.config import Table
from csconsole.config.field_types import Cron, HttpUrl, Number
from csconsole.studio.publishing import PublishTable
from csconsole.studio.publishing.content import OWN_FIELDS
from csconsole.studio.search.ranking import LONGEST_QUERY


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _known_language(code: str) -> str:
    try:
        built_in.language(code)
    except ValueError as error:
        raise ValueError(str(error).removeprefix("checks.language: ")) from None
    return code


def _front_matter(fields: dict[str, Any]) -> dict[str, Any]:
    """As JSON, which is how it is stored and written. A date becomes text."""
    for name in fields:
        if name.lower() in OWN_FIELDS:
            raise ValueError(f'the studio writes "{name}" itself')
        if not re.fullmatch(r"[^\W\d][\w-]*", name):
            raise ValueError(f'"{name}" should be one word of letters, digits, - and _')
    if len({name.lower() for name in fields}) < len(fields):
        raise ValueError("two of its fields differ only in letter case")
    text = json.dumps(
        fields, ensure_ascii=False, allow_nan=False, default=lambda at: at.isoformat()
    )
    if re.search("[\x7f-\x9f\ufeff\ufffe\uffff]", text):
        raise ValueError("it holds a control character, which YAML forbids")
    return dict(json.loads(text))


Listed = BeforeValidator(_one_or_more)
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Subject = Annotated[Text, StringConstraints(max_length=LONGEST_QUERY)]


class SearchConsoleTable(Table):
    key_file: Text
    property: Text


class StudioTable(Table):
    url: HttpUrl
    language: Annotated[Text, AfterValidator(_known_language)] = "en"
    audience: Text = "general readers"
    voice: Text = "plain, direct and practical"
    topics: Annotated[list[Subject], Listed] = Field(default_factory=list)
    articles_per_cycle: Annotated[int, Field(ge=0, le=100), Number] = 1
    refreshes_per_cycle: Annotated[int, Field(ge=0, le=100), Number] = 0

    sources: Annotated[list[Text], Listed] = Field(default_factory=list, repr=False)
    feeds: Annotated[list[HttpUrl], Listed] = Field(default_factory=list, repr=False)
    web_search: bool = False
    min_sources: Annotated[int, Field(ge=1, le=8), Number] = 2
    allow_private: bool | list[Text] = False

    min_words: Annotated[int, Field(ge=1, le=4000), Number] = 400
    max_words: Annotated[int, Field(ge=1, le=4000), Number] = 1500
    checks: Annotated[list[dict[str, Any]], Listed] = Field(default_factory=list)
    writers: dict[Text, Text] = Field(default_factory=dict)
    prompts: Text | None = None

    auto_publish: bool = False
    publish_cron: Cron | None = None
    images: Text | None = None
    publish: PublishTable | None = None
    front_matter: Annotated[dict[str, Any], AfterValidator(_front_matter)] = Field(
        default_factory=dict
    )

    brand: Annotated[list[Text], Listed] | None = None
    search_console: SearchConsoleTable | None = None

    @field_validator("allow_private", mode="before")
    @classmethod
    def _switch_or_hosts(cls, value: Any) -> Any:
        hosts = isinstance(value, list) and all(isinstance(host, str) and host for host in value)
        if not (hosts or isinstance(value, bool)):
            raise ValueError('it should be true, false or a list of hosts, like ["wiki.lan"]')
        return value

    @model_validator(mode="after")
    def _room_to_write(self) -> Self:
        if self.min_words >= self.max_words:
            raise ValueError(
                f"min_words ({self.min_words}) should be below max_words ({self.max_words})"
            )
        return self

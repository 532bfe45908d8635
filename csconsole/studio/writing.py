"""Writes and optimises an article. Each call carries the checks of the text that it produces.

No check is a closure: each is a function of this module with plain arguments, so that a golden case
can name it.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel

from csconsole import Job, checks
from csconsole.judge.markdown import links
from csconsole.judge.specs import from_spec
from csconsole.judge.verdicts import code_reasons
from csconsole.studio.brief import Brief
from csconsole.studio.finishing import Choices, Suggestion
from csconsole.studio.prompts import material
from csconsole.studio.publishing import Article, Post
from csconsole.studio.research import Fact
from csconsole.studio.site import Site
from csconsole.text import excerpt

TITLE_CHARACTERS = 10, 70
DESCRIPTION_CHARACTERS = 40, 170
MOST_INTERNAL_LINKS = 5
MOST_TAGS, LONGEST_ALT = 8, 200
# What a link must not be put into: code, a heading, another link or an address.
_NOT_PROSE = (
    r"(?s:```.*?```|~~~.*?~~~)|`[^`\n]*`|(?m:^(?:#|    ).*)|\[[^\[\]]*\](?:\(\S*)?|\w+://\S+"
)
# For a page that is live: its title, description and text, and the queries to serve better.
Refresh = Mapping[str, object]
# A check as config.toml and a golden case write it.
Spec = dict[str, Any]


class Link(BaseModel):
    words: str
    url: str


class Optimised(BaseModel):
    title: str
    description: str
    slug: str
    links: list[Link]


class Finished(Optimised):
    category: str | None = None
    tags: list[str] = []
    images: list[Suggestion] = []


def write(
    job: Job, site: Site, brief: Brief, facts: Sequence[Fact], refresh: Refresh | None = None
) -> str:
    """The article's body, in one context and from the facts and the brief alone."""
    subject, shown = brief.subject, _shown(facts)
    role, *others = site.writers
    if others:
        claims = [fact.claim for fact in facts]
        role = job.route("route", material("write", subject=subject, claims=claims), site.writers)
    body: str = job.ask(
        "write",
        role=role,
        **_prompts(site, "write", refresh, subject=subject, facts=shown, **brief.for_writer),
        max_tokens=8192 + 3 * site.settings.max_words,
        checks=[
            *map(from_spec, _body_checks(site, brief, facts)),
            checks.rubric(
                criteria(site, brief),
                context={"subject": subject, "facts": shown, **brief.for_writer},
            ),
        ],
    )
    return body


def criteria(site: Site, brief: Brief) -> list[str]:
    """What the judge holds the body to. The brief's own words stay in the context, as material."""
    found = [site.prompts["rubric"]]
    if "voice" in site.settings.model_fields_set:
        found.append(f"The text is written in this voice: {site.settings.voice}")
    if brief.notes:
        found.append(
            "The text follows the notes of the brief in the context, as far as the facts allow"
        )
    if brief.keywords:
        found.append("The text uses each keyword of the brief in the context, in some form")
    return found


def optimise(
    job: Job,
    site: Site,
    brief: Brief,
    facts: Sequence[Fact],
    body: str,
    pages: Sequence[Post],
    refresh: Refresh | None = None,
    choices: Choices | None = None,
) -> tuple[Article, list[Suggestion]]:
    """The body with its title, links, category and the rest, and the images that fit it."""
    language, own = site.settings.language, site.settings.checks
    heading_checks: list[Spec] = [
        {"check": "language", "code": language},
        {"check": "no_leftovers"},
        {"check": "numbers_from", "source": [body, *brief.own_words]},
        {"check": "links_from", "allowed": []},
        *(spec for spec in own if spec["check"] == "avoids"),
    ]
    title_checks = [spec for spec in own if spec["check"] == "title"]
    urls, body_checks = [page.url for page in pages], _body_checks(site, brief, facts, pages)
    listed = [page.model_dump(include={"title", "url"}) for page in pages]
    offered = choices.offered(f"{brief.subject} {body}") if choices else {}
    asked: dict[str, Any] = {"brief": brief.asked} if brief.asked else {}
    prompts = _prompts(
        site,
        "optimise",
        refresh,
        subject=brief.subject,
        article=body,
        pages=listed,
        **asked,
        **offered,
    )
    if offered:
        prompts["system"] += f"\n\n{site.prompts['finish']}"
    extras = job.ask(
        "optimise",
        role="writer",
        **prompts,
        schema=Finished if offered else Optimised,
        checks=[
            checks.characters(*TITLE_CHARACTERS, field="title"),
            checks.characters(*DESCRIPTION_CHARACTERS, field="description"),
            checks.matches(r"\w", field="slug"),
            partial(heading_fits, heading_checks=heading_checks, title_checks=title_checks),
            partial(links_fit, body=body, urls=urls, body_checks=body_checks),
            *([partial(is_chosen_from, offered=offered)] if offered else []),
            checks.rubric(
                site.prompts["rubric"],
                context={
                    "subject": brief.subject,
                    "article": body,
                    "pages": listed,
                    **asked,
                    **offered,
                },
            ),
        ],
    )
    return _assembled(extras, body, language), getattr(extras, "images", [])


def is_chosen_from(extras: Finished, offered: Mapping[str, Any]) -> str | None:
    faults = [f"Give at most {MOST_TAGS} tags."] if len(extras.tags) > MOST_TAGS else []
    for kind, chosen in (
        ("categories", [extras.category] if extras.category else []),
        ("tags", extras.tags),
        ("images", [each.file for each in extras.images]),
    ):
        faults += [
            f'"{excerpt(name, 80)}" is not one of the listed {kind}. Copy one, or give none.'
            for name in chosen
            if name not in offered.get(kind, ())
        ]
    if not all(0 < len(each.alt.strip()) <= LONGEST_ALT for each in extras.images):
        faults.append(f"Give each image an alt text of at most {LONGEST_ALT} characters.")
    return " ".join(faults) or None


def with_link(body: str, link: Link) -> str | None:
    """The body with the first plain use of the words as a link, or None if there is none."""
    if not re.fullmatch(r"\w[^\[\]`*\n]*", link.words):
        return None
    for found in re.finditer(rf"{_NOT_PROSE}|(?<![\w!\\])({re.escape(link.words)})(?!\w)", body):
        if found[1]:
            address = link.url.replace(" ", "%20").replace("(", "%28").replace(")", "%29")
            return f"{body[: found.start()]}[{link.words}]({address}){body[found.end() :]}"
    return None


def has_no_title(body: str) -> str | None:
    if re.match(r"\s*(# |---\s*\n)", body):
        return "Begin with the first paragraph. The title and front matter are added later."
    return None


def shows_only(body: str, allowed: Sequence[str]) -> str | None:
    """Check the links as the publisher parses them, since it knows more spellings of one."""
    from csconsole.text.markup import safe_html

    known_links = checks.links_from(allowed)
    shown = re.findall(r'<a href="[^"]*">', safe_html(body))
    return known_links(body) or known_links(" ".join(shown))


def heading_fits(
    extras: Optimised, heading_checks: Sequence[Spec], title_checks: Sequence[Spec]
) -> str | None:
    reasons = _reasons(f"{extras.title}\n\n{extras.description}", heading_checks)
    return " ".join(reasons + _reasons(extras.title, title_checks)) or None


def links_fit(
    extras: Optimised, body: str, urls: Sequence[str], body_checks: Sequence[Spec]
) -> str | None:
    if len(extras.links) > MOST_INTERNAL_LINKS:
        return f"Give at most {MOST_INTERNAL_LINKS} links."
    linked: str | None = body
    for link in extras.links:
        if link.url not in urls:
            return f'"{link.url}" is not one of the listed pages. Use those, or no link.'
        if not (linked := with_link(linked or "", link)):
            return f'"{link.words}" is not in a paragraph of the article. Copy a phrase exactly.'
    if not extras.links:
        return None
    # The links have changed the body, and what is published must be what passed.
    return " ".join(_reasons(_assembled(extras, body).body, body_checks)) or None


def _assembled(extras: Optimised, body: str, language: str = "") -> Article:
    for link in extras.links:
        body = with_link(body, link) or body
    return Article(**extras.model_dump(exclude={"links", "images"}), body=body, language=language)


def _reasons(text: str, specs: Sequence[Spec]) -> list[str]:
    return code_reasons(text, [from_spec(spec) for spec in specs])


def _body_checks(
    site: Site, brief: Brief, facts: Sequence[Fact], pages: Sequence[Post] = ()
) -> list[Spec]:
    settings = site.settings
    quotations = [fact.quotation for fact in facts]
    allowed = {fact.url for fact in facts if fact.url} | {page.url for page in pages}
    allowed.update(links(brief.notes))
    return [
        {"check": f"{__name__}:has_no_title"},
        {"check": "structure", "headings": 2},
        {"check": "words", "min": settings.min_words, "max": settings.max_words},
        {"check": "complete"},
        {"check": "language", "code": settings.language},
        {"check": "no_repeats"},
        {"check": "no_leftovers"},
        {"check": "numbers_from", "source": [*quotations, *brief.own_words]},
        {"check": "quotes_from", "source": [*quotations, *brief.own_words]},
        {"check": f"{__name__}:shows_only", "allowed": sorted(allowed)},
        *(spec for spec in settings.checks if spec["check"] != "title"),
    ]


def _prompts(site: Site, task: str, refresh: Refresh | None, **parts: object) -> dict[str, Any]:
    system = site.prompts[task]
    if refresh:
        system, parts = f"{system}\n\n{site.prompts['refresh']}", parts | {"refresh": refresh}
    return {"system": system, "prompt": material(task, **parts)}


def _shown(facts: Sequence[Fact]) -> list[dict[str, str | None]]:
    return [
        {"claim": f.claim, "quotation": f.quotation, "source": f.source.title, "url": f.url}
        for f in facts
    ]

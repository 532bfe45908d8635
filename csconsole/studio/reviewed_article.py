"""An article as a person reviews it, and as it is after their edits."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from csconsole import Job, PermanentError
from csconsole.judge.words import count_words
from csconsole.studio.brief import Brief
from csconsole.studio.finishing import Choices
from csconsole.studio.publishing import Article, Image, Post
from csconsole.studio.publishing.revising import difference
from csconsole.studio.research import Fact
from csconsole.studio.site import Site
from csconsole.studio.writing import criteria
from csconsole.text import count, excerpt

_PARTS = re.compile(
    r"\s*(?:# +(?P<title>\S.*)(?:\n\s*|\Z))?"
    r"(?:> *(?i:description): *(?P<description>.*(?:\n>.*)*)\s*)?"
    r"(?P<body>(?s:.*))"
)


class Form(BaseModel):
    title: str
    description: str
    category: str | None = None
    tags: list[str] = []
    image: str | None = None
    image_alt: str = ""
    body: str


def as_markdown(article: Article) -> str:
    return f"# {article.title}\n\n> Description: {article.description}\n\n{article.body}"


def reviewed(job: Job, article: Article, context: str, choices: Choices | None = None) -> Article:
    """Wait for a person. With a category, tags or an image to choose, the draft has fields."""
    if not choices:
        text = job.review(
            "review", as_markdown(article), context=context, markdown=True, redraft="write"
        )
        return edited(article, text)
    draft = _as_form(article, choices)
    context += f"\n\n{_listed(choices)}"
    form = job.review("review", draft, context=context, markdown=True, redraft="write")
    image = article.image
    if (form.image, form.image_alt) != (draft.image, draft.image_alt):
        image = _chosen_image(article, choices, form.image, form.image_alt)
    filing = {"category": form.category, "tags": tuple(dict.fromkeys(form.tags)), "image": image}
    return _rewritten(article, form.title, form.description, form.body).model_copy(update=filing)


def edited(article: Article, released: str) -> Article:
    if released == as_markdown(article):
        return article
    parts = _PARTS.match(released.removeprefix("\ufeff").replace("\r\n", "\n"))
    assert parts
    description = (parts["description"] or "").replace("\n>", " ")
    return _rewritten(article, parts["title"] or "", description, parts["body"])


def _rewritten(article: Article, title: str, description: str, body: str) -> Article:
    """A title or description that was deleted stays as it was. A new title makes a new slug."""
    if not body.strip():
        raise PermanentError(
            "The edit left no article. Retry the job with `--from review`, or cancel it."
        )
    title = " ".join(title.split()) or article.title
    changes = {
        "title": title,
        "description": description.strip() or article.description,
        "slug": article.slug if title == article.title else title,
        "body": body,
        "with_images": article.with_images or body.strip() != article.body.strip(),
    }
    return Article.model_validate(article.model_dump() | changes)


def _as_form(article: Article, choices: Choices) -> Form:
    """Its schema allows what the site has, and what the article has already."""

    def one_of(*names: str | None) -> Any:
        return Literal[tuple(dict.fromkeys(filter(None, names))) or (None,)]

    file, tag = choices.file_of(article.image), one_of(*choices.terms.tags, *article.tags)
    schema: Any = create_model(
        "Draft",
        __base__=Form,
        category=(one_of(*choices.terms.categories, article.category) | None, None),
        tags=(list[tag], Field([], max_length=None if choices.terms.tags or article.tags else 0)),  # type: ignore[valid-type]
        image=(one_of(*choices.images, file) | None, None),
    )
    fields = article.model_dump(include={"title", "description", "category", "tags", "body"})
    form: Form = schema(**fields, image=file, image_alt=article.image.alt if article.image else "")
    return form


def _chosen_image(article: Article, choices: Choices, file: str | None, alt: str) -> Image | None:
    if not file:
        return None
    if article.image and file == choices.file_of(article.image):
        return Image.model_validate(article.image.model_dump() | {"alt": alt})
    if not alt.strip() or (article.image and alt == article.image.alt):  # It is of another picture.
        alt = choices.images[file].caption or re.sub("[-_]", " ", PurePosixPath(file).stem)
    return choices.image(file, alt)


def _listed(choices: Choices) -> str:
    kinds = {
        "category": choices.terms.categories,
        "tags": choices.terms.tags,
        "image": choices.images,
    }
    lines = (f"- {kind}: {_plain(', '.join(names))}" for kind, names in kinds.items() if names)
    return "## Choices\n\n" + "\n".join(lines)


def evidence(
    site: Site,
    brief: Brief,
    article: Article,
    facts: Sequence[Fact],
    nearest: Sequence[Post] = (),
    live_at: str | None = None,
    when: str = "at once",
) -> str:
    """What a reviewer wants beside the text: the verdict, and each source with its quotations."""
    own = ", ".join(name for name, _ in site.own_checks())
    lines = [
        "## Verdict",
        "",
        f"Passed: structure, length ({count(count_words(article.body), 'word')}), language, "
        f"repetition, and numbers, quotations and links from the sources{own and f'; {own}'}.",
        "",
        f"The judge passed: {_plain('. '.join(criteria(site, brief)))}",
        "",
        f"Releasing it replaces the text at {_plain(live_at)}."
        if live_at
        else f"Releasing it publishes `{article.slug}` to {_plain(_place(site))}, {when}.",
    ]
    for page in nearest[:1]:
        lines += [
            "",
            "## Nearest page",
            "",
            f"{_plain(page.title)} ({_plain(page.url or 'in the works')})",
        ]
    if brief.notes:
        lines += ["", "## Notes", "", _plain(brief.notes)]
    if brief.keywords:
        lines += ["", "## Keywords", "", _plain(", ".join(brief.keywords))]
    lines += ["", "## Sources"]
    for source in dict.fromkeys(fact.source for fact in facts):
        lines += ["", f"**{_plain(source.title or 'Untitled')}** ({_plain(source.url)})", ""]
        lines += [f"- “{_plain(fact.quotation)}”" for fact in facts if fact.source == source]
    return "\n".join(lines)


def change(before: Article, after: Article, queries: Sequence[str]) -> str:
    """What a refresh would do to a page, and for which searches."""
    shown = difference(as_markdown(before), as_markdown(after), ("now", "refreshed"))
    searches = ", ".join(f"“{_plain(query)}”" for query in queries)
    return f"## Change\n\nFor {searches}.\n\n{textwrap.indent(shown, '    ')}"


def _place(site: Site) -> str:
    return f"the folder {site.publish.folder}" if site.publish.local else site.settings.url


def _plain(text: str) -> str:
    """Text from a page, which Markdown is to show as it is."""
    return re.sub(r"[\\`*_\[\]<]", r"\\\g<0>", excerpt(text, 1000))

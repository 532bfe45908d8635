"""An article as a person reviews it, and as it is after their edits."""

import re
import textwrap
from collections.abc import Sequence

from csconsole import PermanentError
from csconsole.judge.words import count_words
from csconsole.studio.publishing import Article
from csconsole.studio.publishing.revising import difference
from csconsole.studio.research import Fact
from csconsole.studio.site import Site
from csconsole.text import count, excerpt

_PARTS = re.compile(
    r"\s*(?:# +(?P<title>\S.*)(?:\n\s*|\Z))?"
    r"(?:> *(?i:description): *(?P<description>.*(?:\n>.*)*)\s*)?"
    r"(?P<body>(?s:.*))"
)


def as_markdown(article: Article) -> str:
    return f"# {article.title}\n\n> Description: {article.description}\n\n{article.body}"


def edited(article: Article, released: str) -> Article:
    """A title or description that was deleted stays as it was. A new title makes a new slug."""
    if released == as_markdown(article):
        return article
    parts = _PARTS.match(released.removeprefix("\ufeff").replace("\r\n", "\n"))
    if not parts or not parts["body"].strip():
        raise PermanentError(
            "The edit left no article. Retry the job with `--from review`, or cancel it."
        )
    title = " ".join((parts["title"] or article.title).split())
    return Article(
        title=title,
        description=(parts["description"] or article.description).replace("\n>", " "),
        slug=article.slug if title == article.title else title,
        body=parts["body"],
        language=article.language,
        with_images=article.with_images or parts["body"].strip() != article.body.strip(),
    )


def evidence(
    site: Site, article: Article, facts: Sequence[Fact], live_at: str | None = None
) -> str:
    """What a reviewer wants beside the text: the verdict, and each source with its quotations."""
    own = ", ".join(name for name, _ in site.own_checks())
    lines = [
        "## Verdict",
        "",
        f"Passed: structure, length ({count(count_words(article.body), 'word')}), language, "
        f"repetition, and numbers, quotations and links from the sources{own and f'; {own}'}.",
        "",
        f"The judge passed: {_plain(site.prompts['rubric'])}",
        "",
        f"Releasing it replaces the text at {_plain(live_at)}."
        if live_at
        else f"Releasing it publishes `{article.slug}` to {_plain(_place(site))}.",
        "",
        "## Sources",
    ]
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

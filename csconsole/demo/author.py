"""A simulated model that does the studio's tasks well, by copying and arranging sentences."""

import json
import re
from dataclasses import replace
from itertools import pairwise
from textwrap import shorten

from csconsole.demo.simulator import Answer, Asked, default_answer
from csconsole.demo.simulator.exchange import Json
from csconsole.judge.words import count_words
from csconsole.studio.search.subjects import nearest_to, plain
from csconsole.studio.search.subjects import subject as words_of
from csconsole.studio.writing import Link, with_link

MOST_FACTS_A_SOURCE = 12
HEADINGS = {
    "en": ("What to do", "What to watch for", "Sources", "More to know"),
    "sr": ("Šta da uradite", "Na šta da pazite", "Izvori", "Još nešto"),
}


def task_in(asked: Asked) -> Json:
    """The material that opens one of the studio's prompts, or nothing for any other prompt."""
    if not re.match(
        r'\{\s*"task": "(reword|overlap|search|research|write|optimise)",\s*"subject"', asked.prompt
    ):
        return {}
    try:
        return dict(json.JSONDecoder().raw_decode(asked.prompt)[0])
    except ValueError:
        return {}


def answer(asked: Asked) -> Answer:
    match task := task_in(asked):
        case {"task": "reword"}:
            return _as_json({"wordings": [" ".join(plain(task["subject"]))]})
        case {"task": "overlap", "pages": pages}:
            same = (
                page["number"]
                for page in pages
                if _starts(page["title"]) == _starts(task["subject"])
            )
            return _as_json({"reason": "I compared their words.", "same_as": next(same, None)})
        case {"task": "search"}:
            return Answer("I found no pages.")  # a rehearsal invents no address to fetch
        case {"task": "research", "sources": sources} if not asked.tool_results:
            return Answer(tool_calls=[("read_source", {"number": s["number"]}) for s in sources])
        case {"task": "research", "sources": sources}:
            texts = asked.tool_results[: len(sources)]
            return _as_json({"facts": facts(task["subject"], texts)})
        case {"task": "write", "facts": _}:
            return Answer(_article(task["facts"], asked))
        case {"task": "optimise", "refresh": {"title": old, "queries": [query, *_]}}:
            title = f"{query}, step by step" if query.lower() == old.lower() else query
            return _as_json(_extras(title, task["article"], task["pages"]))
        case {"task": "optimise", "article": _}:
            return _as_json(
                _extras(task["subject"], task["article"], task["pages"]) | _filing(task)
            )
    return default_answer(asked)


def facts(subject: str, texts: list[str]) -> list[Json]:
    """From each source, the sentences of the section whose heading is nearest to the subject."""
    found = []
    for number, text in enumerate(texts, 1):
        sections = {part: part.partition("\n")[0] for part in re.split(r"(?m)^## ", text)}
        prose = re.sub(r"(?m)^#.*", "", text)
        if len(sections) > 1:
            prose = nearest_to(subject, sections)[0].partition("\n")[2]
        # Sentences with markup are passed over, since a copy of one could hold a stray link.
        usable = [each for each in _sentences(prose) if re.fullmatch(r"\w[^\[<`|/]{30,}\.", each)]
        found += [
            {"claim": sentence, "source": number, "quotation": sentence}
            for sentence in usable[:MOST_FACTS_A_SOURCE]
        ]
    return found


def _article(facts: list[Json], asked: Asked) -> str:
    steps, warnings, sources, more = HEADINGS["sr" if '"sr' in asked.system else "en"]
    opening, *claims = dict.fromkeys(fact["claim"] for fact in facts)
    half = len(claims) // 2
    parts = [opening]
    if claims:
        listed = "\n".join(f"- {claim}" for claim in claims[half:])
        parts += [f"## {steps}", " ".join(claims[:half]), f"## {warnings}", listed]
    least = re.search(r"(\d+) to \d+ words", asked.system)
    if (missing := int(least[1] if least else 0) - count_words(" ".join(parts))) > 0:
        filler = replace(asked, system="", prompt=f"{opening} Write {missing + 10} words")
        parts += [f"## {more}", default_answer(filler).text]
    if urls := dict.fromkeys(fact["url"] for fact in facts if fact.get("url")):
        parts += [f"## {sources}", "\n".join(f"- <{url}>" for url in urls)]
    return "\n\n".join(filter(None, parts))


def _extras(subject: str, article: str, pages: list[Json]) -> Json:
    title = subject[0].upper() + subject[1:]
    first, *others = _sentences(re.sub(r"(?m)^#.*", "", article))
    links = [
        Link(words=" ".join(words), url=page["url"])
        for page in pages
        for words in pairwise(page["title"].lower().split())
        if min(map(len, words)) > 3
    ]
    return {
        "title": shorten(title if len(title) >= 10 else f"{title}: {first}", 70, placeholder="…"),
        "description": shorten(" ".join([first, *others[: len(first) < 40]]), 160, placeholder="…"),
        "slug": subject,
        "links": [link.model_dump() for link in links if with_link(article, link)][:1],
    }


def _filing(task: Json) -> Json:
    """Whatever shares a word with the article."""
    words = words_of(f"{task['subject']} {task['article']}")
    categories, tags, images = (
        [name for name in task.get(kind, ()) if words & words_of(name)]
        for kind in ("categories", "tags", "images")
    )
    fitting = [{"file": name, "alt": " ".join(plain(name)[:-1])} for name in images[:8]]
    found = {"category": next(iter(categories), None), "tags": tags[:5], "images": fitting}
    return {name: value for name, value in found.items() if value}


def _starts(title: str) -> set[str]:
    return {word[:4] for word in words_of(title)}


def _sentences(text: str) -> list[str]:
    return [" ".join(each.split()) for each in re.split(r"(?<=[.!?])\s+|\n\n", text.strip())]


def _as_json(value: Json) -> Answer:
    return Answer(json.dumps(value, ensure_ascii=False))

import pytest
from markdown_it import MarkdownIt

from csconsole.judge import markdown

TEXTS = [
    "# One #\n\nTwo\n---\n\n#hashtag\n\n####### seven\n\n## C#",
    "````\n```\n# code\n```\n````\n# After",
    "~~~\n# code\n```\n~~~\n\n```not a fence```\n\n# After",
    "- a\n\n  ```\n  # code\n  ```\n- b\n  - nested\n\nText\n\n1. c\n2. d",
    "a | b\n:-|-:\n1 | 2\n\n---\n\n**bold** start",
    "```\n# never closed",
]


@pytest.mark.parametrize("text", TEXTS)
def test_it_reads_structure_as_a_full_parser_does(text):
    tokens = MarkdownIt().enable("table").parse(text)
    opened = [token.type for token in tokens if token.level == 0]
    titles = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    assert markdown.headings(text) == titles
    assert markdown.count_tables(text) == opened.count("table_open")
    assert markdown.count_lists(text) == sum(kind.endswith("list_open") for kind in opened)


def test_front_matter_is_not_a_heading():
    assert markdown.headings("---\ntitle: One\n---\n# Two") == ["Two"]

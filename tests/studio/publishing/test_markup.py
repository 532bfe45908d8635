import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from csconsole.text.markup import safe_html, safe_markdown

ORDINARY = """\
## Flour & water

Use *strong* flour, **not** ~~cake~~ flour, at 24 °C.
See [the guide](https://a.example/x_\\(y\\)?a=1&b=2) and [ours](/posts/bread/), or `snake_case`.

1. Mix
2. Wait
   - one
   - two

> Quoted,\\
> twice.

| grams | what |
| --: | --- |
| 500 | `a\\|b` |

```python
print("<b>", {1: 2})
```
"""
PIECES = [
    *"<>{}[]()`*_|\\!&#-: \n",
    *["{{<", "{{%", ">}}", "```", "\n\n", "    ", "1. ", "<script>", "&lt;", "&#10;", "&#123;"],
    *["a", "](/a)", "](javascript:a)", "](java&#115;cript:a)", "![", "|a|\n|-|\n", "<http://a>"],
]


def test_an_ordinary_article_is_written_as_it_came():
    assert safe_markdown(ORDINARY) == ORDINARY


@pytest.mark.parametrize(
    "body",
    [
        "1\\. not a list\n\\- nor this\n\\# nor that\n\\> nor a quote",
        "3 < 5, a * b, _c_, d_e, \\[f\\], AT&amp;T, &amp;lt; and C# {x}",
        "Title\n===\n\n    indented code\n\n* a\n\n* b\n\n***\n\n7) seven",
        "Wow\\![link][r] `` a`b ``\n\n[r]: https://a.example/",
        "~~~\n```\n~~~\n\n# C \\#",
    ],
)
def test_rewriting_keeps_the_meaning(body):
    assert safe_html(safe_markdown(body)) == safe_html(body)


@pytest.mark.parametrize(
    "body",
    [
        "<script>alert(1)</script>",
        "<a href='x' onclick='y'>z</a>",
        "[x](javascript:alert(1))",
        "[x](JaVa&#115;cript:alert(1))",
        "[x][r]\n\n[r]: data:text/html,hello",
        "<!-- wp:html -->",
    ],
)
def test_markup_from_a_model_is_shown_as_text(body):
    assert "<" not in safe_html(body).replace("<p>", "").replace("</p>", "")


def test_an_image_becomes_a_link_so_no_reader_loads_it_unasked():
    assert safe_html("![x](https://a.example/x)") == '<p><a href="https://a.example/x">x</a></p>\n'


def test_a_persons_image_is_shown_unless_its_address_is_unsafe():
    body = "![A loaf](https://a.example/a.jpg)\n"
    assert safe_html(body, True) == '<p><img src="https://a.example/a.jpg" alt="A loaf"></p>\n'
    assert safe_markdown(body, True) == body
    assert "<img" not in safe_html("![x](javascript:alert(1))", True)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_a_permissive_reader_finds_no_html_shortcode_or_script_link(body):
    markdown = safe_markdown(body)
    reader = MarkdownIt("commonmark").enable("table")
    reader.validateLink = lambda url: True
    tokens = [each for block in reader.parse(markdown) for each in (block, *(block.children or ()))]
    assert not {token.type for token in tokens} & {"html_block", "html_inline", "image"}
    assert not any(token.attrs.get("href", "").startswith("javascript:") for token in tokens)
    uncommented = markdown.replace("{{</*", "").replace("{{%/*", "")
    assert "{{<" not in uncommented
    assert "{{%" not in uncommented

"""Model text stays text: a body as HTML, or as Markdown that a site generator will not execute.

Both come from one reading of the body, in which raw HTML and unsafe links are plain text. An image
is a link to it, unless a person has put it there.
"""

import re
from collections.abc import Iterable

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, link
from markdown_it.tree import SyntaxTreeNode as Node

_SAFE_LINK = re.compile(r"https?://|mailto:|/|[^:&]*\Z", re.IGNORECASE)
_INLINE_MARKS = re.compile(r"[\\`*\[\]|~<{]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKS = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=:>#]))", re.MULTILINE)
# Hugo reads the file before Markdown does, and takes no notice of a backslash.
_ENTITIES = {"<": "&lt;", "{": "&#123;", "&": "&amp;"}
_SHORTCODE = re.compile(r"\{\{(?:<([^{}\n]*)>|%([^{}\n]*)%)\}\}|\{(?=\{[<%])")
_HUGO_MARKERS = re.compile(r"(<(?=!--more-->)|HAHA(?=HUGO)|HUGO(?=MORE42))")
_INVISIBLE = "\u2060"
_ALIGNMENTS = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}


class _Reader(MarkdownIt):
    def __init__(self, with_images: bool) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])
        if not with_images:
            self.disable("image").inline.ruler.before("link", "image_as_link", _image_as_link)

    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


def _image_as_link(state: StateInline, silent: bool) -> bool:
    if not state.src.startswith("![", state.pos):
        return False
    state.pos += 1
    is_read = link(state, silent)
    state.pos -= not is_read
    return is_read


def safe_html(body: str, with_images: bool = False) -> str:
    attributes = {"a": {"href"}, "ol": {"start"}, "code": {"class"}, "img": {"src", "alt"}}
    return nh3.clean(_Reader(with_images).render(body), attributes=attributes, link_rel=None)


def safe_markdown(body: str, with_images: bool = False) -> str:
    """The body written out afresh, so that nothing reaches the file that was not understood."""
    markdown = _blocks(Node(_Reader(with_images).parse(body)).children)
    return _HUGO_MARKERS.sub(rf"\1{_INVISIBLE}", markdown) + "\n"


def _blocks(nodes: Iterable[Node], between: str = "\n\n") -> str:
    return between.join(map(_block, nodes))


def _block(node: Node) -> str:
    match node.type:
        case "heading":
            words = _inline(node).replace("\\\n", " ").replace("\n", " ")
            return "#" * int(node.tag[1]) + " " + re.sub("#$", r"\\#", words.strip())
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "blockquote":
            return _indented(_blocks(node.children), "> ", "> ")
        case "fence" | "code_block":
            fence = _backticks_around(node.content, at_least=3)
            language = re.split(r"[^\w+#-]", node.info.strip())[0]
            code = _code(node.content).removesuffix("\n")
            return f"{fence}{language}\n{code}\n{fence}"
        case "table":
            return _table(node)
        case "hr":
            return "___"
        case _:
            lines = (line.strip() for line in _inline(node).split("\n"))
            return _BLOCK_MARKS.sub(r"\1\\", "\n".join(lines))


def _list(node: Node) -> str:
    blocks = [block for item in node.children for block in item.children]
    between = "\n" if all(block.hidden for block in blocks if block.type == "paragraph") else "\n\n"
    items = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number if node.type == 'ordered_list' else ''}{node.markup} "
        items.append(_indented(_blocks(item.children, between), marker, " " * len(marker)))
    return between.join(items)


def _table(node: Node) -> str:
    rows = [row.children for part in node.children for row in part.children]
    lines = [[re.sub(r"(?<!\\)\|", r"\\|", _inline(cell)) for cell in row] for row in rows]
    lines.insert(1, [_ALIGNMENTS.get(str(cell.attrs.get("style")), "---") for cell in rows[0]])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _indented(text: str, first: str, rest: str) -> str:
    lines = enumerate(text.split("\n"))
    starts = ((rest if number else first, line) for number, line in lines)
    return "\n".join(start + line if line else start.rstrip() for start, line in starts)


def _inline(parent: Node) -> str:
    parts = [""]
    for node in parent.children:
        if node.type == "link" and parts[-1].endswith("!"):
            parts[-1] = parts[-1][:-1] + "\\!"
        parts.append(_span(node))
    return "".join(parts)


def _span(node: Node) -> str:
    match node.type:
        case "text":
            text = re.sub("[\n\r\t\f]", " ", node.content)
            return _INLINE_MARKS.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), text)
        case "softbreak":
            return "\n"
        case "hardbreak":
            return "\\\n"
        case "code_inline":
            ticks = _backticks_around(node.content, at_least=1)
            pad = " " if node.content.strip(" `") != node.content and node.content.strip() else ""
            return f"{ticks}{pad}{_code(node.content)}{pad}{ticks}"
        case "link" | "image":
            mark, name = ("", "href") if node.type == "link" else ("!", "src")
            address = re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", str(node.attrs[name]))
            return f"{mark}[{_inline(node)}]({address})"
        case "em" | "strong" | "s":
            return f"{node.markup}{_inline(node)}{node.markup}"
        case _:
            return _inline(node)


def _backticks_around(code: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", code))])


def _code(code: str) -> str:
    """Hugo runs shortcodes even in code. It shows one that is commented out, if it is closed."""

    def defused(found: re.Match[str]) -> str:
        if found[0] == "{":
            return "{" + _INVISIBLE
        return f"{found[0][:3]}/*{found[0][3:-3]}*/{found[0][-3:]}"

    return _SHORTCODE.sub(defused, code)

"""A static site's folder of Markdown files, as Hugo reads it. No file is touched here."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from csconsole.errors import PermanentError
from csconsole.studio.publishing.posts import Article, Live, Place, Post, Published, Receipt
from csconsole.studio.slugs import free_slugs, slugify

KEY_FIELD = "csconsole_key"
PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".html")
FRONT_MATTER_BYTES = 64 * 1024
# These make a post's address, so a correction keeps them as it finds them.
ADDRESS_FIELDS = ("slug", "url", "aliases", "date")
OWN_FIELDS = (*ADDRESS_FIELDS, "title", "description", "language", "simulated", KEY_FIELD)
_ADDRESS_LINE = re.compile(rf"^(?:{'|'.join(ADDRESS_FIELDS)}): .*\n", re.MULTILINE)
_LANGUAGE = re.compile(r"[a-z]{2}(-[a-zA-Z]{2,4})?")
# Hugo builds these as they are written, but for case and spaces.
_PLAIN_PATH = re.compile(r"[\w/-]+( [\w/-]+)*")


class FilePost(Post):
    """A post whose address is a guess. It is `live` only where the guess is a safe one."""

    withheld: bool  # its front matter keeps it off the site
    other_urls: tuple[str, ...]  # where else it may be, if its name or folder is a language's


@dataclass(frozen=True)
class Layout:
    """Where the posts are kept, and at which addresses the site serves them."""

    folder: PurePosixPath
    site_url: str
    permalink: str = ""
    simulated: bool = False  # new posts say so

    @property
    def section(self) -> tuple[str, ...]:
        """The folder's path below Hugo's content folder."""
        parts = self.folder.parts
        return parts[len(parts) - parts[::-1].index("content") :] if "content" in parts else ()

    @property
    def has_language(self) -> bool:
        """Whether addresses may lack the first folder, as those of content/en/posts do."""
        return not self.permalink and bool(self.section and _LANGUAGE.fullmatch(self.section[0]))

    def url(self, slug: str, date: datetime, subfolder: Iterable[str] = ()) -> str:
        if not self.permalink:
            return self.absolute("/".join([*self.section, *subfolder, slug, ""]).lower())
        year, month, day = date.date().isoformat().split("-")
        return self.absolute(self.permalink.format(slug=slug, year=year, month=month, day=day))

    def file_text(self, article: Article, key: str, address: Mapping[str, Any]) -> str:
        """`address` has some of the ADDRESS_FIELDS."""
        from csconsole.studio.publishing.markup import safe_markdown

        fields = {
            "title": article.title,
            "description": article.description,
            **{name: value for name, value in address.items() if name != "date"},
            "language": article.language,
            **article.front_matter,
            KEY_FIELD: key,
            **({"simulated": True} if self.simulated else {}),
        }
        # JSON is YAML, unless an emoji is escaped as surrogates.
        lines = [
            f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items()
        ]
        lines += [f"date: {address['date'].isoformat()}\n"] if "date" in address else []
        return f"---\n{''.join(lines)}---\n\n{safe_markdown(article.body, article.with_images)}"

    def corrected(self, article: Article, key: str, live: Live) -> bytes:
        """The file with another text, at the same address."""
        fields = front_matter(live.stored)
        address = {name: fields.get(name) for name in ADDRESS_FIELDS}
        address["date"] = _time(address["date"])
        kept = {name: value for name, value in address.items() if value}
        return self.file_text(article, key, kept).encode()

    def absolute(self, path: str) -> str:
        if "://" in path:
            return path
        return f"{self.site_url.rstrip('/')}/{quote(path.lstrip('/').replace(' ', '-'), '/%')}"


@dataclass(frozen=True)
class NewFile:
    name: str
    data: bytes
    receipt: Receipt


class Content:
    """`pages` maps each page's path below the folder to the start of its file.

    `neighbours` are the names at the top of Hugo's content folder, such as about.md.
    """

    def __init__(
        self, layout: Layout, pages: Mapping[PurePosixPath, bytes], neighbours: Iterable[str]
    ) -> None:
        self._layout = layout
        self._now = datetime.now(UTC)
        self._pages = {path: front_matter(start) for path, start in sorted(pages.items())}
        self._neighbours = list(neighbours)

    def posts(self) -> list[Post]:
        bundles = {path.parent for path in self._pages if _stem(path) == "index"}
        return [
            self._post(path)
            for path in self._pages
            if _stem(path) == "index"
            or (_stem(path) != "_index" and bundles.isdisjoint(path.parents))
        ]

    def find(self, key: str) -> Receipt | None:
        for path, fields in self._pages.items():
            if fields.get(KEY_FIELD) == key:
                return Published(url=self._post(path).url).model_dump()
        return None

    def read(self, place: Place, whole: Callable[[PurePosixPath], bytes]) -> Live | None:
        """A person may have copied the post's key to another file, or deleted it from this one."""

        def likeness(path: PurePosixPath) -> tuple[bool, bool]:
            return self._pages[path].get(KEY_FIELD) == place.key, self._post(path).url == place.url

        path = max(self._pages, key=likeness, default=None)
        if path is None or not any(likeness(path)):
            return None
        stored = whole(path)
        head, fence, body = (
            stored.decode(errors="replace").replace("\r\n", "\n").partition("---\n\n")
        )
        text = _ADDRESS_LINE.sub("", head) + fence + body if fence else head
        return Live(text, Published(url=self._post(path).url), name=str(path), stored=stored)

    def require_room(self) -> None:
        if self._layout.section and PurePosixPath("index.md") in self._pages:
            raise PermanentError(
                f"{self._layout.folder}/index.md makes Hugo hide every post beside it. "
                "Rename it to _index.md, or publish to another folder."
            )

    def new_files(self, article: Article, key: str) -> Iterator[NewFile]:
        """The article under each name that would replace no page, best first."""
        # Hugo silently leaves out a post dated in the future, or with no offset.
        date = self._now.replace(microsecond=0)
        for slug in free_slugs(article.slug, self._taken()):
            text = self._layout.file_text(article, key, {"slug": slug, "date": date})
            receipt = Published(url=self._layout.url(slug, date)).model_dump()
            yield NewFile(f"{slug}.md", text.encode(), receipt)

    def _taken(self) -> set[str]:
        """Every name that an existing page may be served under, whatever the site's permalinks."""
        names = ["index", *(_stem(PurePosixPath(name)) for name in self._neighbours)]
        for path, fields in self._pages.items():
            aliases = fields.get("aliases")
            addresses = [fields.get("url"), *(aliases if isinstance(aliases, list) else [aliases])]
            names += [PurePosixPath(str(address)).name for address in addresses if address]
            names += [*path.parent.parts, _stem(path)]
            names.append(str(fields.get("slug") or fields.get("title") or _stem(path)))
        return {spelling for name in names for spelling in (name.lower(), slugify(name))}

    def _post(self, path: PurePosixPath) -> FilePost:
        fields, layout = self._cascaded(path) | self._pages[path], self._layout
        is_bundle = _stem(path) == "index"
        place = path.parent if is_bundle else path.with_name(_stem(path))
        slug = str(fields.get("slug") or place.name).lower().replace(" ", "-")
        date = _time(fields.get("date")) or self._now
        url = layout.url(slug, date, place.parent.parts)
        site, others = layout.site_url.rstrip("/"), []
        if suffix := path.stem.removeprefix(_stem(path)):  # a language, or the end of v1.go.md
            others.append(layout.url(slug + suffix, date, place.parent.parts))
            others.append(layout.absolute(suffix[1:] + url.removeprefix(site)))
        if layout.has_language:
            language = f"{site}/{layout.section[0].lower()}/"
            others += [each.replace(language, f"{site}/", 1) for each in (*others, url)]
        is_plain = not others and bool(_PLAIN_PATH.fullmatch(str(place.parent / slug)))
        if fields.get("url"):
            url, others, is_plain = layout.absolute(str(fields["url"])), [], not others
        withheld = self._is_withheld(fields, date)
        return FilePost(
            title=str(fields.get("title") or place.name.replace("-", " ")),
            url=url,
            live=is_plain and not withheld,
            withheld=withheld,
            other_urls=tuple(others),
        )

    def _cascaded(self, path: PurePosixPath) -> dict[str, Any]:
        """What the sections above hand down about building a page, whichever pages they name."""
        fields: dict[str, Any] = {}
        for folder in reversed(path.parents):
            cascade = self._pages.get(folder / "_index.md", {}).get("cascade")
            for table in cascade if isinstance(cascade, list) else [cascade]:
                if isinstance(table, dict):
                    fields |= {str(name).lower(): value for name, value in table.items()}
        return {name: fields[name] for name in fields.keys() - {"title", "slug", "url"}}

    def _is_withheld(self, fields: Mapping[str, Any], date: datetime) -> bool:
        build = fields.get("build") or fields.get("_build")
        render = build.get("render", "always") if isinstance(build, dict) else "always"
        expiry = _time(fields.get("expirydate"))
        return (
            any(str(fields.get(name)).lower() in ("true", "yes") for name in ("draft", "headless"))
            or str(render).lower() not in ("always", "true")
            or (_time(fields.get("publishdate")) or date) > self._now
            or bool(expiry and expiry <= self._now)
        )


def is_page(path: PurePosixPath) -> bool:
    hidden = any(part.startswith(".") for part in path.parts)
    return path.suffix.lower() in PAGE_SUFFIXES and not hidden


def front_matter(start: bytes) -> dict[str, Any]:
    """YAML, TOML or JSON fields, by lower-case name. An unreadable file counts as a draft."""
    import yaml  # type: ignore[import-untyped]

    text = start.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").lstrip()
    fence = text[:3]
    is_json = re.match(r'\{\s*"', text)
    if not (is_json or fence in ("---", "+++")):
        return {}
    head = text[3:].partition(f"\n{fence}")[0]
    try:
        if is_json:
            fields = json.JSONDecoder().raw_decode(text)[0]
        elif fence == "+++":
            fields = tomllib.loads(head)
        else:
            # BaseLoader leaves every value a string, so `title: 1984` is a title.
            fields = yaml.load(head, yaml.BaseLoader)
        return {name.lower(): value for name, value in (fields or {}).items()}
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError):
        return {"draft": True}


def _stem(path: PurePosixPath) -> str:
    """The file's name without its extension or a language, as in post.sr.md."""
    return re.sub(r"(?<=[^.])\.[a-z]{2}$", "", path.stem)


def _time(value: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)

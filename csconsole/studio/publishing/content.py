"""A static site's folder of Markdown files, as Hugo reads it. No file is touched here."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import PurePath, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from csconsole.errors import PermanentError
from csconsole.studio.publishing.posts import (
    Article,
    Image,
    Live,
    Place,
    Post,
    Published,
    Receipt,
    Terms,
)
from csconsole.studio.slugs import free_slugs, slugify

AnyPath = TypeVar("AnyPath", bound=PurePath)

KEY_FIELD = "csconsole_key"
PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".html")
FRONT_MATTER_BYTES = 64 * 1024
# These make a post's address, so a correction keeps them as it finds them.
ADDRESS_FIELDS = ("slug", "url", "aliases", "date")
OWN_FIELDS = (*ADDRESS_FIELDS, "title", "description", "language", "simulated", KEY_FIELD)
_ADDRESS_LINE = re.compile(rf"^(?:{'|'.join(ADDRESS_FIELDS)}): .*\n", re.MULTILINE)
# Where themes look for a post's featured image. Hugo's own templates read `images`.
IMAGE_FIELDS = ("featured_image", "featuredImage", "image", "cover", "thumbnail", "banner")
# Each group is kept whole by a correction, if a person has changed any of it.
_FILING = (("categories",), ("tags",), (*map(str.lower, IMAGE_FIELDS), "images", "image_alt"))
_FILING_NAMES = [name for group in _FILING for name in group]
_FILING_FIELD = re.compile(rf"(?im)^({'|'.join(_FILING_NAMES)}):.*\n(?:(?:[ \t]|- ).*\n)*")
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
    zone: tzinfo = UTC  # of new posts' dates, and so of the day that readers see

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

    def site_root(self, folder: AnyPath) -> AnyPath:
        """The Hugo site that the folder is in, or else the folder itself."""
        return folder.parents[len(self.section)] if "content" in self.folder.parts else folder

    def image_file(self, image: Image, post: str, folder: AnyPath) -> AnyPath:
        """Where it is kept, for the post of this name in that folder."""
        if _is_bundle(post):
            return (folder / post).with_name(self.image_address(image, post))
        static = "static" if "content" in self.folder.parts else ""
        return self.site_root(folder) / static / "images" / image.name

    def image_address(self, image: Image, post: str) -> str:
        if _is_bundle(post):
            return f"featured-{image.name}"  # Some themes look only for a name with "feature".
        if "content" not in self.folder.parts:
            return f"images/{image.name}"
        return f"{urlsplit(self.site_url).path.rstrip('/')}/images/{image.name}"

    def file_text(
        self, article: Article, key: str, address: Mapping[str, Any], filing: str = ""
    ) -> str:
        """`address` has some of the ADDRESS_FIELDS, and `filing` is more lines of front matter."""
        from csconsole.text.markup import safe_markdown

        own = article.front_matter.items()
        fields = {
            "title": article.title,
            "description": article.description,
            **{name: value for name, value in address.items() if name != "date"},
            "language": article.language,
            **{name: value for name, value in own if name.lower() not in _FILING_NAMES},
            KEY_FIELD: key,
            **({"simulated": True} if self.simulated else {}),
        }
        date = f"date: {address['date'].isoformat()}\n" if "date" in address else ""
        body = safe_markdown(article.body, article.with_images)
        return f"---\n{_yaml(fields)}{filing}{date}---\n\n{body}"

    def filing(self, article: Article, post: str) -> str:
        """The lines for its category, tags and image, with the site's own values of those."""
        own = article.front_matter.items()
        fields = {
            name.lower(): (name, value) for name, value in own if name.lower() in _FILING_NAMES
        }
        chosen: dict[str, Any] = {}
        for name, terms in (("categories", _listed(article.category)), ("tags", article.tags)):
            if terms:
                always = _listed(fields.get(name, (name, None))[1])
                chosen[name] = list(dict.fromkeys([*terms, *always]))
        if image := article.image:
            address = self.image_address(image, post)
            chosen[image.field] = (
                {"image": address, "alt": image.alt} if image.field == "cover" else address
            )
            chosen |= {"images": [address], "image_alt": image.alt}
        fields |= {name.lower(): (name, value) for name, value in chosen.items()}
        return _yaml(dict(fields.values()))

    def corrected(
        self, article: Article, key: str, live: Live, before: Article | None
    ) -> tuple[bytes, Image | None]:
        """The file with another text at the same address, and the image that it newly shows."""
        fields = front_matter(live.stored)
        address = {name: fields.get(name) for name in ADDRESS_FIELDS}
        address["date"] = _time(address["date"])
        kept = {name: value for name, value in address.items() if value}
        head = (
            live.stored.decode(errors="replace").replace("\r\n", "\n").partition("\n---")[0] + "\n"
        )
        was = front_matter(f"---\n{self.filing(before, live.name) if before else ''}---".encode())
        filing = ""
        for group in _FILING:
            is_ours = all(fields.get(name) == was.get(name) for name in group)
            found = _FILING_FIELD.finditer(self.filing(article, live.name) if is_ours else head)
            filing += "".join(field[0] for field in found if field[1].lower() in group)
        image = article.image
        is_new = image and image.name in filing and image.name not in head
        return self.file_text(article, key, kept, filing).encode(), image if is_new else None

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
        self._now = datetime.now(layout.zone)
        self._pages = {path: front_matter(start) for path, start in sorted(pages.items())}
        self._starts = pages
        self._neighbours = list(neighbours)

    def posts(self) -> list[Post]:
        bundles = {path.parent for path in self._pages if _stem(path) == "index"}
        return [
            self._post(path)
            for path in self._pages
            if _stem(path) == "index"
            or (_stem(path) != "_index" and bundles.isdisjoint(path.parents))
        ]

    def terms(self) -> Terms:
        def most_used(name: str) -> tuple[str, ...]:
            used = Counter(
                term for fields in self._pages.values() for term in _listed(fields.get(name))
            )
            return tuple(term for term, _ in used.most_common())

        def uses(name: str) -> int:
            return sum(name.lower() in fields for fields in self._pages.values())

        return Terms(
            categories=most_used("categories"),
            tags=most_used("tags"),
            image_field=max(IMAGE_FIELDS, key=uses),
        )

    def bodies(self) -> Iterator[tuple[str, str]]:
        """The address and the start of each page that the site builds."""
        for path in self._pages:
            if not (post := self._post(path)).withheld:
                yield post.url, self._starts[path].decode(errors="ignore")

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
        text = _FILING_FIELD.sub("", _ADDRESS_LINE.sub("", head)) + fence + body if fence else head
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
        date, has_bundles = self._now.replace(microsecond=0), self._has_bundles()
        for slug in free_slugs(article.slug, self._taken()):
            name = f"{slug}/index.md" if has_bundles else f"{slug}.md"
            text = self._layout.file_text(
                article, key, {"slug": slug, "date": date}, self._layout.filing(article, name)
            )
            receipt = Published(url=self._layout.url(slug, date)).model_dump()
            yield NewFile(name, text.encode(), receipt)

    def _has_bundles(self) -> bool:
        """Whether people keep a post's image in its own folder. Many themes look only there."""
        theirs = {
            path: _image_in(fields)
            for path, fields in self._pages.items()
            if _stem(path) != "_index" and KEY_FIELD not in fields
        }
        voters = [path for path in theirs if theirs[path]] or list(theirs)
        beside = [
            path
            for path in voters
            if _is_bundle(str(path)) and not re.match(r"/|\w+://", theirs[path])
        ]
        return 2 * len(beside) > len(voters)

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


def spare_image(live: Live, data: bytes | None) -> PurePosixPath | None:
    """The studio's image in a post's bundle, if the post no longer names it once it is `data`."""
    name = _image_in(front_matter(live.stored))
    is_ours = _is_bundle(live.name) and re.fullmatch(r"featured-[^/]*-[0-9a-f]{8}\.\w+", name)
    is_spare = is_ours and name.encode() not in (data or b"")
    return PurePosixPath(live.name).with_name(name) if is_spare else None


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


def _image_in(fields: Mapping[str, Any]) -> str:
    """The address of the featured image that this front matter names."""
    values = (fields.get(name.lower()) for name in (*IMAGE_FIELDS, "images"))
    named = (_listed(each.get("image") if isinstance(each, dict) else each) for each in values)
    return next((addresses[0] for addresses in named if addresses), "")


def _is_bundle(post: str) -> bool:
    return _stem(PurePosixPath(post)) == "index"


def _yaml(fields: Mapping[str, Any]) -> str:
    # JSON is YAML, unless an emoji is escaped as surrogates.
    return "".join(
        f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items()
    )


def _listed(terms: object) -> list[str]:
    """A field may have one term, or a list of them."""
    listed = terms if isinstance(terms, list) else [terms]
    return [str(term) for term in listed if isinstance(term, str | int) and str(term).strip()]


def _stem(path: PurePosixPath) -> str:
    """The file's name without its extension or a language, as in post.sr.md."""
    return re.sub(r"(?<=[^.])\.[a-z]{2}$", "", path.stem)


def _time(value: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)

"""A post's category, tags and featured image, each chosen from what the site already has."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel

from csconsole import Job, PermanentError
from csconsole.store import site_searches as queries
from csconsole.store.sql import Sql
from csconsole.studio.publishing import Article, Image, Terms
from csconsole.studio.search import Piece
from csconsole.studio.search.subjects import nearest_to
from csconsole.studio.site import Site
from csconsole.studio.slugs import slugify
from csconsole.text import excerpt

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif")
# Of each kind, so many are shown to the model. A reviewer may choose from all.
MOST_OFFERED = 100


class Picture(BaseModel):
    size: int
    caption: str = ""  # from the .txt file beside it


class Suggestion(BaseModel):
    file: str
    alt: str


class Choices(BaseModel):
    """What a site had when the job began."""

    terms: Terms = Terms()
    folder: str = ""
    images: dict[str, Picture] = {}  # by the path below that folder, the least used first

    def __bool__(self) -> bool:
        return bool(self.terms.categories or self.terms.tags or self.images)

    def offered(self, text: str) -> dict[str, Any]:
        """Those with most of the text's words, for the model."""

        def near(names: Sequence[str]) -> list[str]:
            return nearest_to(text, {name: name for name in names}, MOST_OFFERED)

        described = {
            name: f"{name.replace('_', ' ')} {each.caption}" for name, each in self.images.items()
        }
        images = {
            name: self.images[name].caption for name in nearest_to(text, described, MOST_OFFERED)
        }
        found = {
            "categories": near(self.terms.categories),
            "tags": near(self.terms.tags),
            "images": images,
        }
        return {kind: listed for kind, listed in found.items() if listed}

    def image(self, file: str, alt: str) -> Image:
        path = PurePosixPath(file)
        digest = sha256(f"{file} {self.images[file].size}".encode(errors="replace")).hexdigest()[:8]
        name = f"{slugify(path.stem)}-{digest}{path.suffix.lower()}"
        return Image(path=f"{self.folder}/{file}", name=name, alt=alt, field=self.terms.image_field)

    def file_of(self, image: Image | None) -> str | None:
        return image.path.removeprefix(f"{self.folder}/") if image else None


def choices_of(site: Site, pieces: Sequence[Piece]) -> Choices:
    uses = _uses(pieces)
    images = sorted(pictures_of(site).items(), key=lambda each: uses[each[0]])
    folder = str(site.path(site.settings.images)) if site.settings.images else ""
    return Choices(terms=site.destination().terms(), folder=folder, images=dict(images))


def pictures_of(site: Site) -> dict[str, Picture]:
    if not site.settings.images:
        return {}
    if not (folder := site.path(site.settings.images)).is_dir():
        raise PermanentError(f"There is no folder {folder}. Make it, or change the site's images.")
    return {
        str(name): Picture(size=file.stat().st_size, caption=_caption(file))
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in IMAGE_SUFFIXES and file.is_file() and file.stat().st_size
        if str(name := file.relative_to(folder)).isprintable()
        if not any(part.startswith(".") for part in name.parts)
    }


def finish(
    job: Job,
    site: Site,
    subject: str,
    draft: Article,
    choices: Choices,
    fitting: Sequence[Suggestion],
    published: Article | None,
) -> dict[str, Any]:
    """The category, tags and image. A correction starts from those that were `published`."""

    def take(sql: Sql, pieces: list[Piece]) -> Image | None:
        uses = _uses([piece for piece in pieces if piece.subject != subject])
        best = min(fitting, key=lambda each: uses[each.file], default=None)
        if not job.dry_run:
            queries.change_piece(sql, site.name, subject, {"image": best and best.file})
        if best is None:
            return None
        return choices.image(best.file, choices.images[best.file].caption or best.alt)

    if published is None:
        with site.search() as search:
            published = draft.model_copy(update={"image": search.with_pieces(take)})
    return published.model_dump(include={"category", "tags", "image"})


def _uses(pieces: Sequence[Piece]) -> Counter[str | None]:
    return Counter(piece.image for piece in pieces if piece.counts)


def _caption(image: Path) -> str:
    file = image.with_suffix(".txt")
    return (
        excerpt(file.read_text(encoding="utf-8-sig", errors="replace"), 200)
        if file.is_file()
        else ""
    )

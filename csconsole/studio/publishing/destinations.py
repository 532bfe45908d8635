"""Opens the destination that a site names, and publishes to it through `job.once`."""

from collections.abc import Callable, Sequence
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from csconsole.errors import Edited
from csconsole.studio.publishing import revising
from csconsole.studio.publishing.content import Layout
from csconsole.studio.publishing.custom import CustomDestination
from csconsole.studio.publishing.folder import Folder
from csconsole.studio.publishing.git import Git
from csconsole.studio.publishing.git_remote import Remote
from csconsole.studio.publishing.posts import Article, Place, Published, Receipt, Record
from csconsole.studio.publishing.publish_table import PublishTable
from csconsole.studio.publishing.wordpress import WordPress
from csconsole.studio.publishing.wordpress_api import RestApi

if TYPE_CHECKING:
    from csconsole import Job

PUBLISH, CREATE_DRAFT = "publish", "create draft"

# Each has `posts()`, `terms()`, `bodies()` and `check()`, which returns a line to show.
# They change nothing, and raise PermanentError for what a person must fix, else TransientError.
Destination = Folder | Git | WordPress | CustomDestination
# What other jobs have written to the same post, the newest first.
Others = Callable[[], Sequence[Record]]


def open_destination(
    settings: PublishTable,
    config_folder: Path,
    site_url: str,
    clones: Path,
    simulated: bool = False,
    zone: tzinfo = UTC,
) -> Destination:
    """Opening one makes no request. Private git clones are kept in `clones`."""
    if settings.to == "folder":
        folder = config_folder / Path(settings.folder).expanduser()
        written = PurePosixPath(settings.folder)
        return Folder(folder, Layout(written, site_url, settings.permalink, simulated, zone))
    if settings.to == "git":
        return Git(
            Remote(settings.remote, config_folder),
            settings.branch,
            Layout(PurePosixPath(settings.folder), site_url, settings.permalink, zone=zone),
            clones,
        )
    if settings.to == "wordpress":
        return WordPress(RestApi(settings.url or site_url, settings.user, settings.password))
    return CustomDestination(settings.to, settings.options, config_folder)


def can_update(destination: Destination) -> bool:
    return not isinstance(destination, CustomDestination) or destination.has("update_post")


def publish(
    job: "Job",
    destination: Destination,
    article: Article,
    others: Others = tuple,
    on_undone: Callable[[str | None], None] = lambda url: None,
    before_sending: Callable[[], None] = lambda: None,
) -> Record:
    """Takes the step name "publish", and for WordPress "create draft" too."""
    post_id = None
    send: Callable[[str], Receipt]
    find: Callable[[str], Receipt | None] | None
    if isinstance(destination, WordPress):
        # A request may land after its sender has died. A second draft is harmless, and so is
        # publishing one id twice, whereas a second "create as published" is a second post.
        wordpress, post_id = destination, _create_draft(job, destination, article)

        def tidied(outcome: Any) -> Any:
            if outcome:
                wordpress.remove_spare_uploads(article.image)
            return outcome

        send = lambda _: tidied(wordpress.go_live(post_id))  # noqa: E731
        find = lambda _: tidied(wordpress.find_outcome(post_id))  # noqa: E731
    else:
        send, find = partial(destination.send, article), destination.find

    def recorded(key: str, receipt: Receipt | None) -> Receipt | None:
        return receipt and revising.recorded(destination, article, key, Published(**receipt))

    def act(key: str) -> Receipt | None:
        before_sending()
        return recorded(key, send(key))

    def place_and_records(key: str, result: Receipt | None) -> tuple[Place, list[Record]]:
        own = Record.model_validate(result or {})
        return Place(key=key, url=own.url, post_id=post_id), [*others(), own]

    def update(key: str, result: Receipt | None) -> Receipt:
        place, known = place_and_records(key, result)
        return revising.correct(destination, place, article, known)

    def undo(key: str, result: Receipt | None) -> None:
        place, known = place_and_records(key, result)
        revising.take_down(destination, place, known)
        on_undone(place.url)

    can_undo = not isinstance(destination, CustomDestination) or destination.has("retract_post")
    receipt = job.once(
        PUBLISH,
        act,
        find=(lambda key: recorded(key, find(key))) if find else None,
        update=update if can_update(destination) else None,
        undo=undo if can_undo else None,
    )
    return Record.model_validate(receipt)


def republish(
    job: "Job",
    destination: Destination,
    place: Place,
    article: Article,
    others: Others,
    before: Article | None,
    on_undone: Callable[[], None],
) -> Record:
    """Replace the text of another job's post, as the step "publish". Its undo restores `before`."""

    def write(key: str, result: Receipt | None = None) -> Receipt:
        own = [Record.model_validate(result)] if result else []
        return revising.correct(destination, place, article, [*own, *others()])

    def undo(key: str, result: Receipt) -> None:
        assert before
        revising.correct(destination, place, before, [Record.model_validate(result)], undoing=True)
        on_undone()

    receipt = job.once(
        PUBLISH,
        write,
        find=lambda _: revising.already_correct(destination, place, article),
        update=write,
        undo=undo if before else None,
    )
    return Record.model_validate(receipt)


def _create_draft(job: "Job", wordpress: WordPress, article: Article) -> int:
    def recorded(post_id: int | None) -> Receipt | None:
        record = revising.recorded(wordpress, article, "", Published())
        return (
            None
            if post_id is None
            else {"id": post_id} | {name: record[name] for name in ("digest", "article")}
        )

    def update(key: str, result: Any) -> Receipt | None:
        """Or a job that was stopped before "publish" would go on to publish its old text."""
        place = Place(key=key, post_id=result["id"])
        if not ((live := wordpress.read(place)) and live.is_draft):
            return None
        try:
            revising.correct(wordpress, place, article, [Record.model_validate(result)])
        except Edited as edited:
            overwrite = edited.overwrite
            edited.overwrite = lambda: overwrite() and recorded(place.post_id)
            raise
        return recorded(place.post_id)

    draft: Any = job.once(
        CREATE_DRAFT,
        lambda key: recorded(wordpress.create_draft(article, key)),
        find=lambda key: recorded(wordpress.find_draft(key)),
        update=update,
        undo=lambda key, result: None,  # A draft is not out.
        preparatory=True,
    )
    return int(draft["id"])

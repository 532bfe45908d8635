"""Opens the destination that a site names, and publishes to it through `job.once`."""

from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from csconsole.studio.publishing.content import Layout
from csconsole.studio.publishing.custom import CustomDestination
from csconsole.studio.publishing.folder import Folder
from csconsole.studio.publishing.git import Git
from csconsole.studio.publishing.git_remote import Remote
from csconsole.studio.publishing.settings import PublishTable
from csconsole.studio.publishing.values import Article, Published
from csconsole.studio.publishing.wordpress import WordPress
from csconsole.studio.publishing.wordpress_api import RestApi

if TYPE_CHECKING:
    from csconsole import Job

# Each has `posts()` and `check()`. `check` changes nothing, and returns a line to show.
# Both methods raise PermanentError for what a person must fix, and TransientError otherwise.
Destination = Folder | Git | WordPress | CustomDestination


def open_destination(
    settings: PublishTable,
    config_folder: Path,
    site_url: str,
    clones: Path,
    simulated: bool = False,
) -> Destination:
    """Opening one makes no request. Private git clones are kept in `clones`."""
    if settings.to == "folder":
        folder = config_folder / Path(settings.folder).expanduser()
        written = PurePosixPath(settings.folder)
        return Folder(folder, Layout(written, site_url, settings.permalink, simulated))
    if settings.to == "git":
        return Git(
            Remote(settings.remote, config_folder),
            settings.branch,
            Layout(PurePosixPath(settings.folder), site_url, settings.permalink),
            clones,
        )
    if settings.to == "wordpress":
        return WordPress(RestApi(settings.url or site_url, settings.user, settings.password))
    return CustomDestination(settings.to, settings.options, config_folder)


def publish(job: "Job", destination: Destination, article: Article) -> Published:
    """Takes the step name "publish", and for WordPress "create draft" too."""
    if isinstance(destination, WordPress):
        # A request may land after its sender has died. A second draft is harmless, and so is
        # publishing one id twice, whereas a second "create as published" is a second post.
        post_id = job.once(
            "create draft", partial(destination.create_draft, article), find=destination.find_draft
        )
        receipt = job.once(
            "publish",
            lambda _: destination.go_live(post_id),
            find=lambda _: destination.find_outcome(post_id),
        )
    else:
        receipt = job.once("publish", partial(destination.send, article), find=destination.find)
    return Published.model_validate(receipt)

"""The studio's drafts, as a client gets them."""

from urllib.parse import urljoin

from csconsole.watch.links import Scope
from tests.studio.test_article import SLUG
from tests.support.destinations import InFolder
from tests.support.phone import OUR_WORDS, Phone, http_table, serving
from tests.support.studio import Studio
from tests.support.waiting import needs


@needs("hugo")
def test_a_client_sees_the_featured_image_and_files_the_post_elsewhere(sandbox, simulator):
    studio, site = Studio(sandbox, simulator), InFolder(sandbox.folder)
    site.add("Hello", "Ours.", "Bread", ["rye"])
    site.add("Tea", "Ours too.", "Drinks", ["teapots"])
    studio.configure(publish=site.table)
    pictures = studio.add_pictures("rye-loaf.png", "Ђевђир.png")
    sandbox.configure(http=http_table())
    studio.article()
    with serving(sandbox), Phone() as phone:
        page = phone.open(link := sandbox.workspace.watch.link(Scope("blog", is_reviewer=True)))
        assert "Sources" in page.text
        assert not OUR_WORDS.search(page.text)
        image = urljoin(link, page.tree.find(".//img").get("src"))
        assert phone.get(image).content == (pictures / "rye-loaf.png").read_bytes()
        assert phone.get(image.replace("rye-loaf.png", "../config.toml")).status_code == 404
        form = page.follow("Edit")
        assert form.tap("Approve with my changes", category="Invented").status == 422
        changes = {"category": "Drinks", "image": "Ђевђир.png", "image_alt": "A sieve"}
        form.tap("Approve with my changes", tags="teapots", **changes)
    sandbox.drain()
    picture = (pictures / "Ђевђир.png").read_bytes(), "A sieve"
    assert site.filing(SLUG) == (["Drinks"], ["teapots"], picture)

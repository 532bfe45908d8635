"""A post's category, tags and image, on every built-in destination."""

import json

import pytest

from csconsole.errors import BadInput
from csconsole.store.operator.job_changes import Seen
from csconsole.studio.publishing import Image
from csconsole.studio.publishing.content import front_matter
from csconsole.studio.publishing.wordpress_api import RestApi
from csconsole.testing import crash_test, rehearse
from tests.studio.publishing.helpers import article, destination, git, publishing, write
from tests.studio.test_article import SLUG, add_page
from tests.studio.test_corrections import blog as blog
from tests.studio.test_corrections import redo, retract
from tests.support.destinations import InFolder, InGit, InWordPress
from tests.support.servers.wordpress import WORDPRESS_MARKS
from tests.support.waiting import needs

IN_WORDPRESS = pytest.param(InWordPress, marks=WORDPRESS_MARKS)


@pytest.fixture(
    params=[
        pytest.param(InFolder, marks=needs("hugo")),
        pytest.param(InGit, marks=needs("hugo", "git")),
        IN_WORDPRESS,
    ]
)
def site(request, studio):
    kind = request.param
    site = kind(request.getfixturevalue("blog") if kind is InWordPress else studio.sandbox.folder)
    site.add("Hello", "Ours.", "Bread & buns", ["rye", "kettles"])
    site.add("Tea", "Ours too.", "Drinks", ["teapots"])
    studio.configure(publish=site.table)
    studio.pictures = studio.add_pictures("rye-loaf.png", "Ђевђир.png")
    return site


def change(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


def picture(studio, name, alt):
    return (studio.pictures / name).read_bytes(), alt


def test_a_post_is_filed_under_what_the_site_has_and_a_correction_keeps_a_persons_tags(
    studio, site
):
    studio.configure(auto_publish=True)
    (studio.pictures / "rye-loaf.txt").write_text('A "dark" loaf\n')
    studio.change("optimise", lambda plan: plan | {"category": "Invented"})
    assert studio.article().job.status == "done"
    assert '"Invented" is not one of the listed' in studio.asked_to("optimise")[1].prompt
    image = picture(studio, "rye-loaf.png", 'A "dark" loaf')
    assert site.filing(SLUG) == (["Bread & buns"], ["rye"], image)

    site.set_tags(SLUG, "kettles")
    studio.change("optimise", lambda plan: plan | {"category": "Drinks", "images": []})
    studio.sandbox.workspace.actions.retry([Seen(1)], "write")
    studio.sandbox.drain()
    assert studio.sandbox.job(1).status == "done"
    assert site.filing(SLUG) == (["Bread & buns"], ["kettles"], image)


def test_a_reviewer_changes_all_of_them_but_only_to_what_the_site_has(studio, site):
    studio.article()
    for wrong in ({"image": "../config.toml"}, {"category": "Drink"}, {"tags": ["rye", "new"]}):
        with pytest.raises(BadInput, match=f'"{next(iter(wrong))}" cannot be'):
            studio.release(1, change(**wrong))
    job = studio.release(1, change(title=None))
    assert (job.reason, "does not fit" in job.detail) == ("review", True), job.detail
    assert (
        studio.release(
            1,
            change(
                title="Baking rye bread",
                category="Drinks",
                tags=["teapots"],
                image="Ђевђир.png",
                image_alt="Цедиљка",
            ),
        ).status
        == "done"
    )
    assert site.filing(SLUG) == (["Drinks"], ["teapots"], picture(studio, "Ђевђир.png", "Цедиљка"))

    redo(studio)
    assert json.loads(studio.shown(1)["text"])["category"] == "Drinks"
    site.set_tags(SLUG, "kettles")
    studio.release(1, change(category="Bread & buns", tags=["rye"], image="rye-loaf.png"))
    assert site.filing(SLUG) == (
        ["Bread & buns"],
        ["kettles"],
        picture(studio, "rye-loaf.png", "rye loaf"),
    )


@needs("hugo", "git")
@pytest.mark.parametrize("kind", [InFolder, InGit])
def test_a_site_that_keeps_images_beside_its_posts_gets_a_bundle(studio, kind):
    def served():
        site.pages()
        return {file.name: file.read_bytes() for file in site.site.glob(f"public/posts/{SLUG}/*g")}

    def named():
        return front_matter((site.site / f"content/posts/{SLUG}/index.md").read_bytes())["images"]

    site = kind(studio.sandbox.folder)
    site.add("Hello", "Ours.")
    write(site.site, {"content/posts/tea/index.md": "---\ntitle: Tea\nimages: [pot.png]\n---\n"})
    if kind is InGit:
        git(site.site, "add", "content"), site._push()
    studio.configure(publish=site.table)
    pictures = studio.add_pictures("rye-loaf.png", "kettle.png")
    studio.article()
    for image in ("rye-loaf.png", "kettle.png"):
        job = studio.release(1, change(image=image))
        assert job.result["url"] == f"https://crumb.example/posts/{SLUG}/"
        assert served() == {named()[0]: (pictures / image).read_bytes()}
        redo(studio)
    assert (retract(studio), served(), len(site.pages())) == ([], {}, 2)


def test_an_image_is_not_repeated_while_another_fits_and_is_left_out_if_none_does(studio):
    studio.configure(auto_publish=True)
    add_page(studio, "mine", "Mine", "cover:\n  image: a.png\n")
    studio.add_pictures("rye-loaf.png", "rye-flour.png", "rye-tin.png", "kettle.png")
    for subject in ("Dark loaves", "Sticky dough", "Caraway seeds", "Cracks on top"):
        studio.sandbox.enqueue("studio.article", {"subject": subject}, site="blog")
    studio.sandbox.drain()
    studio.change("optimise", lambda plan: plan | {"images": []})
    studio.article("Wet hands")
    posts = {slug: front_matter(text.encode()) for slug, text in studio.published.items()}
    covers = [posts[slug]["cover"]["image"] for slug in posts.keys() - {"mine", "wet-hands"}]
    assert (len(covers), len(set(covers)), "cover" in posts["wet-hands"]) == (4, 3, False)
    assert all((studio.sandbox.folder / "articles/blog" / cover).exists() for cover in covers)


def test_a_reviewers_image_counts_as_used_while_its_article_waits(studio):
    studio.add_pictures("rye-flour.png", "rye-loaf.png")
    studio.article(publish_at="2031-01-31")
    (other,) = {"rye-flour.png", "rye-loaf.png"} - {json.loads(studio.shown(1)["text"])["image"]}
    edited = change(image=other)(studio.shown(1)["text"])
    studio.sandbox.workspace.reviews.release(studio.sandbox.job(1).seen, edited)
    studio.settle()
    studio.sandbox.enqueue("studio.article", {"subject": "Sticky dough"}, site="blog")
    studio.settle()
    assert json.loads(studio.shown(2)["text"])["image"] not in (other, None)


@pytest.mark.parametrize("site", [IN_WORDPRESS], indirect=True)
def test_neither_a_crash_nor_a_late_request_doubles_an_upload(studio, site, blog, monkeypatch):
    def uploads():
        return blog.call("GET", "media")

    def reset():
        for kind, status in (("posts", "publish,draft"), ("media", "inherit")):
            for each in blog.call("GET", kind, search="loaf", status=status):
                blog.call("DELETE", f"{kind}/{each['id']}", force=1)

    wordpress = destination(studio.sandbox.folder, **site.table)
    image = Image(path=str(studio.pictures / "rye-loaf.png"), name="loaf-1.png", alt="A loaf")
    pipeline = publishing(wordpress, article("A loaf", image=image))
    trials = crash_test(pipeline, observe=lambda: len(uploads()), reset=reset)
    assert {job.status for job in trials.values()} == {"done"}

    reset()
    upload = RestApi.upload
    monkeypatch.setattr(
        RestApi, "upload", lambda *given, **named: [upload(*given, **named) for _ in "12"][1]
    )
    rehearse(pipeline)
    (only,) = uploads()
    assert blog.call("GET", "posts", search="loaf")[0]["featured_media"] == only["id"]


def test_in_an_editor_the_body_stands_below_the_fields(studio, monkeypatch):
    add_page(studio, "mine", "Mine", "categories: [Bread, Drinks]\n")
    studio.article()
    changes = """-e '/category/s/Bread/Drinks/' -e 's/^## What to do$/## "How"/'"""
    monkeypatch.setenv("VISUAL", f"sed -i {changes}")
    assert studio.sandbox.cli("release", 1, "--edit").returncode == 0
    studio.sandbox.drain()
    assert all(text in studio.published[SLUG] for text in ('["Drinks"]', '\n## "How"\n'))

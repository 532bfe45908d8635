"""Each kind of destination, as its readers see it and as its owner edits it."""

import html
import json
import re
from pathlib import Path
from shutil import rmtree

import httpx2

from csconsole.studio.publishing.content import front_matter
from tests.studio.publishing.helpers import git, hugo, write

OWN = """
import json
from pathlib import Path

POSTS = Path(__file__).parent / "posts"

def _write(name, post):
    POSTS.mkdir(exist_ok=True)
    (POSTS / f".{name}").write_text(json.dumps(post))
    (POSTS / f".{name}").rename(POSTS / name)

def _file(key):
    return next(POSTS.glob(f"{key}-*"), None)

def send(article, key):
    # As on a real site, a second send would be a second post.
    post = {"title": article.title, "html": article.html, "slug": article.slug}
    _write(f"{key}-{len(list(POSTS.glob(f'{key}-*')))}", post)
    return find(key)

def find(key):
    return (post := read_post(key)) and f"https://crumb.example/{post['slug']}"

def read_post(key):
    return (file := _file(key)) and json.loads(file.read_text())

def update_post(article, key):
    _write(_file(key).name, {"title": article.title, "html": article.html, "slug": article.slug})

def retract_post(key):
    _file(key).unlink()
"""


class InFolder:
    """`pages()` is the slug, title and HTML of each live post, in order."""

    def __init__(self, folder):
        self.root, self.site = folder, folder / "site"
        self.table = {"to": "folder", "folder": "site/content/posts"}

    def pages(self):
        rmtree(self.site / "public", ignore_errors=True)
        pages = (
            (Path(path).parent.name, *page.removeprefix("<h1>").split("</h1>", 1))
            for path, page in hugo(self.site).items()
            if path.count("/") == 2 and path.endswith(".html")
        )
        return sorted((slug, html.unescape(title), body) for slug, title, body in pages)

    def edit(self, old, new):
        (file,) = self.site.glob("content/posts/*.md")
        file.write_text(file.read_text().replace(old, new))

    def add(self, title, body, category=None, tags=()):
        """A person's own post."""
        fields = {"title": title, "categories": [category] if category else [], "tags": list(tags)}
        write(self.site, {f"content/posts/{title.lower()}.md": f"{json.dumps(fields)}\n{body}"})
        return True

    def filing(self, slug):
        """The post's categories, its tags, and the bytes and alt text of its image as served."""
        self.pages()
        fields = front_matter((self.site / f"content/posts/{slug}.md").read_bytes())
        image = fields.get("featured_image")
        served = image and ((self.site / f"public{image}").read_bytes(), fields["image_alt"])
        return fields.get("categories", []), fields.get("tags", []), served

    def set_tags(self, slug, tag):
        file = self.site / f"content/posts/{slug}.md"
        file.write_text(re.sub(r"(?m)^tags:.*", f"tags:\n  - {tag}", file.read_text()))

    def delete(self):
        next(self.site.glob("content/posts/*.md")).unlink()


class InGit(InFolder):
    def __init__(self, folder):
        super().__init__(folder)
        git(folder, "init", "--bare", "--initial-branch=main", "remote.git")
        self.table = {"to": "git", "remote": "remote.git", "folder": "content/posts"}

    def commits(self):
        return int(git(self.root / "remote.git", "rev-list", "--count", "main"))

    def pages(self):
        self._clone()
        return super().pages()

    def edit(self, old, new):
        self._clone(), super().edit(old, new), self._push()

    def add(self, *post):
        self._clone(), super().add(*post), git(self.site, "add", "content"), self._push()
        return True

    def set_tags(self, slug, tag):
        self._clone(), super().set_tags(slug, tag), self._push()

    def delete(self):
        self._clone(), super().delete(), self._push()

    def _clone(self):
        rmtree(self.site, ignore_errors=True)
        git(self.root, "clone", "remote.git", "site")

    def _push(self):
        git(self.site, "commit", "-am", "By hand")
        git(self.site, "push", "origin", "HEAD:main")


class InWordPress:
    """As an Author, whose HTML WordPress rewrites."""

    def __init__(self, blog):
        self.blog, self.table = blog, blog.settings("author")
        for post in self._posts("publish,draft,trash"):
            blog.call("DELETE", f"posts/{post['id']}", force=1)
        for kind in ("media", "tags", "categories"):
            for each in blog.call("GET", kind, per_page=100):
                if (kind, each["id"]) != ("categories", 1):
                    blog.call("DELETE", f"{kind}/{each['id']}", force=1)

    def pages(self):
        return sorted(
            (post["slug"], html.unescape(post["title"]["raw"]), post["content"]["raw"])
            for post in self._posts()
        )

    def edit(self, old, new):
        (post,) = self._posts()
        content = post["content"]["raw"].replace(old, new)
        self.blog.call("POST", f"posts/{post['id']}", {"content": content})

    def delete(self):
        self.blog.call("DELETE", f"posts/{self._posts()[0]['id']}")

    def add(self, title, body, category=None, tags=()):
        filing = {"categories": [self._term("categories", category)] if category else []}
        filing["tags"] = [self._term("tags", tag) for tag in tags]
        return self.blog.call(
            "POST", "posts", {"title": title, "content": body, "status": "publish"} | filing
        )

    def filing(self, slug):
        (post,) = self.blog.call("GET", "posts", slug=slug)
        categories, tags = (
            [html.unescape(term["name"]) for term in self.blog.call("GET", kind, post=post["id"])]
            for kind in ("categories", "tags")
        )
        media = post["featured_media"] and self.blog.call("GET", f"media/{post['featured_media']}")
        served = media and (
            httpx2.get(media["source_url"], trust_env=False).content,
            media["alt_text"],
        )
        return categories, tags, served or None

    def set_tags(self, slug, tag):
        (post,) = self.blog.call("GET", "posts", slug=slug)
        self.blog.call("POST", f"posts/{post['id']}", {"tags": [self._term("tags", tag)]})

    def _term(self, kind, name):
        return (
            self.blog.call("GET", kind, search=name)
            or [self.blog.call("POST", kind, {"name": name})]
        )[0]["id"]

    def _posts(self, status="publish"):
        return self.blog.call("GET", "posts", per_page=100, context="edit", status=status)


class InOwn:
    def __init__(self, folder):
        self.posts, self.table = folder / "posts", {"to": "own.py"}
        (folder / "own.py").write_text(OWN)

    def pages(self):
        posts = (json.loads(file.read_text()) for file in self.posts.glob("[!.]*"))
        return sorted((post["slug"], post["title"], post["html"]) for post in posts)

    def edit(self, old, new):
        (file,) = self.posts.iterdir()
        file.write_text(file.read_text().replace(old, new))

    def add(self, *post):
        return False

    def delete(self):
        next(self.posts.iterdir()).unlink()

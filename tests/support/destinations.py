"""Each kind of destination, as its readers see it and as its owner edits it."""

import html
import json
from pathlib import Path
from shutil import rmtree

from tests.studio.publishing.helpers import git, hugo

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
            if path.count("/") == 2
        )
        return sorted((slug, html.unescape(title), body) for slug, title, body in pages)

    def edit(self, old, new):
        (file,) = self.site.glob("content/posts/*.md")
        file.write_text(file.read_text().replace(old, new))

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

    def delete(self):
        self._clone(), super().delete(), self._push()

    def _clone(self):
        rmtree(self.site, ignore_errors=True)
        git(self.root, "clone", "remote.git", "site")

    def _push(self):
        git(self.site, "commit", "-am", "By hand")
        git(self.site, "push")


class InWordPress:
    """As an Author, whose HTML WordPress rewrites."""

    def __init__(self, blog):
        self.blog, self.table = blog, blog.settings("author")
        for post in self._posts("publish,draft,trash"):
            blog.call("DELETE", f"posts/{post['id']}", force=1)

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

    def delete(self):
        next(self.posts.iterdir()).unlink()

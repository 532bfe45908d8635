"""Shared by the publishing tests."""

import subprocess

from csconsole import pipeline
from csconsole.studio.publishing import Article, PublishTable, open_destination, publish

SITE = "https://blog.example"
KEY = "0123456789abcdef" * 2
OTHER_KEY = "f" * 32


def article(title="Bread", **fields):
    defaults = {"description": "How to bake.", "slug": title, "body": "Flour.", "language": "en"}
    return Article(title=title, **defaults | fields)


def destination(config_folder, **settings):
    return open_destination(
        PublishTable(**settings), config_folder, SITE, config_folder / "db/clones"
    )


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=Owner", "-c", "user.email=o@blog.example"]
    done = subprocess.run([*command, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def hugo(site, url=SITE, more=""):
    """Builds the site, with raw HTML allowed as many themes ask. Returns each file by its path."""
    config = f'baseURL = "{url}"\ndisableKinds = ["taxonomy", "term", "RSS"]\n{more}\n'
    layouts = {
        "layouts/_default/single.html": "<h1>{{ .Title }}</h1>{{ .Content }}",
        "layouts/_default/list.html": "list",
        "layouts/shortcodes/boom.html": "SHORTCODE RAN",
    }
    write(site, layouts | {"config.toml": config + "markup.goldmark.renderer.unsafe = true\n"})
    built = subprocess.run(["hugo", "--source", site], capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    files = (file for file in (site / "public").rglob("*") if file.is_file())
    return {
        str(file.relative_to(site / "public")): file.read_text(errors="replace") for file in files
    }


def publishing(destination, article):
    """A pipeline that publishes the article, to rehearse or to crash."""

    @pipeline
    def publishes(job):
        return publish(job, destination, article).model_dump()

    return publishes

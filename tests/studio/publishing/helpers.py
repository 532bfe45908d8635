"""Shared by the publishing tests. As a program, it is a publisher for them to kill."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import md5
from pathlib import Path

from csconsole.studio.publishing import Article, PublishTable, open_destination, publish

SITE = "https://blog.example"
KEY = "0123456789abcdef" * 2
OTHER_KEY = "f" * 32
ROOT = Path(__file__).parents[3]


def article(title="Bread", **fields):
    defaults = {"description": "How to bake.", "slug": title, "body": "Flour.", "language": "en"}
    return Article(title=title, **defaults | fields)


def destination(config_folder, **settings):
    return open_destination(PublishTable(**settings), config_folder, SITE)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=Owner", "-c", "user.email=o@blog.example"]
    done = subprocess.run([*command, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def hugo(site):
    """Builds the site, with raw HTML allowed as many themes ask. Returns each file by its path."""
    config = f'baseURL = "{SITE}"\ndisableKinds = ["taxonomy", "term", "RSS", "sitemap"]\n'
    layouts = {
        "layouts/_default/single.html": "<h1>{{ .Title }}</h1>{{ .Content }}",
        "layouts/_default/list.html": "list",
        "layouts/shortcodes/boom.html": "SHORTCODE RAN",
    }
    write(site, layouts | {"config.toml": config + "markup.goldmark.renderer.unsafe = true\n"})
    built = subprocess.run(["hugo", "--source", site], capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    files = (file for file in (site / "public").rglob("*") if file.is_file())
    return {str(file.relative_to(site / "public")): file.read_text() for file in files}


class HastyJob:
    """`once` at its worst: after a crash it does not wait for a late request to land."""

    def __init__(self, folder, key):
        self.folder, self.key = folder, key

    def once(self, name, act, *, find):
        key = md5(f"{self.key} {name}".encode()).hexdigest()
        stored, draft = self.folder / f"{key}.json", self.folder / f"{key}.part"
        if not stored.exists():
            draft.write_text(json.dumps(find(key) or act(key)))
            draft.replace(stored)
        return json.loads(stored.read_text())


def publish_under_kills(folder, settings, articles, longest_life):
    """Publishes "Survivor 0" and so on, with kill -9 at random moments. Returns how many."""
    chance = random.Random(1)
    command = [sys.executable, "-m", __name__, folder, json.dumps(settings), str(articles)]
    for kills in range(articles + 1):
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, process_group=0) as child:
            assert child.stdout.readline() == b"ready\n"
            if kills < articles:
                time.sleep(chance.uniform(0.2, 1) * longest_life)
                os.killpg(child.pid, signal.SIGKILL)
            if child.wait() == 0:
                break
            assert child.returncode == -signal.SIGKILL
    return kills


def main(folder, settings, articles):
    place = destination(folder, **settings)

    def one(number):
        assert publish(HastyJob(folder, number), place, article(f"Survivor {number}")).url

    # The first use imports the libraries, and a kill during that would test nothing.
    assert article().html
    place.posts()
    print("ready", flush=True)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(one, range(articles)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]), int(sys.argv[3]))

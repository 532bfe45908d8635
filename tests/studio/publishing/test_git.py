import base64
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing import git_remote
from csconsole.studio.publishing.git_clone import Clone
from tests.benchmarks.publishing_under_kills import SHORT, to_git
from tests.studio.publishing.helpers import (
    KEY,
    OTHER_KEY,
    SITE,
    article,
    destination,
    git,
    write,
)
from tests.support.servers.website import website
from tests.support.waiting import needs

pytestmark = needs("git")
SETTINGS = {"to": "git", "remote": "remote.git", "folder": "content/posts"}


@pytest.fixture(autouse=True)
def no_personal_config(own_environment):
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=trunk", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def checkout(tmp_path, remote):
    git(tmp_path, "clone", remote, "checkout")
    push_by_hand(tmp_path / "checkout", {"content/posts/mine.md": "---\ntitle: Mine\n---\n"})
    return tmp_path / "checkout"


@pytest.fixture
def site(tmp_path, checkout):
    return destination(tmp_path, **SETTINGS)


def push_by_hand(checkout, files):
    write(checkout, files)
    git(checkout, "add", "--all")
    git(checkout, "commit", "-m", "By hand")
    git(checkout, "push", "origin", "HEAD:trunk")


def files_in(remote, branch="trunk"):
    return git(remote, "ls-tree", "--name-only", f"{branch}:content/posts").split()


def hook(remote, name, script):
    write(remote, {f"hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (remote / "hooks" / name).chmod(0o755)


def before_the_next_push(monkeypatch, action):
    def push(*arguments):
        monkeypatch.undo()
        action()
        return Clone.push(*arguments)

    monkeypatch.setattr(Clone, "push", push)


def test_a_post_is_one_commit_with_the_jobs_trailer(site, remote):
    assert site.find(KEY) is None
    receipt = site.send(article("Хлеб [skip ci]", slug="Хлеб"), KEY)
    assert site.find(KEY) == receipt == {"url": f"{SITE}/posts/hleb/", "veto": None}
    assert git(remote, "log", "-1", "--format=%s|%(trailers)") == f"Add hleb.md|Job: {KEY}"
    assert [post.title for post in site.posts()] == ["Хлеб [skip ci]", "Mine"]


def test_a_persons_staged_work_is_not_swept_in(site, checkout, remote):
    write(checkout, {"content/posts/unfinished.md": "Not yet"})
    git(checkout, "add", "--all")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(checkout)
        patch.setenv("GIT_INDEX_FILE", str(checkout / ".git/index"))
        site.send(article(), KEY)
    assert files_in(remote) == ["bread.md", "mine.md"]
    assert git(checkout, "status", "--short") == "A  content/posts/unfinished.md"


def test_the_trailer_outlives_a_deleted_post_and_a_lost_clone(site, checkout, remote, tmp_path):
    site.send(article(), KEY)
    git(checkout, "pull")
    git(checkout, "rm", "content/posts/bread.md")
    push_by_hand(checkout, {})
    shutil.rmtree(tmp_path / "db")
    assert "removed it" in site.find(KEY)["veto"]
    assert "removed it" in site.send(article(), KEY)["veto"]
    assert files_in(remote) == ["mine.md"]


def test_a_rejected_push_is_rebuilt_and_spares_the_persons_new_file(site, checkout, monkeypatch):
    mine = {"content/posts/bread.md": "Mine"}
    before_the_next_push(monkeypatch, lambda: push_by_hand(checkout, mine))
    assert site.send(article(), KEY)["url"] == f"{SITE}/posts/bread-2/"
    git(checkout, "pull", "--ff-only")
    assert (checkout / "content/posts/bread.md").read_text() == "Mine"


def test_a_push_that_lands_after_its_sender_died_is_not_doubled(
    site, remote, tmp_path, monkeypatch
):
    dead_sender = destination(tmp_path / "elsewhere", **SETTINGS | {"remote": str(remote)})
    before_the_next_push(monkeypatch, lambda: dead_sender.send(article(body="First"), KEY))
    assert site.send(article(), KEY)["url"] == f"{SITE}/posts/bread/"
    assert files_in(remote) == ["bread.md", "mine.md"]


def test_locks_left_by_a_killed_git_are_in_nobodys_way(site, remote, tmp_path):
    site.send(article(), KEY)
    (clone,) = (path for path in (tmp_path / "db/clones").iterdir() if path.is_dir())
    names = ["index", "HEAD", "config", "packed-refs", "FETCH_HEAD", "refs/fetched/latest"]
    write(clone, {f"{name}.lock": "" for name in names})
    site.send(article("Rye"), OTHER_KEY)
    assert files_in(remote) == ["bread.md", "mine.md", "rye.md"]


def test_jobs_at_once_start_an_empty_repository(tmp_path, remote):
    site = destination(tmp_path, **SETTINGS, branch="trunk")
    assert (site.posts(), site.find(KEY)) == ([], None)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: site.send(article(), f"{number:032}"), range(4)))
    assert files_in(remote) == ["bread-2.md", "bread-3.md", "bread-4.md", "bread.md"]


@needs("hugo")
def test_each_article_is_pushed_once_though_the_daemon_is_killed_and_hugo_builds_it(studio):
    outcome = to_git(studio, **SHORT)
    assert outcome.found == outcome.wanted
    assert outcome.images == outcome.posts_with_own_image == outcome.times == SHORT["articles"]
    assert outcome.kills


def test_a_push_that_the_remote_declines_certainly_did_nothing(site, remote):
    hook(remote, "pre-receive", "echo protected branch; exit 1")
    with pytest.raises(TransientError, match="protected branch"):
        site.send(article(), KEY)


def test_a_push_with_no_answer_has_an_unknown_outcome(site, remote):
    hook(remote, "reference-transaction", '[ "$1" != committed ] || kill -9 $PPID')
    with pytest.raises(ConnectionError, match="may have arrived"):
        site.send(article(), KEY)
    assert site.find(KEY)["url"] == f"{SITE}/posts/bread/"


def test_check_changes_nothing(site, remote, tmp_path):
    before = git(remote, "for-each-ref")
    assert "trunk" in site.check()
    assert git(remote, "for-each-ref") == before
    assert not (tmp_path / "db").exists()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"branch": "trank"}, 'Did you mean "trunk"'),
        ({"remote": "nowhere.git"}, "Check the site's publish.remote"),
        ({"remote": "checkout"}, "has trunk checked out"),
    ],
)
def test_a_wrong_setting_is_refused_before_the_act(tmp_path, checkout, wrong, message):
    with pytest.raises(PermanentError, match=message):
        destination(tmp_path, **SETTINGS | wrong).find(KEY)


@pytest.mark.parametrize("login", ["", "me:s3c%40t@", "t0ken@"])
def test_a_refused_login_neither_prompts_nor_shows_the_credentials(tmp_path, login):
    hook(tmp_path, "ask", f"touch {tmp_path}/asked")
    os.environ["GIT_ASKPASS"] = os.environ["SSH_ASKPASS"] = str(tmp_path / "hooks/ask")
    with website() as host:
        host.otherwise = lambda request: request.reply("", 401, www_authenticate='Basic realm="x"')
        remote = host.url.replace("//", f"//{login}") + "/site.git"
        with pytest.raises(PermanentError) as refusal:
            destination(tmp_path, **SETTINGS | {"remote": remote}).find(KEY)
    kept = "".join(file.read_text() for file in (tmp_path / "db").rglob("*") if file.is_file())
    assert not [secret for secret in ("s3c", "t0ken") if secret in str(refusal.value) + kept]
    assert not (tmp_path / "asked").exists()


def test_a_remote_that_hangs_is_given_up_on(tmp_path, monkeypatch):
    over = threading.Event()
    with website() as host:
        site = destination(tmp_path, **SETTINGS | {"remote": f"{host.url}/site.git"})
        with pytest.raises(PermanentError, match="not found"):
            site.posts()
        host.otherwise = lambda request: over.wait()
        monkeypatch.setattr(git_remote, "TIMEOUT_SECONDS", 0.1)
        with pytest.raises(TransientError, match="no answer"):
            site.posts()
        over.set()


@pytest.mark.parametrize(("login", "sent"), [("me:t0k%40en$'", "me:t0k@en$'"), ("t0ken", "t0ken:")])
def test_a_token_reaches_the_server_and_no_command_line(tmp_path, login, sent):
    logins, command_lines = [], []

    def look(request):
        logins.append(request.headers["Authorization"])
        command_lines.extend(" ".join(each.cmdline()) for each in git_processes())
        request.reply("", 404 if logins[-1] else 401, www_authenticate='Basic realm="x"')

    def git_processes():
        return [each for each in psutil.Process().children(True) if each.name().startswith("git")]

    with website() as host:
        host.otherwise = look
        remote = host.url.replace("//", f"//{login}@") + "/site.git"
        with pytest.raises(PermanentError, match="not found"):
            destination(tmp_path, **SETTINGS | {"remote": remote}).posts()
    assert f"Basic {base64.b64encode(sent.encode()).decode()}" in logins
    assert any("/site.git" in line for line in command_lines)
    assert not [line for line in command_lines if "t0k" in line]


@pytest.mark.parametrize(("theirs", "default"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_a_remote_may_have_either_hash_whatever_gits_own_default(tmp_path, theirs, default):
    git(tmp_path, "init", "--bare", f"--object-format={theirs}", "remote.git")
    os.environ["GIT_DEFAULT_HASH"] = default
    site = destination(tmp_path, **SETTINGS, branch="trunk")
    assert "trunk" in site.check()
    site.send(article(), KEY)
    shutil.rmtree(tmp_path / "db")
    site.send(article("Rye"), OTHER_KEY)
    assert files_in(tmp_path / "remote.git") == ["bread.md", "rye.md"]


def test_an_old_git_is_refused_by_name(tmp_path):
    write(tmp_path, {"bin/git": '#!/bin/sh\necho git version 2.30.2; [ "$1" = version ]\n'})
    (tmp_path / "bin/git").chmod(0o755)
    os.environ["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    with pytest.raises(PermanentError, match=r"git 2\.30, and publishing needs 2\.31"):
        destination(tmp_path, **SETTINGS).check()

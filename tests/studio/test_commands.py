"""The studio's table as `check` and the engine's start see it, and the `search` commands."""

import json

import pytest

from csconsole.cli.app import execute
from csconsole.config import load_config
from csconsole.errors import BadInput
from csconsole.studio import check_sites
from tests.support.servers.website import article

EXPORT = (
    "Top queries,Clicks,Impressions,CTR,Position\n"
    "rye bread,5,2000,0.25%,12\nstoring flour,9,900,1%,11\ncrumb,50,500,10%,6\n"
)


@pytest.fixture
def run(studio, capfd):
    def run(*arguments):
        code = execute(["-c", str(studio.sandbox.config_path), *map(str, arguments)])
        return code, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {"topic": ["rye"]},
            'sites.blog.studio.topic: there is no such key. Did you mean "topics"',
        ),
        ({"publish": {"to": "folder", "foldr": "a"}}, 'Did you mean "folder"'),
        ({"search_console": {"keyfile": "a"}}, 'Did you mean "key_file"'),
        ({"url": "crumb.example"}, "starts with http"),
        ({"language": "Serbian"}, 'language: "Serbian" is not one of the codes'),
        ({"max_words": 30}, "should be below max_words"),
        ({"allow_private": "yes"}, "true, false or a list of hosts"),
        ({"checks": [{"check": "avoid"}]}, 'checks: There is no check "avoid". Did you mean'),
        ({"writers": {"writter": "Always."}}, 'the config has "writer"'),
        ({"publish": {"to": "missing.py:Blog"}}, "Cannot load the destination"),
        ({"prompts": "nowhere"}, "prompts: there is no folder"),
        ({"prompts": "."}, "handbook.md replaces no prompt"),
        ({"prompts": "mine"}, 'placeholder {{voise}}. Did you mean "voice"'),
    ],
)
def test_a_wrong_table_stops_the_engines_start(studio, settings, said):
    (studio.sandbox.folder / "mine").mkdir()
    (studio.sandbox.folder / "mine" / "write.md").write_text("{{voise}}")
    studio.configure(**settings)
    with pytest.raises(BadInput) as raised:
        studio.sandbox.start()
    (error,) = str(raised.value).splitlines()
    assert said in error
    assert "config.toml, line" in error


def test_a_wrong_table_reaches_check(studio, run):
    studio.configure(topic=["rye"])
    code, output, error = run("check")
    assert code
    assert 'Did you mean "topics"' in " ".join((output + error).split())


def test_a_schedule_for_a_site_without_a_table_is_refused(studio, run):
    nightly = {"cron": "0 3 * * *", "pipeline": "studio.cycle", "site": "blgo"}
    studio.sandbox.configure(schedules={"nightly": nightly})
    code, _, error = run("--daemon", "--drain")
    assert (code, error.count("\n")) == (2, 1)
    assert 'Did you mean "blog"' in error


def test_check_tests_each_source_and_the_login(studio, web):
    web.otherwise = lambda request: request.reply("{}", 401, content_type="application/json")
    studio.configure(
        sources=["*book.md", "missing.md", web.serve("/page", article())],
        feeds=[f"{web.url}/page"],
        allow_private=True,
        publish={"to": "wordpress", "url": web.url, "user": "me", "password": "wrong password"},
    )
    found = check_sites(load_config(studio.sandbox.config_path))
    assert [(each.what, each.ok) for each in found] == [
        *[("studio", True), ("source", True), ("source", False), ("source", True)],
        *[("feed", False), ("publish", False)],
    ]
    assert "2 files" in found[1].detail
    assert "wrong password" not in str(found)


def test_check_sees_that_a_site_could_never_write(studio):
    studio.configure(sources="handbook.md")
    found = check_sites(load_config(studio.sandbox.config_path))[0]
    assert not found.ok
    assert "names 1 source, and min_sources is 2" in found.detail


def test_an_import_gives_targets_and_a_cycle_gives_pieces(studio, run):
    export = studio.sandbox.folder / "Queries.csv"
    export.write_text(EXPORT)
    folder = studio.sandbox.folder / "articles" / "blog"
    folder.mkdir(parents=True)
    (folder / "mine.md").write_text("---\ntitle: Storing flour\n---\n")
    assert run("search", "import", "blgo", export)[0] == 2
    assert run("search", "import", "blog", export) == (0, "", "Imported 3 queries.\n")
    assert "none new" in run("search", "import", "blog", export)[2]

    targets = json.loads(run("search", "targets", "blog", "--json")[1])
    assert [(t["query"], t["action"], t["impressions"], t["position"]) for t in targets] == [
        ("rye bread", "write", 2000, 12),
        ("storing flour", "improve", 900, 11),
    ]
    assert "2,000 impressions" in run("search", "targets", "blog")[1]
    studio.configure(articles_per_cycle=3)
    assert studio.cycle() == ["rye bread"]  # what is to improve is only advice
    assert "waits for review" in run("search", "pieces", "blog")[1]
    (piece,) = json.loads(run("search", "pieces", "blog", "--json")[1])
    assert (piece["subject"], piece["published_at"]) == ("rye bread", None)


@pytest.mark.parametrize("host", ["crumb.example", "shop.crumb.example", "sr.crumb.co.example"])
def test_the_brand_is_the_domains_name_and_not_a_subdomains(studio, host):
    export = studio.sandbox.folder / "Queries.csv"
    export.write_text(f"{EXPORT}flour shop,0,300,0%,20\n")
    studio.configure(url=f"https://{host}")
    studio.overview.import_export("blog", export)
    queries = [target.query for target in studio.overview.targets("blog")]
    assert queries == ["rye bread", "storing flour", "flour shop"]


def test_with_the_site_down_targets_go_by_the_titles_that_the_last_cycle_saw(studio, run):
    (studio.sandbox.folder / "own.py").write_text(
        "from pathlib import Path\n"
        "def send(article, key): ...\n"
        "def posts(): return [{'title': Path(__file__).with_name('title').read_text(), 'url': ''}]"
    )
    (studio.sandbox.folder / "title").write_text("Storing flour")
    studio.configure(publish={"to": "own.py"})
    studio.cycle()
    (studio.sandbox.folder / "title").unlink()
    (studio.sandbox.folder / "Queries.csv").write_text(EXPORT)
    run("search", "import", "blog", studio.sandbox.folder / "Queries.csv")
    _, output, error = run("search", "targets", "blog")
    assert "improve  storing flour" in output
    assert "the last cycle saw" in error

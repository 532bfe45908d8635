"""`report` of a closed period, and its page for a client."""

import json
from datetime import UTC, datetime

import pytest
from lxml import html

from tests.studio.test_corrections import retract

HOSTILE = "Tins & <script>pans</script>"


def move(studio, job_id, day):
    """As if the job had run on that day of 2026."""
    at = datetime.fromisoformat(f"2026-{day}").replace(tzinfo=UTC).timestamp()
    for change in (
        "pieces SET published_at = ? WHERE job_id",
        "calls SET started_at = ? WHERE job_id",
        "steps SET finished_at = ? WHERE job_id",
        "attempts SET finished_at = ? WHERE job_id",
        "jobs SET updated_at = ? WHERE id",
    ):
        studio.sandbox.store.write(
            lambda sql, change=change: sql.run(f"UPDATE {change} = ?", (at, job_id))
        )


def page(studio, site="blog"):
    file = studio.sandbox.folder / "report.html"
    done = studio.sandbox.cli("report", "--site", site, "--month", "2026-11", "--html", file)
    assert done.returncode == 0, done.stderr
    return html.fromstring(file.read_text())


def test_a_months_page_has_its_posts_clicks_and_cost_and_nothing_else(studio):
    studio.configure(auto_publish=True)
    studio.sandbox.configure(
        sites={
            "rival": {
                "studio": studio.sandbox.config["sites"]["blog"]["studio"]
                | {"url": "https://rival.example"}
            }
        }
    )
    days = {
        "Baking rye bread": "10-31T23:59",
        "Sticky dough": "11-01",
        "Caraway seeds": "11-30T23:59",
        "Cracks on top": "11-15",
        "Wet hands help": "12-01",
    }
    jobs = [studio.article(subject).job for subject in days]
    rival = studio.sandbox.finish("studio.article", {"subject": "A rival's loaf"}, site="rival").job
    retract(studio, 4)
    for job, day in zip([*jobs, rival], [*days.values(), "11-10"], strict=True):
        move(studio, job.id, day)
    measured = "UPDATE pieces SET clicks_before = 10, clicks_after = 40 * job_id WHERE job_id != 3"
    studio.sandbox.store.write(lambda sql: sql.run(measured))
    studio.sandbox.store.write(
        lambda sql: sql.run("UPDATE pieces SET title = ? WHERE job_id = 3", (HOSTILE,))
    )
    studio.sandbox.store.write(lambda sql: sql.run("UPDATE calls SET cost = cost * 1000"))

    found, cost = page(studio), sum(job.cost for job in jobs[1:4]) / 10**6
    assert found.xpath("//li/strong/text()") == ["Sticky dough", HOSTILE]
    assert found.xpath("//@href | //@src") == [job.result["url"] for job in jobs[1:3]]
    assert found.xpath("//dd/text()") == ["2", "20 → 120", f"${cost:.2f}"]
    assert found.xpath("//rect/@width") == ["8.5%", "68.0%", "8.5%", "34.0%"]
    text = found.body.text_content().lower()
    assert "1 november 2026 – 30 november 2026" in text
    assert [
        word
        for word in ("rival", "job", "csconsole", "model", "cracks", "wet hands")
        if word in text
    ] == []

    period = ("--since", "2026-11-01", "--until", "2026-12-01", "--site", "blog", "--json")
    closed = json.loads(studio.sandbox.cli("report", *period).stdout)
    assert (closed["done"], closed["actions"], closed["cost_usd"]) == (3, 3, pytest.approx(cost))

    studio.configure(language="sr-Cyrl")
    assert page(studio).xpath("//h2/text()") == ["Објављено", "Кликови из претраге"]


def test_a_site_with_pipelines_of_its_own_lists_what_has_an_address(studio):
    studio.sandbox.write("""
        @pipeline
        def post(job):
            job.once("post", lambda key: {"title": "Tea", "url": "https://shop.example/tea"})
            job.once("mail", lambda key: "javascript:sent")
    """)
    move(studio, studio.sandbox.finish("post", site="shop").job.id, "11-02")
    assert page(studio, "shop").xpath("//li/strong/text() | //@href") == [
        "Tea",
        "https://shop.example/tea",
    ]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--html a.html", "Add --site"),
        ("--month 2026-13", "like 2027-01"),
        ("--month 2999-01", "no past"),
        ("--month 2026-11 --since 1d", "not both"),
        ("--site blog --html config.toml", "ends in .html"),
        ("--site blog --html missing/a.html", "Cannot write"),
    ],
)
def test_a_wrong_flag_is_refused(studio, flags, said):
    done = studio.sandbox.cli("report", *flags.split())
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr

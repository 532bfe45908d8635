"""A workspace on the morning after an eventful night, with every time in it made round."""

import json
import os
from datetime import UTC, datetime, timedelta

from csconsole.store import cost_sums
from tests.support.golden import Swapping
from tests.support.workspaces import Sandbox

MORNING = datetime(2027, 3, 18, 7, 0, tzinfo=UTC).timestamp()

PIPELINES = """
@pipeline
def article(job: Job, subject: str, review: bool = False) -> str:
    facts = job.step("research", lambda: f"Notes on {subject}.")
    text = job.ask("write", role="writer", prompt=f"Write about {subject}.\\n{facts}",
                   max_tokens=600, checks=[checks.words(30, 400)])
    if review:
        sources = "## Sources\\n\\n- Mill notes\\n- Oven diary"
        text = job.review("review", text, context=sources, markdown=True)
    return job.once("publish", lambda key: f"posts/{subject}.md", find=lambda key: None)

@pipeline
def prices(job: Job, sku: int) -> None:
    def fetch():
        raise PermanentError(f"The feed has no price for product {sku}.")
    job.step("fetch", fetch)

@pipeline
def newsletter(job: Job) -> None:
    job.once("mail", lambda key: 1 / 0)
"""
STEPS = (
    "Weigh the flour and the water, and note the time.",
    "Keep the bowl somewhere warm, away from the window.",
    "Fold the dough twice in the first hour.",
    "Stop when it has grown by half and feels airy.",
    "Shape it gently, so that the gas stays in.",
    "Bake it hot, first covered and then open.",
)
GOLDEN = """
[[case]]
name = "bread"
prompt = "Write about bread."
checks = [{ check = "words", min = 30, max = 400 }]

[[case]]
name = "chains"
prompt = "Write about chains."
checks = [{ check = "words", min = 30, max = 400 }]
"""


def respond(asked):
    subject = asked.prompt.partition("about ")[2].partition(".")[0]
    first_try = "30" not in asked.prompt
    if asked.model == "small" and ("chain" in subject or (subject == "rye" and first_try)):
        return f"# On {subject}\n\n{STEPS[0]} That is all."
    steps = " ".join(STEPS[: 4 + len(subject) % 3])
    return f"# On {subject}\n\nGood {subject} takes patience.\n\n## What to do\n\n{steps}"


def write_workspace(folder, simulator):
    sandbox = Sandbox(folder, simulator.url)
    simulator.respond = respond
    (folder / "golden").mkdir()
    (folder / "golden/writer.toml").write_text(GOLDEN)
    studio = {
        "url": "https://bakery.example",
        "topics": ["feeding a starter", "baking in a cold kitchen"],
        "sources": ["notes/*.md"],
        "publish": {"to": "folder", "folder": "articles"},
    }
    sandbox.write(
        PIPELINES,
        engine={"workers": 1},
        budget={"day_usd": 5.0, "month_usd": 100.0},
        kill_switch={"drift": False},
        sites={"bakery": {"day_usd": 2.0, "studio": studio}},
        schedules={
            "nightly": {"cron": "0 3 * * *", "pipeline": "studio.cycle", "site": "bakery"},
            "weekly": {"cron": "30 8 * * 1", "pipeline": "newsletter", "site": "shop"},
        },
    )
    return sandbox


def play_the_night(sandbox):
    def run(pipeline, site, **input):
        sandbox.finish(pipeline, input, site=site, key=f"{pipeline}-{len(sandbox.jobs())}")

    loaves = "bagels brioche focaccia pitta ciabatta spelt pretzels baguettes scones naan"
    for subject in (*loaves.split(), "rye"):
        run("article", "bakery", subject=subject)
    run("article", "bakery", subject="sourdough", review=True)
    for sku in range(101, 105):
        run("prices", "shop", sku=sku)
    sandbox.workspace.actions.run_schedule("weekly")
    sandbox.drain()
    for subject in ("chain oil", "chain wear", "chain links"):
        run("article", "bikes", subject=subject)
    Swapping(sandbox.workspace).compare("writer", "large")
    sandbox.workspace.hosting.stop()
    for subject in ("pizza", "lavash", "challah"):
        sandbox.enqueue("article", {"subject": subject}, site="bakery", key=subject)
    sandbox.store.write(_set_the_clocks)
    sandbox.close_workspace()


def _set_the_clocks(sql):
    """Job N ran N quarters of an hour after one o'clock, and two are running now."""
    began = f"{MORNING - 6 * 3600} + 900 * coalesce({{}}, 21)".format
    order = "(SELECT count(*) FROM {0} AS e WHERE e.job_id IS {0}.job_id AND e.id < {0}.id)".format
    day = datetime.fromtimestamp(MORNING, UTC).date()
    workers = [
        {"worker": 1, "job_id": 21, "site": "bakery", "step": "write", "progress_at": MORNING - 2},
        {"worker": 2, "job_id": 22, "site": "bakery", "step": "research", "progress_at": MORNING},
        {"worker": 3},
    ]
    beats = {"workers": workers, "services": dict.fromkeys(("scheduler", "watchdog"), MORNING)}
    script = f"""UPDATE jobs SET created_at = {began("id")}, updated_at = {began("id")} + 40;
        UPDATE jobs SET status = 'running' WHERE id IN (21, 22);
        UPDATE jobs SET key = 'weekly' WHERE schedule IS NOT NULL;
        UPDATE steps SET started_at = {began("job_id")} + 6 * {order("steps")};
        UPDATE steps SET finished_at = started_at + 6 + 20 * (path = 'write');
        UPDATE attempts SET started_at = {began("job_id")} + 6 + 8 * {order("attempts")};
        UPDATE attempts SET finished_at = started_at + 8;
        UPDATE attempts SET output = 'Traceback' WHERE outcome NOT IN ('passed', 'rejected');
        UPDATE job_data SET traceback = 'Traceback' WHERE traceback IS NOT NULL;
        UPDATE calls SET started_at = {began("job_id")}, day = '{day}';
        DELETE FROM events WHERE kind = 'engine';
        UPDATE events SET at = {began("job_id")} + 8 * {order("events")};
        UPDATE events SET message = replace(message, 'pid {os.getpid()}', 'pid 4242');
        UPDATE pauses SET since = {began(20)} + 40;
        UPDATE costs SET day = '{day}';
        UPDATE totals SET period = substr('{day}', 1, length(period));
        UPDATE processes SET started_at = {MORNING - 12.5 * 86_400}, renewed_at = {MORNING},
            state = iif(kind = 'engine', 'running', state), code = '{{}}',
            heartbeats = '{json.dumps(beats)}'"""
    for statement in script.split(";"):
        sql.run(statement)
    for back, cents in enumerate((31, 44, 38, 52, 12, 9, 41, 47, 36, 58, 40, 11), 1):
        earlier = str(day - timedelta(days=back))
        key = cost_sums.Key(earlier, "bakery", "article", "write", "", "writer", "small")
        cost_sums.add(sql, key, cost_sums.Sums(1, 1, cents * 10**7))
        sql.run(
            "UPDATE totals SET cost = cost + ? WHERE length(period) = 7 AND site IN ('', 'bakery')",
            (cents * 10**7,),
        )
    for row_id, body in sql.rows("SELECT id, body FROM comparisons"):
        comparison = json.loads(body) | {"at": MORNING - 600}
        for side in ("current", "candidate"):
            for outcome in comparison[side]["outcomes"]:
                outcome["seconds"] = 1.5
        sql.run("UPDATE comparisons SET body = ? WHERE id = ?", (json.dumps(comparison), row_id))

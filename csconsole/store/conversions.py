"""The steps of upgrades that rewrite stored values. `migrations.py` says what they may use."""

import json

from csconsole.store.sql import Sql


def name_signals(sql: Sql) -> None:
    """Format 3 stores a baseline's signals by name, and the method that measured them."""
    names = ("words", "headings", "sources", "repeated", "likeness")
    names_since_2 = (*names, "relevance", "reworded", "input_words")
    for series in sql.rows("SELECT id, baseline FROM series WHERE baseline != '[]'"):
        # Format 2 kept up to twenty newer outputs beside those of format 1.
        members = [
            (job_id, lot, dict(zip(names_since_2, values, strict=False)), None, method)
            for job_id, lot, values in json.loads(series["baseline"])[-20:]
            for method in [1 if len(values) == len(names) else 2]
        ]
        stored = json.dumps([members, []])
        sql.run("UPDATE series SET baseline = ? WHERE id = ?", (stored, series["id"]))


def give_costs_a_size(sql: Sql) -> None:
    """Format 1 stored a job's cost without the size of its input, which 0 says is unknown."""
    for row in sql.rows("SELECT site, pipeline, recent, usual FROM tallies"):
        recent = [[*job, 0][:4] for job in json.loads(row["recent"])]
        usual = [job if isinstance(job, list) else [job, 0] for job in json.loads(row["usual"])]
        sql.run(
            "UPDATE tallies SET recent = ?, usual = ? WHERE site = ? AND pipeline = ?",
            (json.dumps(recent), json.dumps(usual), row["site"], row["pipeline"]),
        )

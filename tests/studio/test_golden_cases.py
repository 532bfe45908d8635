"""The studio's model steps keep every check as golden cases."""

import json
from dataclasses import replace

import pytest

from csconsole.cli.app import execute
from tests.support.studio import task_of


def invents_a_quotation(text):
    pack = json.loads(text)
    pack["facts"][0]["quotation"] = "Rye cures the common cold, as every baker knows."
    return json.dumps(pack)


def edited(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


@pytest.mark.parametrize(
    ("step", "spoil", "why"),
    [
        ("research", invents_a_quotation, "does not say"),
        ("write", lambda text: f"{text}\n\nSee [this](https://evil.example/).", "not allowed"),
        ("optimise", edited(title="The 17 secrets of rye"), "not in the source"),
        ("optimise", edited(links=[{"words": "rye", "url": "https://a.example"}]), "listed pages"),
    ],
)
def test_a_model_that_a_step_would_reject_is_not_swapped_in(
    studio, simulator, capsys, step, spoil, why
):
    def run(*words):
        code = execute(["-c", str(studio.sandbox.config_path), *words])
        return code, " ".join("".join(capsys.readouterr()).split())

    def respond(asked):
        answer = honest(asked)
        is_spoilt = asked.model == "large" and task_of(asked) == step and answer.text
        return replace(answer, text=spoil(answer.text)) if is_spoilt else answer

    honest, job = simulator.respond, studio.article().job
    code, said = run("golden", "add", str(job.id), step)
    assert (code, "carried over" in said) == (0, False)
    simulator.respond = respond
    code, said = run("swap", "writer", "large")
    assert code == 1
    assert why in said
    assert "large passes 0 of 1 case, and small passes 1." in said
    assert studio.sandbox.workspace.config.models["writer"] == "small"

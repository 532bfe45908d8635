"""An agent step for the run against a real model. It is copied into that workspace."""

from pathlib import Path

from csconsole import Job, pipeline


def word_count(licence: str) -> int:
    """How many words a licence has."""
    return len(Path("documents", Path(licence).name).read_text(encoding="utf-8").split())


@pipeline
def measure(job: Job, licence: str) -> str:
    # A model of 135M parameters calls a tool only when it is shown the call.
    call = f'{{"name": "word_count", "arguments": {{"licence": "{licence}"}}}}'
    prompt = (
        f"How many words has the {licence} licence? Your answer must start with <tool_call>. "
        f"Answer:\n<tool_call>\n{call}\n</tool_call>"
    )
    return job.agent(
        "count", role="writer", prompt=prompt, tools=[word_count], max_turns=4, max_tokens=128
    )

"""An example to change. Try it on any text file:

csconsole run digest --input '{"source": "notes.txt"}'
"""

from pathlib import Path

from csconsole import Job, PermanentError, checks, pipeline

MOST_CHARACTERS = 400_000  # about 100,000 tokens


@pipeline
def digest(job: Job, source: str) -> str:
    """Summarise a text file into summaries/, and return the summary."""
    text = job.step("read", read, source)  # stored, so never run again
    summary: str = job.ask(
        "summarise",
        role="writer",
        prompt=f"{text}\n\nSummarise the text above in one paragraph of 20 to 150 words.",
        max_tokens=2048,
        # A failed check sends its reason to the next attempt. To have the judge read it too,
        # add checks.rubric("States only facts from the text", context=text).
        checks=[checks.words(20, 150), checks.complete(), checks.no_leftovers()],
    )

    def file_for(key: str) -> Path:
        return Path("summaries", f"{Path(source).stem}-{key[:8]}.txt")

    def save(key: str) -> str:
        file = file_for(key)
        file.parent.mkdir(exist_ok=True)
        file.with_suffix(".part").write_text(summary, encoding="utf-8")
        return str(file.with_suffix(".part").replace(file))  # whole, or not at all

    def find(key: str) -> str | None:
        return str(file_for(key)) if file_for(key).exists() else None

    job.once("save", save, find=find)  # never twice, even across a crash
    return summary


def read(source: str) -> str:
    """A relative path starts at this folder."""
    try:
        with Path(source).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise PermanentError(f"{source} is not UTF-8 text. Save it as that.") from None
    if len(text) > MOST_CHARACTERS:
        raise PermanentError(f"{source} has over {MOST_CHARACTERS:,} characters. Split it.")
    if not text.strip():
        raise PermanentError(f"{source} is empty.")
    return text

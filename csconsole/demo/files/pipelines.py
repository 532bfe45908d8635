"""The demo's own pipeline. `csconsole costs` says what its role's cheaper model has come to."""

from typing import Literal

from pydantic import BaseModel

from csconsole import Job, pipeline


class Comment(BaseModel):
    kind: Literal["question", "praise", "spam"]


@pipeline
def sort_comments(job: Job, comments: list[str]) -> dict[str, int]:
    def sort(child: Job, comment: str) -> str:
        prompt = f"Sort this reader's comment: {comment}"
        return child.ask("sort", role="sorter", prompt=prompt, schema=Comment, max_tokens=30).kind

    kinds = job.map("comments", sort, comments, concurrency=8)
    return {kind: kinds.count(kind) for kind in sorted(set(kinds))}

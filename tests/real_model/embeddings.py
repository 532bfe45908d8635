"""llama.cpp's embeddings through the gateway, by the openai SDK and LangChain.

    python -m tests.real_model.embeddings --url http://127.0.0.1:8080

Start the server with --embeddings --pooling mean.
"""

import argparse
import json
import math
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import openai

from tests.real_model.server import fetch
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE, Sandbox, clear_environment

TEXTS = ["Rye bread is dense.", "The train leaves at nine."]
PIPELINES = f"""
    import openai
    from langchain_openai import OpenAIEmbeddings

    def embed(gateway):
        with openai.OpenAI(base_url=gateway.base_url, api_key=gateway.api_key) as client:
            data = client.embeddings.create(model=gateway.model, input={TEXTS}).data
        # By default it sends the numbers of OpenAI's tokens, which are not this model's.
        chain = OpenAIEmbeddings(**vars(gateway), check_embedding_ctx_length=False)
        last = chain.embed_query({TEXTS[1]!r})
        if note("embedded") == 1:
            raise TransientError("Once more.")
        return [*(each.embedding for each in data), last]

    @pipeline
    def work(job):
        return job.step("embed", lambda: embed(job.gateway("embedder")))
"""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.real_model.embeddings")
    parser.add_argument("--url", required=True, help="the server's root, without /v1")
    url = parser.parse_args().url.rstrip("/")
    clear_environment()
    model = json.loads(fetch(f"{url}/v1/models"))["data"][0]["id"]
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client:
        both, last = (client.embeddings.create(model=model, input=i) for i in (TEXTS, TEXTS[1]))
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder), url)) as sandbox:
        sandbox.config["models"] = {"embedder": f"local:{model}"}
        sandbox.write(
            PIPELINES,
            providers={"local": {"api": "openai", "base_url": f"{url}/v1"}},
            prices={f"local:{model}": PRICE},
        )
        checked = sandbox.cli("check")
        job_id = sandbox.enqueue("work")
        wait_for(sandbox.start().is_drained, lambda: sandbox.jobs(), 300)
        detail = sandbox.detail(job_id)
    direct = [each.embedding for each in (*both.data, *last.data)]
    booked = [call.input_tokens for call in detail.calls]
    counted = [each.usage.prompt_tokens for each in (both, last, last)]
    claims = {
        "check passes": checked.returncode == 0,
        f"the job is done: {detail.job.detail or detail.job.status}": detail.job.status == "done",
        f"its vectors of {len(direct[0])} numbers are the server's own": all(
            math.dist(*pair) < 0.01 for pair in zip(detail.job.result or (), direct, strict=True)
        ),
        f"only the last call is bought again: booked {booked}, the server's {counted}": (
            booked == counted
        ),
    }
    for claim, holds in claims.items():
        print(f"{'met' if holds else 'NOT MET':8}{claim}")
    return 0 if all(claims.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

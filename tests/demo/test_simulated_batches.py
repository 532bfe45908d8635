"""The simulator's batches, as the real SDK reads them with strict validation."""

import math

import anthropic
import pytest
from anthropic.types.messages import MessageBatchIndividualResponse

from csconsole.demo.simulator import Fault


def request(custom_id):
    messages = [{"role": "user", "content": f"Question {custom_id}"}]
    return {"custom_id": custom_id, "params": {"model": "m", "max_tokens": 9, "messages": messages}}


@pytest.fixture
def batches(simulator):
    simulator.batches.seconds = math.inf
    options = {"api_key": "k", "max_retries": 0, "_strict_response_validation": True}
    with anthropic.Anthropic(base_url=simulator.url, **options) as client:
        yield client.messages.batches


def test_every_state_and_result_has_the_type_of_the_sdk(simulator, batches):
    first, second = (batches.create(requests=[*map(request, ids)]) for ids in ("abc", "d"))
    assert (first.processing_status, first.request_counts.processing) == ("in_progress", 3)
    assert [each.id for each in batches.list(limit=1)] == [second.id, first.id]

    simulator.script("Yes.", Fault.empty_credit())
    simulator.batches.end(simulator.batches.created[0], "expired", answered=2)
    assert batches.cancel(second.id).processing_status == "canceling"
    results = {
        each.custom_id: MessageBatchIndividualResponse.model_validate(each.to_dict()).result
        for batch in (first, second)
        for each in batches.results(batch.id)
    }

    assert [results[name].type for name in "abcd"] == [
        *("succeeded", "errored", "expired", "canceled")
    ]
    assert results["a"].message.content[0].text == "Yes."
    assert [(entry.billed, entry.batch_id) for entry in simulator.ledger] == [
        *((True, first.id), (False, first.id))
    ]


@pytest.mark.parametrize("ids", [[], ["a", "a"], ["a b"], ["a" * 65]])
def test_wrong_ids_are_refused(batches, ids):
    with pytest.raises(anthropic.BadRequestError):
        batches.create(requests=[*map(request, ids)])

"""What goes wrong in the demo, and how long each answer takes. Other models are not affected."""

import json
import re
from dataclasses import replace
from random import Random

from csconsole.demo import author
from csconsole.demo.simulator import Answer, Asked, Fault

SLOPPY, STEADY = "sim-sloppy", "sim-steady"
SECONDS = {"sim-sharp": 0.9, STEADY: 0.6, SLOPPY: 0.6, "sim-tiny": 0.2}

# By subject: the provider is overloaded once, or a first attempt goes wrong.
OVERLOADED = {"kompost u dvorištu", "how to store fresh bread"}
INVENTS_A_QUOTATION = {"kako posaditi paradajz", "how to get a crisp crust"}
INVENTS_A_NUMBER = {"how to feed a sourdough starter"}
INVENTS_A_CLAIM = {"proofing dough in a cold kitchen"}
QUOTATION = "A source is said to call this the only method that works."
NUMBER = "Studies show that 87% of people get this wrong."
CLAIM = "Doctors agree that such bread is better for the heart."
COMMENT = "Sort this reader's comment"


class Scenario:
    def __init__(self) -> None:
        self._overloaded = set(OVERLOADED)

    def __call__(self, asked: Asked) -> Answer | Fault:
        task = author.task_in(asked)
        answer = author.answer(asked)
        if asked.model not in SECONDS:
            return answer
        if asked.prompt.startswith(COMMENT):
            return _sorted(asked)
        subject = str(task.get("subject")).lower()
        if subject in self._overloaded and task["task"] == "research":
            self._overloaded.discard(subject)
            return Fault.overloaded()
        text = _verdict(asked) or _route(asked) or _slip(asked, task.get("task"), subject, answer)
        seconds = SECONDS[asked.model] * Random(asked.prompt).uniform(0.6, 1.4)
        return replace(
            answer, text=text or answer.text, seconds=seconds if answer.text else seconds / 2
        )


def _slip(asked: Asked, task: object, subject: str, answer: Answer) -> str | None:
    careless = asked.model == STEADY and "was rejected" not in asked.prompt
    if task == "research" and answer.text and careless and subject in INVENTS_A_QUOTATION:
        invented = {"claim": QUOTATION, "source": 1, "quotation": QUOTATION}
        return json.dumps({"facts": [*json.loads(answer.text)["facts"], invented]})
    if task == "write" and (asked.model == SLOPPY or (careless and subject in INVENTS_A_NUMBER)):
        return f"{NUMBER} {answer.text}"
    if task == "write" and careless and subject in INVENTS_A_CLAIM:
        return f"{CLAIM} {answer.text}"
    return None


def _sorted(asked: Asked) -> Answer:
    kind = "question" if "?" in asked.prompt else "spam" if "pills" in asked.prompt else "praise"
    return Answer(json.dumps({"kind": kind}), seconds=SECONDS[asked.model] / 4)


def _verdict(asked: Asked) -> str | None:
    keys = list((asked.schema or {}).get("properties", ()))
    if not (keys and all(key.startswith("criterion_") for key in keys)):
        return None
    finding = {"reason": "The simulated judge finds nothing amiss.", "verdict": "pass"}
    if CLAIM in asked.prompt:
        finding = {"reason": f'No fact supports "{CLAIM}" Leave it out.', "verdict": "fail"}
    return json.dumps(dict.fromkeys(keys, finding))


def _route(asked: Asked) -> str | None:
    """A question of why goes to the expert. Anything else gets the first role."""
    roles = (asked.schema or {}).get("properties", {}).get("role", {}).get("enum", ())
    is_hard = re.search(r'"subject": "(why|zašto) ', asked.prompt, re.IGNORECASE)
    return json.dumps({"role": "expert"}) if is_hard and "expert" in roles else None

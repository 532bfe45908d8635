"""`rehearse` and `crash_test` on a `once` with an update and an undo."""

import pytest

from csconsole import pipeline
from csconsole.testing import crash_test, rehearse

site = {}


def posting(update=site.__setitem__, undo=lambda key: site.pop(key, None)):
    @pipeline
    def post(job):
        text = job.ask("write", role="writer", prompt="Write.")
        job.once(
            "publish",
            lambda key: site.setdefault(key, text),
            find=site.get,
            update=lambda key, result: update(key, text),
            undo=lambda key, result: undo(key),
        )

    return post


def crashed(post):
    return crash_test(post, replies=["Rye."], observe=site.values, reset=site.clear)


def test_a_rehearsal_can_be_redone_and_retracted():
    site.clear()
    job = rehearse(posting(), replies=["Wrong.", "Right."]).retry("write")
    assert (job.published, [*site.values()]) == ({"publish": "updated"}, ["Right."])
    assert (job.retract().published, job.left, site) == ({"publish": "retracted"}, {}, {})


def test_it_crashes_in_the_update_and_in_the_undo():
    assert crashed(posting()).keys() >= {
        'after "publish (update)" has run, before it is stored',
        'after "publish (update)" is stored',
        'after the undo of "publish" has run, before that is stored',
    }


@pytest.mark.parametrize(
    "unsafe",
    [{"update": lambda key, text: site.update({key: site[key] + text})}, {"undo": site.pop}],
)
def test_it_catches_a_correction_that_is_not_safe_to_repeat(unsafe):
    with pytest.raises(AssertionError, match="safe to repeat"):
        crashed(posting(**unsafe))

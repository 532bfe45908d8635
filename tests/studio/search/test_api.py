from datetime import UTC, date, datetime

import pytest

from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.studio.search import api
from tests.studio.search.google import PROPERTY, QUERY_PATH, refusal

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC).timestamp()


def test_it_pages_through_four_complete_weeks(google):
    google.rows = [(f"query {n}", 1, 10, 4.5) for n in range(5)]
    google.pages["query 3"] = f"{PROPERTY}three/#part"
    export = api.pull(google.key_file, PROPERTY, NOW)
    assert [row[:4] for row in export.rows] == google.rows
    assert [row.page for row in export.rows[2:4]] == [PROPERTY, f"{PROPERTY}three/"]
    assert export.period == (date(2026, 3, 1), date(2026, 3, 28))


@pytest.mark.parametrize(
    ("path", "reply", "error", "message"),
    [
        (QUERY_PATH, (403, refusal("forbidden")), PermanentError, "reader@a.example is one of its"),
        (QUERY_PATH, (403, refusal("quotaExceeded")), TransientError, "quota"),
        (QUERY_PATH, (200, ["odd"]), TransientError, "not a list of queries"),
        ("/token", (503, {}), TransientError, "503"),
        ("/token", (400, {"error": "invalid_grant"}), PermanentError, "invalid_grant"),
    ],
)
def test_a_failure_says_whether_to_try_again(google, path, reply, error, message):
    google.fail(path, *reply)
    with pytest.raises(error, match=message):
        api.pull(google.key_file, PROPERTY, NOW)


def test_a_broken_key_is_named(google):
    google.write_key("nothing")
    with pytest.raises(BadInput, match="not a service account's key"):
        api.pull(google.key_file, PROPERTY, NOW)

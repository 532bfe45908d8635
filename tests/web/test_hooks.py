"""Events and hooks, over real sockets."""

import os
import time

import httpx2
import pytest

from csconsole.config import load_config
from csconsole.errors import BadInput
from csconsole.text import redact
from csconsole.web.listener import Listener
from tests.web.test_http import AUTH, TOKEN, free_port

MAIL, SHOP = "c41d8e0b7a5f3926d0e1", "90be27c4f1a8d3657c0b"
CODE = """
@pipeline
def listen(job, times: int = 1):
    return [job.wait_for(f"wait {n}", "reply:ann", timeout=None) for n in range(times)]

@pipeline
def order(job, number: int, note: str = ""):
    pass
"""
HOOKS = {
    "mail": {"token": "${MAIL}", "event": "reply:{sender}", "key": "{message.id}", "site": "shop"},
    "shop": {"token": SHOP, "pipeline": "order", "key": "order-{number}"},
}


@pytest.fixture
def client(sandbox):
    os.environ["MAIL"], port = MAIL, free_port()
    sandbox.write(CODE, http={"listen": f"127.0.0.1:{port}", "token": TOKEN}, hooks=HOOKS)
    listener = Listener(sandbox.workspace)
    listener.follow_config()
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", verify=False) as made:
        yield made
    listener.stop()


def stored(sandbox):
    rows = sandbox.store.read(lambda sql: sql.rows("SELECT * FROM sent_events"))
    return [tuple(row) for row in rows] + sandbox.jobs()


def test_events_come_as_json_and_as_forms_with_the_token_in_any_place(sandbox, client):
    job_id = sandbox.enqueue("listen", {"times": 4}, site="shop")
    as_json = {"json": {"sender": "ann", "message": {"id": 1}, "token": MAIL}}
    form = {"sender": "ann", "message.id": "2", "to": ["a", "b"]}
    parts = {"data": {"sender": "ann", "message.id": "3", "text": "Đorđe"}, "files": {"f": b"1"}}
    answers = [
        client.post(f"/hooks/mail?token={MAIL}", **as_json),
        client.post(f"/hooks/mail?token={MAIL}", **as_json),
        client.post("/hooks/mail", auth=("anyone", MAIL), data=form),
        client.post("/hooks/mail", headers={"Authorization": f"Bearer {MAIL}"}, **parts),
        client.post("/events/reply:ann?site=shop", headers=AUTH, json={"n": 4}),
    ]
    assert [(each.status_code, each.json()["repeat"]) for each in answers] == [
        (202, repeat) for repeat in (False, True, False, False, False)
    ]
    sandbox.drain()
    first = {"sender": "ann", "message": {"id": 1}}
    assert sandbox.job(job_id).result == [first, form, parts["data"], {"n": 4}]
    assert MAIL not in repr([sandbox.events(), stored(sandbox)])
    assert redact(f"{MAIL} {SHOP} {{message.id}}") == "[secret] [secret] {message.id}"


def test_a_hook_queues_a_job_with_the_fields_that_it_takes(sandbox, client):
    form = {"number": "17", "note": "007", "signature": "abc"}
    for _ in range(2):
        assert client.post(f"/hooks/shop?token={SHOP}", data=form).json() == {"id": 1}
    assert [(job.key, job.input) for job in sandbox.jobs()] == [
        ("order-17", {"number": 17, "note": "007"})
    ]


def test_a_token_is_not_stored_from_anywhere_in_the_body(sandbox, client):
    mail, shop = f"/hooks/mail?token={MAIL}", f"/hooks/shop?token={SHOP}"
    message = {"id": 1, "auth": [MAIL], "sent_to": mail}
    client.post(mail, json={"sender": "ann", "message": message})
    client.post(shop, data={"number": "1", "note": f"Sent to {shop}"})
    event, job = stored(sandbox)
    assert MAIL not in repr(event)
    assert job.input["note"] == "Sent to /hooks/shop?token=[secret]"


def test_a_job_is_posted_for_a_time(sandbox, client):
    client.post("/jobs/listen?at=2d", headers=AUTH)
    assert sandbox.job(1).wake_at == pytest.approx(time.time() + 2 * 86_400, abs=600)


def test_a_refusal_stores_nothing(sandbox, client):
    good, mail = {"json": {"sender": "ann", "message": {"id": 1}}}, f"/hooks/mail?token={MAIL}"
    cut_short = {
        "content": b"--x\r\n",
        "headers": {"Content-Type": "multipart/form-data; boundary=x"},
    }
    for status, path, request in [
        (401, "/hooks/mail", good),
        (401, f"/hooks/mail?token={SHOP}", good),
        (401, "/hooks/mail", {**good, "headers": AUTH}),
        (401, "/hooks/mail", {**good, "headers": {"Authorization": "Basic ???"}}),
        (401, "/events/reply:ann", {"headers": {"Authorization": f"Bearer {MAIL}"}}),
        (401, "/jobs/listen", {"headers": {"Authorization": f"Bearer {MAIL}"}}),
        (404, f"/hooks/post?token={MAIL}", good),
        (400, mail, {"json": {"sender": "ann"}}),
        (400, mail, {"json": {"sender": ["ann"], "message": {"id": 1}}}),
        (400, mail, {"json": [1]}),
        (400, mail, {"content": b'{"sender": "a", "message.id": 1, "n": NaN}'}),
        (400, mail, {"content": b'{"a": ' * 900 + b"1" + b"}" * 900}),
        (400, mail, cut_short),
        (413, mail, {"content": b"x" * (2**20 + 1)}),
        (400, f"/hooks/shop?token={SHOP}", {"data": {"number": "many"}}),
        (400, "/events/", {"headers": AUTH}),
        (400, "/events/ping?key=1", {"headers": AUTH}),
        (400, "/jobs/listen?at=soon", {"headers": AUTH}),
    ]:
        answer = client.post(path, **request)
        assert (answer.status_code, MAIL in answer.text) == (status, False), (path, request)
    assert not stored(sandbox)


@pytest.mark.parametrize(
    ("hook", "said"),
    [
        ({"token": MAIL}, "either event"),
        ({"token": MAIL, "event": "a", "pipeline": "order"}, "either event"),
        ({"token": TOKEN, "event": "a"}, "one of its own"),
    ],
)
def test_a_wrong_hook_is_refused(sandbox, hook, said):
    sandbox.write(http={"token": TOKEN}, hooks={"mail": hook})
    with pytest.raises(BadInput, match=said):
        load_config(sandbox.config_path)

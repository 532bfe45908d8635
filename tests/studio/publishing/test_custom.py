import re

import pytest

from csconsole.errors import BadInput
from csconsole.studio.publishing import Post
from csconsole.testing import rehearse
from tests.studio.publishing.helpers import KEY, article, destination, publishing, write
from tests.support.checkout import ROOT

FUNCTIONS = """
sent = {}

def send(article, key):
    return sent.setdefault(key, f"https://blog.example/{article.slug}")

def posts():
    return [{"title": "Bread", "url": url} for url in sent.values()]
"""


def test_the_example_in_the_docs_works(tmp_path):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/studio/publishing.md").read_text(), re.S
    )
    write(tmp_path, {"outbox.py": example})
    outbox = destination(tmp_path, to="outbox.py:Outbox", options={"folder": tmp_path / "out"})
    first = rehearse(publishing(outbox, article(body="*Flour* <b>"))).result
    (page,) = (tmp_path / "out").iterdir()
    assert page.read_text() == "<h1>Bread</h1>\n<p><em>Flour</em> &lt;b&gt;</p>\n"
    assert outbox.find(page.stem) == {"url": first["url"], "veto": None}
    assert first["url"] == page.as_uri()
    assert (outbox.find(KEY), outbox.posts()) == (None, [])
    job = rehearse(publishing(outbox, article(body="Rye."))).retry("publish")
    assert job.reason == "edited"  # It found a post with another text than its own.
    job = job.release()
    assert page.read_text() == "<h1>Bread</h1>\n<p>Rye.</p>\n"
    assert (job.retract().left, page.exists()) == ({}, False)


def test_a_file_of_functions_will_do_and_no_find_is_passed_on_as_none(tmp_path):
    write(tmp_path, {"mine.py": FUNCTIONS})
    mine = destination(tmp_path, to="mine.py")
    mine.send(article(), KEY)
    assert mine.posts() == [Post(title="Bread", url="https://blog.example/bread")]
    assert mine.find is None
    assert "no find" in mine.check()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"to": "absent.py"}, "No such file"),
        ({"to": "absent.module:Blog"}, "No module named 'absent'"),
        ({"to": "mine.py:Blog"}, "mine.py has no Blog"),
        ({"to": "mine.py", "options": {"a": 1}}, "options go to a class"),
        ({"to": "collections:Counter"}, "needs a send"),
    ],
)
def test_a_destination_that_does_not_load_says_why(tmp_path, settings, message):
    write(tmp_path, {"mine.py": FUNCTIONS})
    with pytest.raises(BadInput, match=message):
        destination(tmp_path, **settings)


def test_a_destination_may_be_async_but_no_generator(tmp_path):
    awaiting = FUNCTIONS.replace("def ", "async def ") + "async def find(key): return sent.get(key)"
    write(tmp_path, {"awaiting.py": awaiting, "lazy.py": FUNCTIONS.replace("return", "yield")})
    mine = destination(tmp_path, to="awaiting.py")
    assert rehearse(publishing(mine, article())).result["url"] == "https://blog.example/bread"
    assert mine.posts() == [Post(title="Bread", url="https://blog.example/bread")]
    with pytest.raises(BadInput, match="would never run"):
        destination(tmp_path, to="lazy.py")

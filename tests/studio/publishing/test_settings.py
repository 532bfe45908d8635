import pytest

from csconsole.config import read_toml, validate_table
from csconsole.errors import BadInput
from csconsole.studio.publishing import PublishTable


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('folder = "a"', "publish.to: this key is required"),
        ('to = "wordpres"', 'line 2: publish.to: there is no destination "wordpres". Did you mean'),
        ('to = "content/posts"', "a kind of destination, not a place"),
        (
            'to = "git"\nremot = "a"',
            'line 3: publish.remot: there is no such key. Did you mean "rem',
        ),
        ('to = "WordPress"\nuser = "a"', 'to = "wordpress" also needs password.'),
        ('to = "folder"\nbranch = "a"', 'line 3: publish.branch: to = "folder" takes only folder,'),
        ('to = "git"\nremote = "a"\nfolder = "../b"', "a path inside the repository"),
        ('to = "folder"\nfolder = "a"\npermalink = "/:slug/"', 'like "/posts/{slug}/"'),
        ('to = "wordpress"\nurl = "https://a:hunter2@b.example"', "belongs in user and password"),
    ],
)
def test_a_wrong_table_says_where_and_why(tmp_path, lines, message):
    file = tmp_path / "config.toml"
    file.write_text(f"[publish]\n{lines}\n")
    with pytest.raises(BadInput) as wrong:
        validate_table(PublishTable, read_toml(file)["publish"], file, ["publish"])
    assert message in str(wrong.value)
    assert "hunter2" not in str(wrong.value)


@pytest.mark.parametrize(
    ("settings", "local"),
    [
        ({"to": "folder", "folder": "a"}, True),
        ({"to": "git", "folder": "a", "remote": "https://a:hunter2@b.example/c"}, False),
        ({"to": "wordpress", "user": "a", "password": "hunter2"}, False),
    ],
)
def test_only_a_folder_is_local_and_no_table_shows_its_secret(settings, local):
    table = PublishTable(**settings)
    assert table.local is local
    assert "hunter2" not in repr(table)

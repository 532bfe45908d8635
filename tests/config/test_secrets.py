"""Work loses only true secrets. Errors, logs and alerts lose more, in any usual encoding."""

import base64
import html
import json
import os
from types import SimpleNamespace
from urllib.parse import quote, quote_plus

import pytest

from csconsole import text
from csconsole.cli.app import execute
from csconsole.config import load_config
from csconsole.config.secrets import is_secret
from csconsole.engine.execution.results import LONGEST_TRACEBACK, traceback_of
from csconsole.llm.tools import Toolbox
from csconsole.studio.sources import _with_secrets
from csconsole.text import add_secrets, redact, without_secrets
from csconsole.text.redaction import HiddenValues
from tests.support.servers.webhook import webhook
from tests.support.studio import Studio

PASSWORD = 'p@ss w/rd&"it\'s"\\ž<1>'


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    """What a process knows to hide only grows, and these words must stay out of other tests."""
    monkeypatch.setattr(text, "_secrets", HiddenValues())
    monkeypatch.setattr(text, "_secret_or_private", HiddenValues())


@pytest.fixture
def load(tmp_path):
    def write_and_load(config="", dotenv=""):
        (tmp_path / "config.toml").write_text(config)
        (tmp_path / ".env").write_text(dotenv)
        return load_config(tmp_path / "config.toml")

    return write_and_load


@pytest.mark.parametrize(
    "name",
    [
        *("apikey", "apiKey", "APIKey", "api-key", "API_KEY_2", "api_keys", "stripe_key", "key"),
        *("SMTP_PWD", "pwd", "passwd", "PGPASSWORD", "db_pass", "passphrase", "clientSecret"),
        *("credentials", "auth", "Authorization", "authtoken", "TOKEN_GITHUB", "SECRET_KEY_BASE"),
        *("webhook_url", "SENTRY_DSN", "credentials.shop", "smtp.auth.value"),
    ],
)
def test_a_name_says_that_it_is_a_secret(name):
    assert is_secret(name.split("."), "correcthorse")


@pytest.mark.parametrize(
    "name",
    [
        *("keywords", "author", "max_tokens", "sort_key", "monkey", "key_phrase", "compass"),
        *("secretary", "tokenizer", "token_url", "key_file", "SSH_AUTH_SOCK", "auth.username"),
    ],
)
def test_a_name_does_not(name):
    assert not is_secret(name.split("."), "correcthorse")


def test_a_doubtful_name_goes_by_its_value(tmp_path):
    assert not is_secret(["date_key"], "published_at")
    assert is_secret(["KEY_STRIPE"], "sk_4eC39HqLyjW")
    assert not is_secret(["GOOGLE_APPLICATION_CREDENTIALS"], str(tmp_path))


@pytest.mark.parametrize(
    "encode",
    [
        *(str, quote, quote_plus, html.escape),
        lambda value: quote(value, safe=""),
        lambda value: quote(value, safe="@/&'").replace("%C5", "%c5"),
        lambda value: quote(quote(value, safe="")),
        lambda value: json.dumps(value)[1:-1],
        lambda value: json.dumps(value, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        lambda value: repr(value)[1:-1],
        lambda value: repr(value.encode())[2:-1],
    ],
)
def test_a_secret_is_found_in_its_usual_encodings(encode):
    add_secrets([PASSWORD])
    assert redact(f"Refused: {encode(PASSWORD)}.") == "Refused: [secret]."


@pytest.mark.parametrize("user", ["a", "an", "ana"])
def test_a_secret_is_found_in_a_basic_login(user):
    add_secrets([PASSWORD])
    login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
    assert redact(f"Basic {login}") == "Basic [secret]"
    assert login[8:-4] not in redact(login)
    assert redact("Basic sourdough, Basic dXNlcjpwdw==") == "Basic sourdough, Basic dXNlcjpwdw=="


def test_secrets_come_from_the_environment_from_nested_settings_and_from_urls(load):
    os.environ.update(SMTP_PWD="from-outside", PWD="/no/such/folder", SHOP="in-a-header")
    load(
        """
        [sites.secrets.settings]
        title = "Of a site"
        shop = { credentials = { user = "the-baker", list = ["nested-one", 123456789] } }
        headers = { Authorization = "Bearer ${SHOP}" }
        feeds = ["https://me:in%40a-url@a.example/?api_key=in-a-query&topic=sourdough"]
        """,
        "DATABASE_URL=postgresql://postgres:postgres@db.example/shop",
    )
    for value in ("from-outside", "nested-one", "123456789", "in-a-header", "in@a-url"):
        assert without_secrets(value) == "[secret]"
    assert without_secrets("?api_key=in-a-query") == "?api_key=[secret]"
    assert redact(os.environ["DATABASE_URL"]) == "postgresql://[secret]@db.example/shop"
    plain = "Of a site, the-baker, /no/such/folder, sourdough, postgres"
    assert redact(plain) == plain


def test_a_providers_headers_lose_their_cookies_and_the_token_of_any_scheme(load):
    load(
        """
        [provider.headers]
        Cookie = "theme=standard; session=in-a-c00kie"
        Authorization = "Token after-a-scheme"
        X-Title = "The bakery"
        """
    )
    said = "in-a-c00kie after-a-scheme The bakery, standard"
    assert redact(said) == without_secrets(said) == "[secret] [secret] The bakery, standard"


def test_what_only_may_be_a_secret_stays_in_work_and_leaves_errors(load):
    config = '[sites.a.settings]\nbrand = "${BRAND}"\nsort_key = "published_at"\npassword = "ab-12"'
    load(config, "BRAND=sourdough")
    said = "sourdough published_at ab-12"
    assert (without_secrets(said), redact(said)) == (said, "[secret] [secret] [secret]")

    def look(fail: bool) -> str:
        if fail:
            raise ValueError("sourdough")
        return "sourdough"

    results = [Toolbox([look]).call("look", {"fail": fail})[0] for fail in (False, True)]
    assert results == ["sourdough", "ValueError: [secret]"]


def test_a_short_secret_leaves_errors_and_stays_in_work(load):
    config = """[sites.a.settings]
        token = "rye"
        auth = "none"
        api_key = "id-${KEY_PART}"
        feed = "https://me:spelt@a.example/?token=oats"
        """
    load(config, "SMTP_PASSWORD=hunter\nKEY_PART=malt\nUSE_TOKEN=1")
    said = "hunter rye spelt oats malt"
    assert (without_secrets(said), redact(said)) == (said, " ".join(["[secret]"] * 5))
    assert redact("Attempt 1: none of the hunters") == "Attempt 1: none of the hunters"


def test_a_listed_secret_is_hidden_however_short_but_not_inside_another_number(load):
    config = '[engine]\nsecrets = ["SHOP_PIN", "door.code"]\n[sites.a.settings]\ndoor.code = 907'
    load(config, "SHOP_PIN=4711")
    assert without_secrets("pin4711, a%204711, 907") == "pin[secret], a%20[secret], [secret]"
    assert redact("14711 47110") == "14711 47110"


def test_an_article_is_the_same_when_its_words_come_from_variables(sandbox, simulator):
    studio = Studio(sandbox, simulator)
    (sandbox.folder / ".env").write_text("FLOUR='Rye flour'\nSPICE=coriander\nHOST=crumb.example")
    sandbox.configure(sites={"blog": {"settings": {"flour": "${FLOUR}", "spice": "${SPICE}"}}})
    studio.configure(url="https://${HOST}")
    job = studio.article().job
    assert "Rye flour" in studio.shown(job.id)["text"]
    assert "[secret]" not in str(studio.shown(job.id))
    assert studio.release(job.id).status == "done"
    (article,) = studio.published.values()
    assert "Rye flour" in article
    assert "[secret]" not in article + str(sandbox.detail(job.id).attempts)


def test_json_stays_json_and_keeps_what_is_no_secret(sandbox, capsys):
    (sandbox.folder / ".env").write_text("CHAT_ID=123456789\nSHOP_PIN=1")
    sandbox.write(
        """
        @pipeline
        def tell(job):
            token = job.settings["token"]
            return {"chat": int(job.settings["chat_id"]), "pin": 1, token: [token]}
        """,
        engine={"secrets": ["SHOP_PIN"]},
        sites={"default": {"settings": {"chat_id": "${CHAT_ID}", "token": PASSWORD}}},
    )
    sandbox.finish("tell")
    for command in (["jobs"], ["show", "1"]):
        assert execute(["-c", str(sandbox.config_path), *command, "--json"]) == 0
        printed = json.loads(capsys.readouterr().out)
        job = printed[0] if isinstance(printed, list) else printed
        assert job["id"] == 1
        assert job["result"] == {"chat": 123456789, "pin": "[secret]", "[secret]": ["[secret]"]}


def test_an_exception_takes_no_secret_to_the_log_the_database_or_an_alert(sandbox):
    os.environ["SMTP_PWD"] = "mail-horse-9"
    with webhook() as hook:
        sandbox.write(
            """
            from urllib.parse import quote

            @pipeline
            def send(job):
                password, key = quote(job.settings["password"], safe=""), job.settings["apikey"]
                raise ValueError(f"No: {password} {key} {os.environ['SMTP_PWD']}")
            """,
            alerts={"urls": [hook.url]},
            sites={"default": {"settings": {"password": "a horse@b", "apikey": "shop-horse"}}},
        )
        sandbox.enqueue("send")
        log = sandbox.cli("--daemon", "--drain").stderr
        for said in (log, hook.wait(), str(sandbox.detail(1))):
            assert "No: [secret] [secret] [secret]" in said
            assert "horse" not in said


def test_check_warns_of_a_listed_secret_that_does_not_exist(sandbox, capsys):
    os.environ["SHOP_PIN"] = "4711"
    sandbox.write(engine={"secrets": ["SHOP_PIN", "SHOP_PIM"]})
    execute(["-c", str(sandbox.config_path), "check", "--json"])
    said = [each["message"] for each in json.loads(capsys.readouterr().out)]
    assert [line for line in said if "engine.secrets" in line] == [
        'engine.secrets names "SHOP_PIM", which is no variable or setting.'
    ]


def test_a_source_is_found_again_when_more_of_its_address_was_hidden_than_is_now(load):
    """A job may have stored the address when every variable counted as a secret."""
    feeds = 'feeds = ["https://a.example/rss", "https://${HOST}/rss?token=a-literal-1"]'
    config = load(f"[sites.a.studio]\n{feeds}", "HOST=crumb.example")
    plain, private = config.sites["a"].studio["feeds"]
    site = SimpleNamespace(settings=SimpleNamespace(sources=[], feeds=[plain, private]))
    assert without_secrets(private) == "https://crumb.example/rss?token=[secret]"
    for stored in (without_secrets(private), "https://[secret]/rss?token=a-literal-1"):
        assert _with_secrets(site, stored) == private


def test_a_long_traceback_is_not_cut_in_the_middle_of_a_secret():
    add_secrets(["correct-horse"])
    assert "horse" not in traceback_of(ValueError("correct-horse" + "." * (LONGEST_TRACEBACK - 8)))

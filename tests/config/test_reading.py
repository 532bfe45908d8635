import pytest

from csconsole.config import api_key, load_config
from csconsole.config.live import LiveConfig
from csconsole.errors import BadInput
from csconsole.text import redact


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[engine]\nworkers = = 3", r"not valid TOML.*line 2"),
        (
            "\n[engine]\nworkres = 3",
            'line 3: engine.workres: there is no such key. Did you mean "workers"',
        ),
        ("[buget]\nday_usd = 1", 'line 1: buget: .*Did you mean "budget"'),
        ("[sites.blog]\nDAY_USD = 1", 'line 2: sites.blog.DAY_USD: .*Did you mean "day_usd"'),
        (
            "[budget]\nday_usd = -1",
            "line 2: budget.day_usd: it should be greater than or equal to 0",
        ),
        ("[budget]\nday_usd = nan", "budget.day_usd"),
        ("[budget]\nday_usd = true", "budget.day_usd"),
        ('[prices."a.b"]\ninput = 1', r"line 1: prices.a.b.output: this key is required"),
        ('[engine]\ntimezone = "Mars/Base"', "not a time zone"),
        (
            '[schedules.s]\npipeline = "p"\ncron = "0 25 * * *"',
            "line 3: schedules.s.cron: .*bad hour",
        ),
        ('[schedules.s]\npipeline = "p"\ncron = "0 0 31 2 *"', "not a cron line"),
        ('[schedules.s]\npipeline = "p"\ncron = "0 3 * * * *"', "five fields"),
        ("[kill_switch]\nrejections = true", "a number, or false"),
        ('[alerts]\nurls = ["${NOT_SET}"]', r"line 2: alerts.urls: \$\{NOT_SET\} is not set"),
        ('[provider]\nbase_url = "localhost:8080"', "starts with http"),
        ("[engine]\nworkers =\u00a03", "line 2, column 10.*no-break space"),
        ("[models]\nwriter = \u201csmall\u201d", "left double quotation mark"),
        ("[engine]\nworkers = true", "engine.workers: it should be a number"),
        ('[engine]\ndatabase = "a\\u0000"', "engine.database: it should be a name"),
        ("[pipelines.studio.article]\nisolate = true", r'quotes: \[pipelines."studio.article"'),
        ("[pipelines.p]\nisolate = false\nmemory_mb = 99", "line 3: pipelines.p.memory_mb: only"),
        ("models = 3", "should be a table"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_an_error_names_the_file_line_and_key_in_one_line(path, text, said):
    path.write_text(text)
    with pytest.raises(BadInput, match=said) as raised:
        load_config(path)
    assert str(raised.value).startswith(str(path))
    assert "\n" not in str(raised.value)


def test_a_file_saved_on_windows_reads_the_same(path):
    path.write_bytes('\ufeff[engine]\r\nworkers = 3\r\ndatabase = "data/x.db"\r\n'.encode())
    config = load_config(path)
    assert (config.engine.workers, config.database_path) == (3, path.parent / "data/x.db")


def test_a_site_overrides_the_kill_switch_and_false_turns_one_off(path):
    path.write_text("[kill_switch]\nrejections = 5\n[sites.a]\ncost_spike = false\ndrift = false")
    config = load_config(path)
    assert tuple(config.kill_switch_for("a", "p").model_dump().values()) == (5, 0, False)
    assert tuple(config.kill_switch_for("unlisted", "p").model_dump().values()) == (5, 3, True)


def test_a_pipeline_overrides_its_sites_kill_switch_key_by_key(path):
    path.write_text(
        '[sites.a]\nrejections = 5\ndrift = false\n[pipelines."p.q"]\nrejections = false'
    )
    switch = load_config(path).kill_switch_for("a", "p.q")
    assert tuple(switch.model_dump().values()) == (0, 3, False)


def test_variables_come_from_dotenv_unless_really_set_and_secret_ones_are_hidden(path, monkeypatch):
    (path.parent / ".env").write_text("HOOK='https://x.example/a$b-secret'\nMODEL=from-dotenv\n")
    monkeypatch.setenv("MODEL", "from-outside")
    path.write_text('[models]\nwriter = "${MODEL}"\n[alerts]\nurls = ["${HOOK}"]')
    config = load_config(path)
    assert config.models == {"writer": "from-outside"}
    assert config.alerts.urls == ["https://x.example/a$b-secret"]
    assert redact(f"{config.alerts.urls[0]} from-outside") == "[secret] from-outside"


def test_dotenv_fills_in_variables_and_follows_an_edit_of_one(path, monkeypatch):
    monkeypatch.setenv("SCHEME", "https")
    path.write_text('[sites.a.settings]\nfeed = "${FEED}"')
    for host in ("one.example", "two.example"):
        lines = f'SCHEME=ftp\nSHOP={host}\nFEED="${{SCHEME}}://${{SHOP}}/${{NO_PAGE:-feed}}"'
        (path.parent / ".env").write_text(lines)
        assert load_config(path).sites["a"].settings == {"feed": f"https://{host}/feed"}


def test_a_file_caught_empty_in_mid_save_does_not_bring_back_the_default_caps(path):
    path.write_text("[budget]\nday_usd = 1")
    live = LiveConfig(load_config(path))
    path.write_text("")
    assert (live.current().budget.day_usd, "empty" in live.error) == (1, True)
    path.write_text("[budget]\nday_usd = 2")
    assert (live.current().budget.day_usd, live.error) == (2, None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A=1\n\n\nANTHROPIC_API_KEY: hidden", r"\.env, line 4: write NAME=value"),
        ('ANTHROPIC_API_KEY="hidden', r"\.env, line 1: .*close every quote"),
        ("ANTHROPIC_API_KEY=hidden\0", r"\.env, line 1"),
        ("ANTHROPIC_API_KEY=\u201chidden\u201d", "curly quote"),
    ],
)
def test_a_dotenv_line_that_would_be_misread_is_named_but_not_shown(path, text, said):
    path.touch()
    (path.parent / ".env").write_text(text)
    with pytest.raises(BadInput, match=said) as raised:
        load_config(path)
    assert "hidden" not in str(raised.value)


def test_dotenv_as_shells_and_windows_write_it(path):
    path.touch()
    (path.parent / ".env").write_bytes(b"\xef\xbb\xbfexport ANTHROPIC_API_KEY = 'sk-1' # mine\r\n")
    load_config(path)
    assert api_key() == "sk-1"


def test_from_a_subfolder_the_config_above_is_named(path):
    path.touch()
    with pytest.raises(BadInput, match="There is one above") as raised:
        load_config(path.parent / "notes" / "old" / "config.toml")
    assert str(raised.value).endswith(f"-c {path}")

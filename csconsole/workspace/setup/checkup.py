"""Tests a workspace before it is left alone. It spends nothing."""

import shlex
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, fields
from datetime import datetime
from functools import partial
from typing import Literal

from csconsole.batches.batch_check import check_batches
from csconsole.cluster.cluster_check import check_cluster
from csconsole.config import API_KEY_VARIABLE, Config, api_key
from csconsole.config.apis import OWN_SDK
from csconsole.config.reading import key_in_dotenv, read_toml
from csconsole.config.secrets import unknown_secrets
from csconsole.config.settings import DEFAULT_QUEUE
from csconsole.engine.runners.process.template import Template
from csconsole.engine.runners.process.usage import ProcessUsage
from csconsole.engine.runners.runner import CannotIsolate
from csconsole.engine.services.cron import next_due
from csconsole.engine.services.retirements import GONE, UNKNOWN, by_provider, warning
from csconsole.errors import BadInput, Refused
from csconsole.experiments import golden_sets
from csconsole.llm.bounds import worst_case
from csconsole.llm.caps import every_cap, refusal
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.messages import Request
from csconsole.llm.prices import Price, price_for
from csconsole.llm.providers.connections import require_key
from csconsole.store import model_facts, notes
from csconsole.store.batches import batches
from csconsole.store.ledger import Use, Uses
from csconsole.text import count, one_line
from csconsole.values.money import dollars
from csconsole.watch.channels import bad_urls
from csconsole.workspace.resources import Resources
from csconsole.workspace.workspace import Workspace

SHORTEST_SIGNING_TOKEN = 20
# `wrong` is in the workspace's own files, and `failed` is outside them.

Level = Literal["ok", "warning", "failed", "wrong"]
Said = tuple[Level, str]
WITHOUT = {
    "schemas": "Its answers are still validated, but more of them will be rejected.",
    "tools": "job.agent will fail on its roles.",
    "images": "A step that sends one will fail.",
    "PDFs": "A step that sends one will fail.",
}


@dataclass(frozen=True)
class Finding:
    level: Level
    about: str
    message: str


def check_up(
    workspace: Workspace, check_sites: Callable[[Config], Iterable[Said]], send_test: bool = False
) -> Iterator[Finding]:
    """Run every part, even after one fails. `check_sites` is passed in from the studio's layer."""
    config = workspace.config
    parts: dict[str, Callable[[], Iterable[Said]]] = {
        "config": partial(_config, config),
        "database": partial(_database, workspace),
        "cluster": partial(_cluster, workspace),
        "key": partial(_key, config),
        "pipelines": partial(_pipelines, workspace),
        "prices": partial(_prices_and_caps, config),
        "models": partial(_models, workspace),
        "batches": partial(_batches, workspace),
        "golden": partial(_golden, workspace),
        "fallback": partial(_fallbacks, workspace),
        "sites": partial(check_sites, config),
        "alerts": partial(_alerts, workspace, send_test),
        "links": partial(_links, config),
    }
    said = set()  # a module that cannot be imported would be met by several parts
    for about, part in parts.items():
        for level, message in _with_its_error(part):
            if message not in said:
                said.add(message)
                yield Finding(level, about, message)


def _with_its_error(part: Callable[[], Iterable[Said]]) -> Iterator[Said]:
    try:
        yield from part()
    except (BadInput, Refused) as error:
        yield "wrong" if isinstance(error, BadInput) else "failed", str(error)


def _config(config: Config) -> Iterator[Said]:
    yield "ok", f"{config.path}, in the time zone {config.zone}."
    for file in (config.folder / ".env", config.database_path):
        if file.is_file() and stat.S_IMODE(file.stat().st_mode) & 0o077:
            fix = f"chmod 600 {shlex.quote(str(file))}"
            yield "warning", f"{file.name} is open to other users of this machine: {fix}"
    for name in unknown_secrets(read_toml(config.path)):
        yield "warning", f'engine.secrets names "{name}", which is no variable or setting.'


def _database(workspace: Workspace) -> Iterator[Said]:
    store = workspace.resources.store
    store.database.checks_clock = True
    if not store.read_only:  # a write, so that a locked file or a full disk shows too
        workspace.resources.write(notes.require_config, workspace.config)
    yield "ok", f"{store.name} can be {'read' if store.read_only else 'written'}."
    if workspace.config.database_url:
        from csconsole.store.postgres.server import warnings

        yield from (("warning", said) for said in store.peek(warnings))


def _cluster(workspace: Workspace) -> Iterator[Said]:
    config, resources = workspace.config, workspace.resources
    if config.cluster:
        yield from check_cluster(
            config, resources.store, lambda: resources.pipelines.version(config)
        )
    elif any(table.queue != DEFAULT_QUEUE for table in config.pipelines.values()):
        yield "warning", "A pipeline's queue has no effect without [cluster]."


def _key(config: Config) -> Iterator[Said]:
    require_key(config)
    if config.provider.simulated:
        yield "ok", "The provider is simulated, and needs none."
    elif not config.models:
        yield "ok", "The config names no model, so needs none."
    elif not config.needs_api_key:
        yield "ok", f"No model needs {API_KEY_VARIABLE}."
    elif (saved := key_in_dotenv(config)) in (None, api_key()):
        yield "ok", f"It is set in {'.env' if saved else 'the environment'}."
    else:
        yield "warning", "The key in .env is not used here: the environment has another."


def _pipelines(workspace: Workspace) -> Iterator[Said]:
    names = workspace.resources.pipelines.names
    yield "ok", one_line(", ".join(names)) + "." if names else "None but the studio's."
    config = workspace.config
    for name, schedule in config.schedules.items():
        due = datetime.fromtimestamp(next_due(schedule.cron, config.zone, time.time()), config.zone)
        yield "ok", f"Schedule {name} next runs {schedule.pipeline} at {due:%Y-%m-%d %H:%M}."
    if config.isolated_pipelines:
        yield from _isolation(workspace.resources)


def _prices_and_caps(config: Config) -> Iterator[Said]:
    for model, roles in _roles_by_model(config).items():
        try:
            price = price_for(config, model)
            for role, its in config.models.items():
                if model in (its, config.fallback_for(role)):
                    price_for(config, model, config.params_for(role, model))
        except BadInput as error:
            yield "wrong", str(error)
            continue
        rates = f"${price.input_usd:g} in, ${price.output_usd:g} out per million tokens"
        yield "ok", f"{model} ({roles}): {rates}, by {price.source}."
        yield from _small_caps(config, model, price)


def _small_caps(config: Config, model: str, price: Price) -> Iterator[Said]:
    unused = Uses(*(Use() for _ in fields(Uses)))
    caps = {cap.key: cap for site in ("", *config.sites) for cap in every_cap(config, site, unused)}
    smallest, usual = (
        worst_case(Request(model, [{"role": "user", "content": "."}], max_tokens=tokens), price)
        for tokens in (1, golden_sets.USUAL_MAX_TOKENS)
    )
    for key, cap in caps.items():
        if refusal([cap], smallest):
            yield "wrong", f"{key} is too small for any call to {model}. Raise it."
        elif refusal([cap], usual):
            need = f"{usual.tokens:,} tokens" if cap.in_tokens else dollars(usual.nanos)
            said = f"{key} is too small for a call to {model} with the default max_tokens"
            yield "warning", f"{said}, which reserves {need}. Raise it, or lower max_tokens."


def _models(workspace: Workspace) -> Iterator[Said]:
    config = workspace.config
    groups = by_provider(config, config.models_in_use)
    if config.needs_api_key and not api_key():
        del groups[""]
    if groups and workspace.resources.read_only:
        yield "warning", "The provider was not asked, since --read-only cannot store its answer."
        return
    for models in groups.values():
        if problem := workspace.models.provider_problem(models):
            yield "failed", one_line(problem, 600)
        else:
            yield from _availability(workspace, models)
            if not config.provider.simulated:
                for model in models:
                    yield from _features(model, workspace.models.features(model))


def _features(model: str, stated: dict[str, bool]) -> Iterator[Said]:
    for feature, result in WITHOUT.items():
        if stated.get(feature) is False:
            yield "warning", f"{model} takes no {feature}. {result}"
    if unknown := [feature for feature in WITHOUT if feature not in stated]:
        yield "ok", f"Its server does not say whether {model} takes {' or '.join(unknown)}."


def _availability(workspace: Workspace, models: list[str]) -> Iterator[Said]:
    """Of the models of one provider, which has just been asked."""
    fine, facts = {}, workspace.resources.store.peek(model_facts.facts)
    for role in workspace.models.roles():
        if role.fallback in models and warning(role.role, facts[role.fallback], time.time()):
            said = f"The {role.role}'s fallback, {role.fallback}, is gone or about to retire."
            yield "failed", f"{said} Change roles.{role.role}.fallback."
        elif role.fallback in models and workspace.config.provider.simulated:
            yield "ok", f"The {role.role}'s fallback is simulated, so its server was not asked."
        elif role.fallback in models:
            yield "ok", f"The server of the {role.role}'s fallback, {role.fallback}, answers."
        if role.model not in models:
            continue
        if role.warning:
            has_time = role.retirement != GONE and (role.retires_at or 0) > time.time()
            yield "warning" if has_time else "failed", role.warning
        else:
            fine[role.model] = role.retirement
    for model, retirement in fine.items():
        if endpoint_of(workspace.config, model).kind in OWN_SDK:
            yield "ok", f"The SDK for {model} is set up. Its server was not asked."
        elif retirement == UNKNOWN:
            api = endpoint_of(workspace.config, model).api_name
            yield "ok", f"The server has the {api}, but no Models API to confirm {model}."
        else:
            yield "ok", f"{model} is available. Its retirement: {retirement}."


def _batches(workspace: Workspace) -> Iterator[Said]:
    resources = workspace.resources
    is_set = any(table.batch for table in workspace.config.pipelines.values())
    if is_set or resources.store.peek(batches.any_asked_for):
        for is_warning, said in check_batches(resources.config, resources.providers):
            yield "warning" if is_warning else "ok", said


def _fallbacks(workspace: Workspace) -> Iterator[Said]:
    """A fallback takes over at night, with nobody watching."""
    for role in workspace.models.roles():
        said = f"The {role.role}'s fallback, {role.fallback},"
        if not role.fallback:
            continue
        if workspace.swaps.has_passed(role.role, role.fallback):
            yield "ok", f"{said} has passed its golden set."
            continue
        test = shlex.join(["csconsole", "golden", "run", role.role, role.fallback])
        first = "Test it" if role.cases else "Add cases with `csconsole golden add JOB STEP`, then"
        yield "warning", f"{said} has never passed its golden set. {first}: {test}"


def _golden(workspace: Workspace) -> Iterator[Said]:
    config = workspace.config
    files = {golden_sets.file_of(config, role): role for role in config.models}
    for file in sorted(config.folder.glob("golden/*.toml")):
        if file not in files:
            yield "warning", f"golden/{file.name} is named after no role, so nothing reads it."
            continue
        try:
            cases = golden_sets.cases_of(workspace.resources, files[file])
        except BadInput as error:
            yield "wrong", str(error)
        else:
            yield "ok", f"golden/{file.name} has {count(len(cases), 'case')}."
            if lost := sum(bool(case.written.lost_checks) for case in cases):
                said = f"In golden/{file.name}, no comparison uses {count(lost, 'case')}."
                yield "warning", f"{said} Restore their checks, and remove their lost_checks."
    for role in workspace.models.roles():
        if role.role in workspace.canaries.roles() and not (role.cases or role.golden_error):
            said = f"The {role.role} has a canary_cron, and no golden case to ask."
            yield "warning", f"{said} Add some with `csconsole golden add JOB STEP`."


def _alerts(workspace: Workspace, send_test: bool) -> Iterator[Said]:
    alerts = workspace.config.alerts
    if not alerts.urls:
        level: Level = "wrong" if send_test else "warning"
        yield level, "There are no alerts.urls, so nothing will tell you when it stops."
    elif bad := bad_urls(alerts.urls):
        yield from (("wrong", sentence) for sentence in bad)
    elif not send_test:
        yield "ok", f"{count(len(alerts.urls), 'valid URL')}. --send-test sends a message to each."
    else:
        for name, why in workspace.watch.send_test_alert().items():
            yield ("failed", f"{name}: {why}") if why else ("ok", f"{name} took a test alert.")


def _links(config: Config) -> Iterator[Said]:
    for site, table in config.sites.items():
        yield from (("wrong", sentence) for sentence in bad_urls(table.reviewers, site))
    if not (config.http and config.public_url):
        if any(table.reviewers for table in config.sites.values()):
            yield "wrong", "Reviewers get nothing until public_url is set under [http]."
    elif len(config.http.token) < SHORTEST_SIGNING_TOKEN:
        said = "http.token is so short that anyone with a link could work it out."
        yield "warning", f"{said} Make one with `openssl rand -hex 32`."
    else:
        yield "ok", f"Alerts carry a link to {config.public_url}."


def _roles_by_model(config: Config) -> dict[str, str]:
    uses = [*config.models.items()]
    uses += [(f"{role}'s fallback", config.fallback_for(role) or "") for role in config.models]
    for role in config.models:
        uses += [(f"{role}'s cheaper model", model) for model in config.cheaper_for(role)]
    return {
        model: ", ".join(role for role, its in uses if its == model)
        for model in config.models_in_use
    }


def _isolation(resources: Resources) -> Iterator[Said]:
    """Tries whether the isolated pipelines can have their processes."""
    with closing(Template(resources.live_config, resources.pipelines)) as template:
        try:
            imports_mb = ProcessUsage(template.start()).resident_mb()
        except CannotIsolate as error:
            cause = str(error).partition("\n")[0]
            raise BadInput(
                f"Isolated runs need a second process to import the pipelines. {cause}"
            ) from None
    if not template.loads_before_fork:
        yield (
            "warning",
            "A module starts a thread at import, so each isolated run imports it afresh.",
        )
    for name in sorted(resources.config.isolated_pipelines):
        limit = resources.config.pipelines[name].memory_mb
        if limit and limit < imports_mb:
            said = f"{name} may take {limit:,} MB, but the imports alone take {imports_mb:,.0f}."
            yield "warning", f"{said} Raise its memory_mb."
        else:
            within = f", of at most {limit:,} MB" if limit else ""
            yield "ok", f"Each run of {name} gets a process of its own{within}."

"""The pages behind a link. They share one address, and the query says which is meant.

A GET changes nothing, since mail scanners follow links. The link is the only credential: there is
no cookie for another site's form to ride on.
"""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import FileResponse, HTMLResponse, Response

from csconsole.config.settings import expand_home
from csconsole.engine.steps.review import title_of_review
from csconsole.errors import BadInput, Refused
from csconsole.pages import blocks, drafts, needs
from csconsole.pages.blocks import Block, Exact, Markdown, Page, Para, Section
from csconsole.pages.wording import ago
from csconsole.store.operator.job_changes import LONGEST_NOTE
from csconsole.store.sql import Corrupt, Unavailable
from csconsole.text import count, one_line, printable, redact, visible
from csconsole.text.phrases import Phrases
from csconsole.values.states import Reason
from csconsole.watch import links, reviewers
from csconsole.watch.alarm_kinds import OLDER_CODE
from csconsole.watch.links import Scope
from csconsole.watch.needs import Need
from csconsole.watch.remedies import Verb
from csconsole.web import draft_html
from csconsole.workspace import Workspace, decisions
from csconsole.workspace.decisions import Decisions, Draft, NotAllowed, NotHere, Overview, Stale

# These keep a page small on a slow network. No draft is ever cut.
OPEN_NEEDS = 5
LISTED = 25
BRIEF_CHARACTERS = 700
FULL_CHARACTERS = 6000
FIELD = "field-"
ON_DRAFTS = ("approve", "edit", "preview", "another", "decline")
DONE = {
    Verb.RETRY: "Retried",
    Verb.RELEASE: "Released",
    Verb.CANCEL: "Cancelled",
    Verb.RESUME: "Resumed",
    "pause": "Paused",
}

_FOLDER = Path(__file__).with_name("templates")
_STYLE = (_FOLDER / "style.css").read_text()
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Robots-Tag": "noindex, nofollow",
}


def _address(**query: object) -> str:
    """It is relative, so a proxy may serve the pages under any path."""
    return f"?{urlencode(query)}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    style=Markup(_STYLE), address=_address, parts=blocks.parts, FIELD=FIELD, LISTED=LISTED
)
_TEMPLATES.filters.update(
    visible=visible,
    printable=printable,
    harmless=lambda text: printable(redact(text)),
    markdown=draft_html.rendered,
    kind=lambda block: type(block).__name__,
    ago=ago,
    zip=zip,
    count=count,
)


def answer(
    workspace: Workspace, token: str, query: Mapping[str, str], body: bytes | None
) -> Response:
    """`body` is a form, and None for a GET."""
    config = workspace.resources.live_config.latest
    try:
        scope = workspace.resources.store.peek(links.scope_of, config, token)
    except (Unavailable, Corrupt):
        return _in_both_languages(503, "nothing_done", "busy")
    if scope is None:
        return _in_both_languages(403, "bad_link", "bad_link_why")
    visit = _Visit(workspace, scope, query, _form_in(body or b""))
    try:
        return visit.look() if body is None else visit.decide()
    except Stale:
        return visit.refusal(409, "stale")
    except NotHere:
        return visit.refusal(404, "not_here")
    except NotAllowed:
        return visit.refusal(403, "not_allowed")
    except (Unavailable, Corrupt) as error:
        return visit.refusal(503, "busy", error)
    except (BadInput, Refused) as error:
        return visit.refusal(409, "not_allowed", error)


def _form_in(body: bytes) -> dict[str, str]:
    """Boxes that share a name come as one value, with a line for each that was ticked."""
    sent = parse_qs(body.decode(errors="replace"), keep_blank_values=True)
    return {name: "\n".join(values) for name, values in sent.items()}


def _in_both_languages(status: int, title: str, why: str) -> Response:
    """Which site the link was for is not known, or must not be told."""
    both = [Phrases("en"), Phrases("sr-Latn")]
    return _page("bad_link", status, say=both[0], both=both, title=title, why=why, said="")


def _page(name: str, status: int, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(values), status, HEADERS)


@dataclass(frozen=True)
class _Card:
    """One need, as far as its page has room."""

    need: Need
    name: str
    page: Page
    is_cut: bool
    buttons: dict[str, str]  # their labels, by verb
    state: str
    commands: str  # what only a terminal can do


class _Visit:
    def __init__(
        self, workspace: Workspace, scope: Scope, query: Mapping[str, str], form: Mapping[str, str]
    ) -> None:
        self._workspace = workspace
        self._config = workspace.resources.live_config.latest
        self._decisions = Decisions(workspace, scope)
        self._scope, self._query, self._form = scope, query, form
        self._say = reviewers.phrases_for(self._config, scope.site if scope.is_reviewer else None)

    def look(self) -> Response:
        query = self._query
        if "draft" in query:
            draft = self._decisions.draft(_whole(query["draft"]))
            if "image" in query:
                return self._image(draft, query["image"])
            return self._edit_page(draft) if "edit" in query else self._draft_page(draft)
        if self._scope.is_reviewer or "after" in query:
            return self._next_draft(_whole(query.get("after", "0")))
        return self._needs_page(self._decisions.overview(), query.get("need"))

    def decide(self) -> Response:
        verb, state = self._form.get("do", ""), self._form.get("state", "")
        if verb in ON_DRAFTS:
            return self._decide_on_draft(verb, _whole(self._form.get("draft", "")), state)
        site, jobs = self._form.get("site") or None, 0
        if self._scope.is_reviewer or verb not in DONE:
            raise NotAllowed
        if verb == "pause":
            self._decisions.pause(site, _whole(state))
        elif verb == Verb.RESUME:
            self._decisions.resume(site, _time(state))
        else:
            until = _time(state.partition(":")[0])
            jobs = self._decisions.settle(verb, self._form.get("need", ""), until, state)
        return _redirect(done=verb, jobs=jobs)

    def refusal(self, status: int, why: str, error: Exception | None = None) -> Response:
        """What was typed comes back, so that it is not lost. Our own errors are no client's."""
        typed = [text for name, text in self._form.items() if name.startswith((FIELD, "note"))]
        said = str(error) if error and not self._scope.is_reviewer else self._say(why)
        return self._page("refusal", status, why=said, typed="\n\n".join(typed).strip())

    def _decide_on_draft(self, verb: str, job_id: int, state: str) -> Response:
        draft, say = self._decisions.draft(job_id, state), self._say
        if verb == "approve":
            self._decisions.approve(job_id, state)
        elif verb == "decline":
            self._decisions.decline(job_id, state)
        elif verb == "another":
            note = self._form.get("note", "").replace("\r\n", "\n")
            if not (note.strip() and len(note) <= LONGEST_NOTE):
                return self._draft_page(draft, say("bad_note", LONGEST_NOTE))
            self._decisions.ask_again(job_id, state, note)
        else:
            try:
                edit = drafts.edit_of(draft.shown, self._typed())
                if edit is not None and not edit.strip():
                    return self._edit_page(draft, problem=say("empty"))
                if verb == "preview":
                    return self._edit_page(draft, drafts.fields_of(draft.shown, edit))
                self._decisions.approve(job_id, state, edit)
            except drafts.BadField as error:
                return self._edit_page(draft, problem=say("check_field", say.label(str(error))))
            except Corrupt:
                raise
            except BadInput as error:
                self._decisions.draft(job_id, state)
                return self._edit_page(draft, problem=one_line(str(error)))
        return _redirect(after=job_id, done=verb)

    def _typed(self) -> dict[str, str]:
        fields = (name for name in self._form if name.startswith(FIELD))
        return {name.removeprefix(FIELD): self._form[name] for name in fields}

    def _next_draft(self, after: int) -> Response:
        for job_id in sorted(self._decisions.waiting(), key=lambda each: each <= after):
            try:
                return self._draft_page(self._decisions.draft(job_id))
            except NotHere:  # Someone else has just answered it.
                continue
        return self._page("no_drafts", 200)

    def _draft_page(self, draft: Draft, problem: str = "") -> Response:
        of_studio = self._config.site(draft.site).studio is not None
        beside: Page = [*drafts.beside(draft.shown, self._say, of_studio, self._scope.is_reviewer)]
        page, is_cut = (beside, False) if "all" in self._query else _cut(beside, FULL_CHARACTERS)
        waiting = self._decisions.waiting()
        return self._page(
            *("draft", 422 if problem else 200),
            **self._about(draft),
            place=sum(job_id <= draft.job_id for job_id in waiting),
            waiting=len(waiting),
            changes=list(drafts.changes(draft.earlier, draft.shown)) if draft.earlier else None,
            beside=page,
            is_cut=is_cut,
            problem=problem,
            note=self._form.get("note", ""),
        )

    def _edit_page(
        self, draft: Draft, preview: list[drafts.Field] | None = None, problem: str = ""
    ) -> Response:
        if draft.is_partly_hidden:
            raise NotAllowed
        values = self._about(draft) | {"preview": preview, "problem": problem}
        return self._page("edit", 422 if problem else 200, typed=self._typed(), **values)

    def _about(self, draft: Draft) -> dict[str, Any]:
        return {
            "draft": draft,
            "title": title_of_review(draft.shown),
            "fields": drafts.fields_of(draft.shown),
            "images": self._images(draft),
            "language": reviewers.language_of(self._config, draft.site),
        }

    def _images(self, draft: Draft) -> dict[str, Path]:
        """The studio's pictures that this draft may have. No other file can be asked for."""
        folder = (self._config.site(draft.site).studio or {}).get("images")
        names = draft.shown.get("choices", {}).get("image", []) if folder else []
        return {
            name: self._config.folder / expand_home(str(folder)) / name for name in names if name
        }

    def _image(self, draft: Draft, name: str) -> Response:
        if not ((file := self._images(draft).get(name)) and file.is_file()):
            raise NotHere
        return FileResponse(file, headers=HEADERS)

    def _needs_page(self, found: Overview, only: str | None) -> Response:
        others = [need for need in found.needs if not need.is_review]
        older = next((need for need in others if need.name == OLDER_CODE), None)
        if only:
            if not (others := [need for need in others if decisions.name_of(need) == only]):
                raise Stale
            return self._page("need", 200, card=self._card(others[0], found, older, True))
        listed = others[OPEN_NEEDS : OPEN_NEEDS + LISTED]
        running = [site for site in found.sites if site not in found.pauses]
        return self._page(
            *("needs", 200),
            found=found,
            cards=[self._card(need, found, older, False) for need in others[:OPEN_NEEDS]],
            listed={decisions.name_of(need): one_line(need.sentence, 100) for need in listed},
            unlisted=len(others[OPEN_NEEDS + LISTED :]),
            drafts=len(self._decisions.waiting()),
            running=running,
        )

    def _card(self, need: Need, found: Overview, older: Need | None, is_whole: bool) -> _Card:
        findings = needs.look_into(self._workspace, need)
        # On the first page the jobs are not listed, so that the buttons stay in sight.
        unlisted = not is_whole and len(findings.jobs) > 1
        evidence = findings.blocks[:-1] if unlisted else findings.blocks
        page: Page = [Para(one_line(need.detail, 600)), Para(need.hint), *evidence]
        jobs, room = need.evidence.stopped, FULL_CHARACTERS if is_whole else BRIEF_CHARACTERS
        # A release would overwrite someone's edit, so it comes only with all of the difference.
        overwrites = bool(jobs) and jobs[0].reason == Reason.EDITED
        page, is_cut = (page, False) if overwrites and is_whole else _cut(page, room)
        buttons, state = {}, ""
        if need.is_pause and need.site in found.pauses:
            buttons[str(Verb.RESUME)] = f"Resume {need.site or 'everything'}"
            state = repr(found.pauses[need.site])
        elif jobs:
            what = f"job {jobs[0].id}" if len(jobs) == 1 else count(len(jobs), "job")
            for verb in (each.verb for each in need.remedies if each.verb in decisions.ON_JOBS):
                buttons[verb] = f"{verb.capitalize()} {what}"
            if Verb.RELEASE in buttons and overwrites:
                buttons[Verb.RELEASE] = "Overwrite the post"
                if is_cut:
                    del buttons[Verb.RELEASE]
            if Verb.RETRY in buttons and older:
                buttons[Verb.RETRY] += " with the older code"
            state = decisions.state_of_jobs(jobs)
        rest = (each.command for each in need.remedies if each.verb not in buttons)
        commands = "\n".join(filter(None, rest)) or ("" if buttons else need.command)
        return _Card(
            need, decisions.name_of(need), page, is_cut or unlisted, buttons, state, commands
        )

    def _page(self, name: str, status: int, **values: Any) -> Response:
        done, jobs, said = self._query.get("done"), _whole(self._query.get("jobs", "0")), ""
        if done in ON_DRAFTS and done != "preview":
            said = self._say(f"done_{done}")
        elif done in DONE and not self._scope.is_reviewer:
            said = f"{DONE[done]} {count(jobs, 'job')}." if jobs else f"{DONE[done]}."
        return _page(name, status, say=self._say, scope=self._scope, said=said, **values)


def _redirect(**query: object) -> Response:
    return Response(status_code=303, headers={**HEADERS, "Location": _address(**query)})


def _whole(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 18):
        raise NotHere
    return int(text)


def _time(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Stale from None


def _cut(page: Page, room: int) -> tuple[Page, bool]:
    """The start of a page, and whether anything was left out."""
    is_cut = False

    def fitting(blocks: Page) -> Iterator[Block]:
        nonlocal room, is_cut
        for block in blocks:
            if room <= 0:
                is_cut = True
            elif isinstance(block, Section):
                yield Section(block.title, [*fitting([*block.blocks])])
            elif isinstance(block, Para | Exact | Markdown):
                is_long = len(block.text) > room
                text = f"{printable(block.text)[:room]}…" if is_long else block.text
                room, is_cut = room - len(text) - 40, is_cut or is_long
                yield replace(block, text=text)
            else:
                yield block

    return [*fitting(page)], is_cut

"""All that a reviewer reads, in English and Serbian. It has no word of the machinery."""

import re
from dataclasses import dataclass

_PHRASES = {
    "new_draft": ("a new draft is ready", "novi nacrt je spreman"),
    "new_drafts": ("new drafts are ready", "novi nacrti su spremni"),
    "reminder": ("a reminder", "podsetnik"),
    "waiting": ("Drafts waiting for you: {}.", "Nacrta koji vas čekaju: {}."),
    "open_link": ("Open the link to read and approve.", "Otvorite link da pročitate i odobrite."),
    "drafts": ("Drafts", "Nacrti"),
    "draft": ("Draft", "Nacrt"),
    "place": ("Draft {} of {}", "Nacrt {} od {}"),
    "none": ("No drafts are waiting. Thank you!", "Nijedan nacrt ne čeka. Hvala!"),
    "skip": ("Leave this for later", "Ostavi za kasnije"),
    "to_drafts": ("Go to the drafts", "Idi na nacrte"),
    "to_draft": ("Back to the draft", "Nazad na nacrt"),
    "sources": ("Sources", "Izvori"),
    "change": ("What changes on the page", "Šta se menja na stranici"),
    "nearest": ("The nearest page on the site", "Najsličnija stranica na sajtu"),
    "changes": ("What changed since the last draft", "Šta je promenjeno od prošlog nacrta"),
    "unchanged": ("The text is the same.", "Tekst je isti."),
    "added": ("added", "dodato"),
    "removed": ("removed", "uklonjeno"),
    "earlier_edit": ("Your edit of an earlier draft", "Vaša izmena ranijeg nacrta"),
    "show_all": ("Show all", "Prikaži sve"),
    "as_written": (
        "This is shown as it is written, since formatting would hide some of it.",
        "Ovo je prikazano kako je napisano, jer bi oblikovanje sakrilo deo teksta.",
    ),
    "secret": (
        "This draft holds a password or a key, which is hidden. So it cannot be approved here.",
        "Ovaj nacrt sadrži lozinku ili ključ, što je sakriveno. Zato ne može da se odobri ovde.",
    ),
    "answer": ("Your answer", "Vaš odgovor"),
    "approve": ("Approve", "Odobri"),
    "edit": ("Edit", "Izmeni"),
    "preview": ("Preview", "Pregledaj"),
    "approve_edit": ("Approve with my changes", "Odobri sa mojim izmenama"),
    "another": ("Ask for another", "Zatraži novi nacrt"),
    "note": ("What should be different?", "Šta treba da bude drugačije?"),
    "send_note": ("Send the note", "Pošalji napomenu"),
    "no_more": (
        "No more new drafts can be made of this one. You can still edit it.",
        "Za ovaj tekst više ne može da se traži novi nacrt. I dalje možete da ga izmenite.",
    ),
    "decline": ("Decline", "Odbij"),
    "decline_means": ("It will not be published.", "Neće biti objavljen."),
    "decline_yes": ("Yes, decline it", "Da, odbij ga"),
    "done_approve": ("Approved.", "Odobreno."),
    "done_edit": ("Approved with your changes.", "Odobreno sa vašim izmenama."),
    "done_another": (
        "Your note was sent. A new draft will follow.",
        "Napomena je poslata. Stići će novi nacrt.",
    ),
    "done_decline": ("Declined.", "Odbijeno."),
    "nothing_done": ("Nothing was changed", "Ništa nije promenjeno"),
    "stale": (
        "This has already been answered, or has changed since you opened the page.",
        "Na ovo je već odgovoreno, ili se promenilo otkako ste otvorili stranicu.",
    ),
    "not_here": ("This link has no such draft waiting.", "Na ovom linku ne čeka takav nacrt."),
    "not_allowed": ("This link cannot do that.", "Ovim linkom to ne može da se uradi."),
    "busy": (
        "That did not go through. Go back, and try again in a minute.",
        "Nije uspelo. Vratite se i pokušajte ponovo za minut.",
    ),
    "yours": ("What you wrote, so that you can copy it", "Vaš tekst, da možete da ga kopirate"),
    "does_not_fit": ("Your changes were not saved.", "Vaše izmene nisu sačuvane."),
    "empty": ("The text is empty.", "Tekst je prazan."),
    "check_field": ('Please check "{}".', "Proverite polje „{}“."),
    "bad_note": ("Write a note of up to {} characters.", "Napišite napomenu do {} znakova."),
    "bad_link": ("This link does not work", "Ovaj link ne radi"),
    "bad_link_why": (
        "It is incomplete, has expired or was withdrawn. Use the newest message, or ask for a "
        "new link.",
        "Nepotpun je, istekao je ili je povučen. Otvorite najnoviju poruku ili zatražite novi "
        "link.",
    ),
    "one_a_line": ("one on each line", "po jedna stavka u redu"),
    "yes": ("Yes", "Da"),
    "no": ("No", "Ne"),
    "no_choice": ("None", "Ništa"),
    "report": ("Content report", "Izveštaj o sadržaju"),
    "published": ("Published", "Objavljeno"),
    "refreshed": ("Updated", "Osveženo"),
    "none_published": (
        "Nothing was published in this period.",
        "U ovom periodu ništa nije objavljeno.",
    ),
    "cost": ("Cost", "Trošak"),
    "clicks": ("Clicks from search", "Klikovi iz pretrage"),
    "before": ("Before", "Pre"),
    "after": ("After", "Posle"),
    "clicks_mean": (
        "Clicks in 28 days on searches for each article's subject: before it went out, and as "
        "last measured. Earlier articles are included, since a first figure takes four weeks.",
        "Klikovi za 28 dana na pretrage o temi svakog članka: pre objave i pri poslednjem merenju. "
        "Uključeni su i raniji članci, jer se na prvi podatak čeka četiri nedelje.",
    ),
    "no_clicks": (
        "There are no figures yet. The first come four weeks after an article goes out.",
        "Podataka još nema. Prvi stižu četiri nedelje posle objave članka.",
    ),
    "newest": ("These are the newest {} of {}.", "Prikazano je najnovijih {} od {}."),
    "simulated": ("This is sample data.", "Ovo su probni podaci."),
    "field_text": ("Text", "Tekst"),
    "field_title": ("Title", "Naslov"),
    "field_subject": ("Subject", "Tema"),
    "field_description": ("Description", "Opis"),
    "field_body": ("Text", "Tekst"),
    "field_slug": ("Address", "Adresa"),
    "field_category": ("Category", "Kategorija"),
    "field_tags": ("Tags", "Oznake"),
    "field_image": ("Image", "Slika"),
    "field_image_alt": ("Description of the image", "Opis slike"),
}
_LATIN = "lj nj dž a b c č ć d đ e f g h i j k l m n o p r s š t u v z ž"
_CYRILLIC = dict(zip(_LATIN.split(), "љњџабцчћдђефгхијклмнопрсштувзж", strict=True))
_LETTER = re.compile("|".join(_CYRILLIC), re.IGNORECASE)


@dataclass(frozen=True)
class Phrases:
    language: str = "en"  # or sr-Latn, sr-Cyrl

    @classmethod
    def of(cls, code: str) -> "Phrases":
        """English stands in for any other language."""
        base, *rest = re.split("[-_]", code.strip().lower())
        return cls("en" if base != "sr" else "sr-Cyrl" if "cyrl" in rest else "sr-Latn")

    def __call__(self, name: str, *values: object) -> str:
        phrase = _PHRASES[name][self.language != "en"]
        if self.language == "sr-Cyrl":
            phrase = _LETTER.sub(_in_cyrillic, phrase)
        return phrase.format(*values)

    def label(self, field: str) -> str:
        known = f"field_{field}" in _PHRASES
        return self(f"field_{field}") if known else field.replace("_", " ").capitalize()


def _in_cyrillic(found: re.Match[str]) -> str:
    letter = _CYRILLIC[found[0].lower()]
    return letter if found[0].islower() else letter.upper()

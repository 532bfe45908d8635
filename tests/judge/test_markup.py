import pytest

from csconsole import checks

SOURCE = (
    '<p class="a">For <strong>{{ name }}</strong>, 20% off %s.</p><br/>'
    '<ul><li><a href="/mugs?a=1&amp;b=2" title="Mugs">Mugs</a> at https://shop.example/a.</li></ul>'
    '[gallery ids="1,2"] 3 < 4 [sic]'
)
GERMAN = (
    "<P class='a'>20% sparen bei %s, für <strong>{{name}}</strong>.</P><br>"
    '<ul><li>Unter https://shop.example/a: <a title="Tassen" href="/mugs?a=1&b=2">Tassen</a></li>'
    '</ul>[gallery ids="1,2"] 3 < 4 [so]'
)


def test_a_translation_may_move_and_respell_its_markup():
    assert checks.same_markup(SOURCE)(GERMAN) is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<strong>", "", 'lacks "<strong>"'),
        ("</ul>", "", 'lacks "</ul>"'),
        ("<br>", "<br><br>", 'adds "<br>"'),
        ("/mugs", "/tassen", "/tassen"),
        ("example/a", "example/b", 'lacks "https://shop.example/a"'),
        ("{{name}}", "{{Name}}", 'lacks "{{name}}", and adds "{{Name}}"'),
        ("%s", "% s", 'lacks "%s"'),
        ("[gallery", "[galerie", "[galerie"),
        ("</a></li>", "</li></a>", "wrong order"),
    ],
)
def test_lost_added_or_changed_markup_is_named(old, new, words):
    assert words in checks.same_markup(SOURCE)(GERMAN.replace(old, new))

"""JSON, ICU messages and gettext."""

import gettext
import json
import shutil
import subprocess

import pytest

from nmt_gru import NmtGruError
from tests.formats.outlines import converted, prose, replacing

DOOR = replacing("door", "porte")


def test_only_the_values_of_json_change():
    source = (
        '{"door":"a door", "b" : [1.50, 1e999, null,\n"door"],"door":"door.png","@x":{"y":"door"}}'
    )
    expected = source.replace("a door", "a porte").replace('"door"]', '"porte"]')
    assert converted(source, "json", DOOR) == expected


def message(text, change):
    return json.loads(converted(json.dumps(text), "json", change))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{door} {{door}} %{door} $t(door) door", "{door} {{door}} %{door} $t(door) porte"),
        (
            "A door: {door, plural, offset:1 =0 {no door} one {# door} other {{a, select, door {# door}}}}",
            "A porte: {door, plural, offset:1 =0 {no porte} one {# porte} other {{a, select, door {# porte}}}}",
        ),
        ("It''s a door '{door}' {a, date, short}", "It''s a porte '{door}' {a, date, short}"),
    ],
)
def test_a_message_keeps_its_syntax(source, expected):
    assert message(source, DOOR) == expected


def test_a_translation_cannot_become_icu_syntax():
    assert message("the {a}", replacing("the ", "l'")) == "l’{a}"
    found = message("{n, plural, other {word}}", replacing("word", '#1 {"a"} \\'))
    assert found == "{n, plural, other {'#'1 '{'\"a\"'}' \\}}"


def test_the_singular_is_translated_with_a_1():
    source = json.dumps("{n, plural, one {# door} other {# doors}}")
    found = converted(source, "json", replacing("1 door", "la porte 1"))
    assert json.loads(found) == "{n, plural, one {la porte #} other {# doors}}"
    assert converted(source, "json", replacing("1 door", "une porte")) == source


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ('{\n"a": }', "not valid JSON"),
        ("\n" + "[" * 5000, "nested"),
        ('[\n"{n, plural, one {a}"]', "ICU"),
    ],
    ids=["syntax", "deep", "icu"],
)
def test_broken_json_is_refused_with_its_line(source, problem):
    with pytest.raises(NmtGruError, match=f"line 2: .*{problem}"):
        converted(source, "json")


TEMPLATE = r"""# A door
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; "
"plural=EXPRESSION;\n"

#. door
#: door.c:1
msgctxt "door"
msgid "_Open door"
msgstr ""

#, c-format
msgid "%lu door"
msgid_plural ""
"%lu doors,\n"
"all \"100%%\"\n"
msgstr[0] ""
msgstr[1] ""

msgid "A door"
msgstr  "Un huis"

#~ msgid "door"
#~ msgstr ""
""".replace('"%lu door"', r'"%lu door\n"')
FILLED = r"""# A door
msgid ""
msgstr ""
"Language: fr\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n > 1);\n"

#. door
#: door.c:1
#, fuzzy
msgctxt "door"
msgid "_Open door"
msgstr "_Open porte"

#, fuzzy, c-format
msgid "%lu door\n"
msgid_plural ""
"%lu doors,\n"
"all \"100%%\"\n"
msgstr[0] "%lu porte\n"
msgstr[1] ""
"%lu portes,\n"
"all \"100%%\"\n"

msgid "A door"
msgstr  "Un huis"

#~ msgid "door"
#~ msgstr ""
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_empty_entries_are_filled_and_marked_fuzzy(newline):
    template, filled = (text.replace("\n", newline) for text in (TEMPLATE, FILLED))
    assert converted(template, "po", DOOR) == filled
    assert prose(filled, "po") == []


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_msgfmt_accepts_swapped_fields_and_any_text(tmp_path):
    source = '#, c-format\nmsgid "%s word %d"\nmsgstr ""\n'
    found = converted(source, "po", lambda parts: [parts[2], ' 5 % "é" \\ ', parts[0]])
    command = ["msgfmt", "-c", "--use-fuzzy", "-o", tmp_path / "a.mo", "-"]
    subprocess.run(command, input=found.encode(), check=True)
    with (tmp_path / "a.mo").open("rb") as file:
        assert gettext.GNUTranslations(file).gettext("%s word %d") == '%2$d 5 %% "é" \\ %1$s'


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ('msgid "a"\nmsgstr "b', "line 2"),
        ('msgid "a"\nmsgstr ""\n\nmsgid "b"\n', "line 4"),
        ("/etc/hostname", "line 1"),
        (FILLED.replace("Language: fr", "Language: de"), "translations into de"),
    ],
)
def test_a_broken_or_foreign_catalogue_is_refused(source, problem):
    with pytest.raises(NmtGruError, match=problem):
        converted(source, "po")


@pytest.mark.parametrize(
    ("flag", "source", "expected"),
    [
        ("qt-format", "word %1 5%", "l'a %1 5%"),
        ("java-format", "word {0}''s", "l''a {0}''s"),
        ("python-format", "word %(a)s 5%%", "l'a %(a)s 5%%"),
    ],
)
def test_each_language_has_its_own_escapes(flag, source, expected):
    found = converted(f'#, {flag}\nmsgid "{source}"\nmsgstr ""', "po", replacing("word", "l'a"))
    assert found.endswith(f'msgstr "{expected}"')


def test_a_word_that_a_choice_ends_is_translated_whole():
    found = message("A door{n, plural, one {} other {s}}", replacing("doors", "portes"))
    assert found == "A {n, plural, one {door} other {portes}}"


def test_a_programs_own_values_are_no_prose():
    source = '{"icon": "arrow-left", "type": "Type here", "placeholders": {"a": "Yes/No"}}'
    assert prose(source, "json") == ["Type here", "Yes/No"]

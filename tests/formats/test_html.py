import lxml.html
import pytest

from nmt_gru import NmtGruError
from tests.formats.outlines import converted, prose, replacing

PAGE = """<!DOCTYPE html>
<HTML lang=en-GB><head><meta charset="latin1"><title>A door</title>
<style>.door{}</style><script>if (a<b) door("<p>door</p>")</script></head>
<body class=door><!-- door -->
<P>A <EM>door</EM> &amp; <code>door <b>door</b></code> {{ door }}
<p translate="no">door <span translate="yes">door</span> <img alt="door">
<p>The <img src=door.png ALT=door title='door'> <i lang="de">door</i> <i class="notranslate">door</i>
<pre>door</pre><textarea placeholder="door">door</textarea><input type=submit value="door">
<ul><li translate=no>door<li>door</ul><svg><text>door</text></svg>door"""
EXPECTED = """<!DOCTYPE html>
<HTML lang="fr"><head><meta charset="utf-8"><title>A porte</title>
<style>.door{}</style><script>if (a<b) door("<p>door</p>")</script></head>
<body class=door><!-- door -->
<P>A <EM>porte</EM> &amp; <code>door <b>door</b></code> {{ door }}
<p translate="no">door <span translate="yes">porte</span> <img alt="door">
<p>The <img src=door.png ALT="porte" title='porte'> <i lang="de">door</i> <i class="notranslate">door</i>
<pre>door</pre><textarea placeholder="porte">door</textarea><input type=submit value="porte">
<ul><li translate=no>door<li>porte</ul><svg><text>door</text></svg>porte"""


def test_only_visible_text_changes():
    assert converted(PAGE, "html", replacing("door", "porte")) == EXPECTED


@pytest.mark.parametrize(
    ("source", "segments"),
    [
        ("<p>a <b>red\n  <i>door</i></b><br>b<p>c", ["a [red [door]]^b", "c"]),
        ("Hi <?php echo $a->b; ?>, <%= c %> {{ d\n| e('f') }}", ["Hi @, @ @"]),
        ('Go <a {% if a > 1 %}class="x"{% endif %}>in</a>', ["Go [in]"]),
        ("The {% if a %}red{% else %}blue{% endif %} car", ["The", "red", "blue", "car"]),
        ('<button><i class="material-icons">delete</i> Go</button>', ["^ Go"]),
        ("Click <button>Save</button> now <i></i>", ["Click [Save] now ^"]),
        ("<span>Hi </span><span>Ann</span>", ["[Hi ][Ann]"]),
        ("<b>a<i>b</b>c</i>", ["[a^b]c^"]),
        ("<a href=a>Home</a> | <a href=b>Shop</a>", ["[Home] |", "[Shop]"]),
        ("<a>red</a> and <a>green</a>", ["[red] and [green]"]),
        ("<span>do</span><span>or</span><span>Shop</span>", ["[do][or]", "[Shop]"]),
        ("x<sup><a>[1]</a></sup> < 3 &lt; y &", ["x^ < 3 < y &"]),
    ],
)
def test_segments(source, segments):
    assert prose(source, "html") == segments


def test_a_translation_stays_text():
    text = "<b> & \"a\" 'b' &amp; é"
    source = "<html><p title='word'><img alt=word>word</p>"
    found = converted(source, "html", replacing("word", text))
    p = lxml.html.fromstring(found).find(".//p")
    assert found.isascii()  # since it names no encoding
    assert [p.text_content(), p.get("title"), p[0].get("alt")] == [text] * 3


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("a\n<!-- b", "never closed"),
        ("a\n" + "<a b" * 50_000, "never closed"),
        ("\n" + "<div>" * 999, "nested"),
    ],
    ids=["comment", "tag", "deep"],
)
def test_a_broken_page_is_refused_with_its_line(source, problem):
    with pytest.raises(NmtGruError, match=f"line 2: .*{problem}"):
        converted(source, "html")

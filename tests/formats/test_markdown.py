import pytest

from nmt_gru import NmtGruError
from tests.formats.outlines import MARKDOWN, converted, each_text, markdown, prose, replacing

PAGE = """---
title: The door
---
# The door {#door}

[![door](a.svg)](door) ![A door](door.png "door")

Open the *red* door, as the [door guide][1] and [door] say,
and run `door`. See https://example.org/door_a_b.[^door]

> [!NOTE]
> A door.\\
> One more door.

:::tip door
- [x] A <b>door</b> and <kbd>door</kbd>
:::

| door | `a\\|b` door |
|---|--:|

    door

```door
door
```
<p title="door">A door<!-- door --></p>

[1]: door.md
[door]: door.md "door"
[^door]: The door.
"""
EXPECTED = """---
title: The door
---
# The porte {#door}

[![door](a.svg)](door) ![A porte](door.png "door")

Open the *red* porte, as the [porte guide][1] and [porte][door] say, and run `door`. See \
https://example.org/door_a_b.[^door]

> [!NOTE]
> A porte.\\
> One more porte.

:::tip door
- [x] A <b>porte</b> and <kbd>door</kbd>
:::

| porte | `a\\|b` porte |
|---|--:|

    door

```door
door
```
<p title="porte">A porte<!-- door --></p>

[1]: door.md
[door]: door.md "door"
[^door]: The porte.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_prose_changes(newline):
    page, expected = (text.replace("\n", newline) for text in (PAGE, EXPECTED))
    assert converted(page, "markdown", replacing("door", "porte")) == expected


def test_a_wrapped_paragraph_is_one_segment():
    assert prose("> - Open **the\n>   red** `x`\n>   door &amp; go.", "markdown") == [
        "Open [the red] @ door & go."
    ]


@pytest.mark.parametrize(
    "frame", ["{}", "# {}", "- {}", "> {}", "| {} |\n|---|", "*{}* b", "[{}](b)"]
)
@pytest.mark.parametrize(
    "text",
    [
        "1. a",
        "- a",
        "# a #",
        "> a",
        "*a* _b_",
        "a | b",
        "<b>&amp;\\",
        "[a](b) `c`",
        "a] b",
        "~~a~~",
    ],
)
def test_a_translation_stays_text(frame, text):
    source = frame.format("word")
    found = converted(source, "markdown", replacing("word", text))
    assert markdown(found) == markdown(source)
    shown = (t.content for block in MARKDOWN.parse(found) for t in block.children or ())
    assert text in "".join(shown)


def test_emphasis_that_underscores_cannot_hold_gets_stars():
    assert converted("a _b_ c", "markdown", each_text(str.strip)) == "a*b*c"


def test_deep_nesting_is_refused():
    with pytest.raises(NmtGruError, match=r"line 2: .* nested over 200"):
        converted("a\n" + ">" * 5000 + " b", "markdown")


@pytest.mark.parametrize(
    ("source", "segments"),
    [
        ("{% highlight rb %}\nshow\n\nall\n{% endhighlight %}\n\nYes", ["Yes"]),
        ("<div>\n<pre>\na\n\nb\n</pre>\n</div>\n\nYes", ["Yes"]),
        ('<div translate="no">\n\nNo\n\n</div>\n\n> <p>Yes</p>', ["Yes"]),
        ("Term\n: Meaning\n\n*[A]: All", ["Term", ": Meaning"]),
        ("**Step**\nOpen\nit\n**Name:** Ann", ["[Step]", "Open it", "[Name:] Ann"]),
        ('See <img alt="A door"> it', ["A door", "See ^ it"]),
        ("## 1.10\n\n$1,300.5", ["$1,300.5"]),
    ],
)
def test_what_is_prose(source, segments):
    assert prose(source, "markdown") == segments


def test_a_heading_that_is_linked_to_keeps_its_address():
    found = converted(
        "[a](#the-door-1)\n# The door\n# The door!", "markdown", replacing("door", "b")
    )
    assert found == '[a](#the-door-1)\n# The b\n# <a id="the-door-1"></a>The b!'

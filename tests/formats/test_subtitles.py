import pytest

from nmt_gru import NmtGruError
from tests.formats.outlines import converted, prose, replacing


def cues(*texts, gap=0):
    times = (f"00:00:{n * (1 + gap):02},000 --> 00:00:{n * (1 + gap) + 1:02},000" for n in range(9))
    return "".join(f"{n}\n{next(times)}\n{text}\n\n" for n, text in enumerate(texts, 1))


@pytest.mark.parametrize(
    ("source", "segments"),
    [
        (cues("We go to\nthe door", "at noon.", "Yes."), ["We go to the door at noon.", "Yes."]),
        (cues("We go", "at noon.", gap=5), ["We go", "at noon."]),
        (
            cues("- Yes?\n- No", "{\\an8}ANNA: well\n[door closes]"),
            ["Yes?", "No", "well", "[door closes]"],
        ),
        (cues("<i>We go</i>", "<i>at noon.</i>"), ["[We go at noon.]"]),
    ],
)
def test_a_sentence_is_read_whole(source, segments):
    assert prose(source, "srt") == segments


def test_a_sentence_is_shared_out_and_each_cue_closes_its_tags():
    change = replacing("If it rains we stay in.", "S'il pleut demain, nous restons à la maison.")
    found = converted(cues("- <i>If it rains</i>", "<i>we stay in.</i>"), "srt", change)
    assert found == cues("- <i>S'il pleut demain,</i>", "<i>nous restons à la maison.</i>")


def test_no_cue_is_left_empty():
    found = converted(cues("one\ntwo", "three"), "srt", lambda _: ["Un"])
    assert found == cues("Un", "…")


def test_webvtt_keeps_its_notes_names_and_settings_and_escapes_text():
    source = (
        "WEBVTT door\nKind: door\n\nNOTE door\ndoor\n\nSTYLE\n::cue(.door) {}\n\n"
        "door\n00:01.000 --> 00:02.000 line:0\n<v door>A door &amp; <c.door>b</c>"
    )
    found = converted(source, "vtt", replacing("door", "<a> -->"))
    assert found == source.replace("A door", "A &lt;a&gt; --&gt;")


@pytest.mark.parametrize("broken", ["2\n00:00:02,000 -> 00:00:03,000\nb", "2\nb\n"])
def test_a_cue_without_times_is_refused_with_its_line(broken):
    with pytest.raises(NmtGruError, match=r"line [56]: "):
        converted(cues("a") + broken, "srt")


def test_a_cue_may_begin_with_a_space_and_lines_may_end_in_cr():
    source = "WEBVTT\r\r00:00.000 --> 00:02.000\r \ra door\r"
    assert converted(source, "vtt", replacing("door", "b")) == source.replace("door", "b")

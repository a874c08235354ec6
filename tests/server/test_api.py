import asyncio
import json
import random
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from libretranslatepy import LibreTranslateAPI
from starlette.exceptions import HTTPException

from nmt_gru import Translator
from nmt_gru.server import downloads
from tests.server.conftest import serving
from tests.support import ROOT, call

EN_FR = {"source": "en", "target": "fr"}
ENGLISH, FRENCH = "The house is red.", "La maison est rouge."
LINES = (ROOT / "data/sample/train.en").read_text("utf-8").splitlines()


def test_libretranslates_own_client(server):
    client = LibreTranslateAPI(server.url)
    assert client.translate(ENGLISH + "\r\n", "en", "fr") == FRENCH
    assert client.translate(FRENCH, "auto", "EN") == ENGLISH
    assert client.detect("Où est la gare ?")[0]["language"] == "fr"
    assert client.detect("😀") == [{"confidence": 0, "language": "en"}]
    assert client.detect("Können Sie mir bitte den Weg zeigen?")[0]["confidence"] < 60
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["fr"]},
        {"code": "fr", "name": "French", "targets": ["en"]},
    ]


def test_concurrent_answers_are_the_commands(server):
    texts = [*LINES[:40], "- It costs <b>$1,300.5</b> &amp; more.\r\n\n\tYes. No!", "😀"]
    expected = [call("translate", "--", text).succeeded().out[:-1] for text in texts[-2:]]
    expected = Translator.load().translate(texts[:-2]) + expected
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda q: server.ask("/translate", {"q": q, **EN_FR}), texts))
    assert [answer["translatedText"] for _, answer in answers] == expected
    assert server.ask("/translate", {"q": texts, **EN_FR})[1]["translatedText"] == expected


def test_a_list_with_detection_and_alternatives(server):
    asked = {"q": [ENGLISH, "Blorp the snazzle whiffingly upon frobs"], "target": "fr"}
    _, answer = server.ask("/translate", {**asked, "source": "auto", "alternatives": "2"})
    assert answer["translatedText"][0] == FRENCH
    assert [found["language"] for found in answer["detectedLanguage"]] == ["en", "en"]
    assert len({FRENCH, *answer["alternatives"][0]}) == 3
    assert [bool(doubts) for doubts in answer["doubts"]] == [False, True]


def test_html_a_glossary_and_an_alignment(server):
    asked = {"q": f"<p title='{ENGLISH}'>{ENGLISH}<pre>red</pre>", "format": "html"}
    _, answer = server.ask("/translate", {**asked, "source": "auto", "target": "fr"})
    assert answer["translatedText"] == asked["q"].replace(ENGLISH, FRENCH)
    text = "😀 Yes. The <b>red</b> house is big."
    asked = {"q": text, "alignment": True, "glossary": {"big": "vaste"}, **EN_FR}
    _, answer = server.ask("/translate", asked)
    links = {
        answer["translatedText"][slice(*word["target"])]: [text[a:b] for a, b in word["sources"]]
        for word in answer["sentences"][-1]["words"]
    }
    assert (links["rouge"], links["maison"], links["vaste"]) == (["red"], ["house"], ["big"])


def test_a_form_may_have_raw_accents_and_the_query_wins(server):
    _, answer = server.ask("/translate?target=fr", "q=été&q=b&source=fr&target=en".encode())
    assert answer == {"translatedText": "été", "doubts": []}


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"q": ""}, "missing q"),
        ({"q": []}, "missing q"),
        ({"q": ["a", 1]}, "list of strings"),
        ({"q": ["a"] * 1001}, "limit is 1,000"),
        ({"q": "a" * 100_001}, "limit is 100,000"),
        ({"source": None}, "missing source"),
        ({"target": "xx"}, "xx is not supported"),
        ({"format": "pdf"}, "text or html"),
        ({"alternatives": "many"}, "whole number"),
        ({"glossary": '"README.md"'}, "must be an object"),
        ({"glossary": {"a": 1}}, "must be text"),
    ],
)
def test_a_bad_field_is_named(server, change, phrase):
    status, answer = server.ask("/translate", {"q": "a", **EN_FR, **change})
    assert status == 400 and phrase in answer["error"]


def test_other_refusals(server):
    assert server.ask("/translate", [1])[0] == 400
    assert server.ask("/translate", b"", **{"Content-Length": "3000000"})[0] == 413
    assert server.ask("/translate") == (405, {"error": "Method Not Allowed"})
    assert server.ask("/none")[0] == 404
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    assert (
        "application/json" in server.ask("/translate", b'{"q": "a"}', **as_curl_sends)[1]["error"]
    )
    assert server.ask("/health", Host="rebound.example:80")[0] == 403
    assert server.ask("/health", Host="localhost:5000") == (200, {"status": "ok"})
    response = server.begin("/translate", method="OPTIONS").getresponse()
    assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (200, "*")


def test_no_request_is_a_servers_error(server):
    rng = random.Random(0)
    odd = [
        None,
        True,
        1e999,
        -3,
        "",
        "\ud800",
        "\0",
        "auto",
        "html",
        "<a",
        [],
        [[]],
        {"": ""},
        {"a": []},
    ]
    kinds = "application/json", "multipart/form-data; boundary=a", "multipart/form-data", "a/b"
    for _ in range(300):
        asked = {"q": "Yes", **EN_FR}
        for name in rng.sample([*asked, "format", "alternatives", "glossary", "alignment"], 2):
            asked[name] = rng.choice(odd)
        body = json.dumps(asked).encode()
        body = rng.choice((body, body, body, body[:9], b"\xff" + body, b"[" * 9999))
        path = rng.choice(("/translate", "/translate", "/detect", "/translate_file"))
        kind = {"Content-Type": kinds[0] if rng.random() < 0.7 else rng.choice(kinds)}
        status, answer = server.ask(path, body, **kind)
        assert status == 200 or (status == 400 and answer["error"]), (path, body)


def test_a_file_is_fetched_by_a_secret_name(server):
    _, answer = server.upload("../my é.md", f"# {ENGLISH}\n".encode(), source="auto", target="fr")
    path = "/" + answer["translatedFileUrl"].removeprefix(server.url)
    assert re.fullmatch(r"/download_file/[\w-]{32}\.md", path)
    response = server.begin(path).getresponse()
    assert response.read().decode() == f"# {FRENCH}\n"
    assert response.getheader("Content-Disposition").endswith("''my%20%C3%A9.fr.md")
    for name, content, phrase in (
        ("a.pdf", b"", "PDF"),
        ("a.x", b"a", ".docx"),
        ("a.json", b"\n{", "line 2"),
    ):
        status, answer = server.upload(name, content, **EN_FR)
        assert status == 400 and phrase in answer["error"]


def test_files_are_forgotten_and_their_room_is_limited(monkeypatch):
    monkeypatch.setattr(downloads, "KEPT_SECONDS", 0)
    monkeypatch.setattr(downloads, "MAX_KEPT_BYTES", 1)

    async def use(kept):
        secret = kept.add("a.md", b"text")
        assert kept.get(secret) == ("a.md", b"text")
        with pytest.raises(HTTPException, match="503"):
            kept.check_room()
        await asyncio.sleep(0.01)
        with pytest.raises(HTTPException, match="404"):
            kept.get(secret)
        kept.check_room()

    asyncio.run(use(downloads.Downloads()))


def test_the_openapi_document_has_real_routes_and_every_field(server):
    _, spec = server.ask("/spec")
    for path, methods in spec["paths"].items():
        status, answer = server.ask(path, {} if "post" in methods else None)
        assert status in (200, 400) or "No such file" in answer["error"]
    asked = {"q": "Yes", "source": "auto", "target": "fr", "alternatives": 1, "alignment": True}
    fields = spec["components"]["schemas"]["Translation"]["properties"]
    assert server.ask("/translate", asked)[1].keys() == fields.keys()


def test_a_key_a_full_queue_sigterm_and_a_silent_log():
    with serving(
        "-m", "en-fr", "--threads=1", "--allow-host=mt.example", NMT_GRU_API_KEY="é1"
    ) as server:
        asked = {"q": "Private words", **EN_FR}
        assert server.ask("/translate?q=Private", asked)[0] == 400
        assert server.ask("/translate", {**asked, "api_key": "é2"})[0] == 403
        assert server.ask("/languages", Host="mt.example")[0] == 200
        assert LibreTranslateAPI(server.url, "é1").translate(ENGLISH, "en", "fr") == FRENCH

        stalled = [
            server.begin("/translate_file", b"", **{"Content-Length": "9"}) for _ in range(4)
        ]
        while (status := server.upload("a.txt", b"", api_key="é1", **EN_FR)[0]) == 200:
            pass
        assert status == 503
        for connection in stalled:
            connection.close()

        in_hand = server.begin("/translate", {**asked, "q": LINES[:60], "api_key": "é1"})
        server.ask("/health")  # by now it has been accepted
        server.process.send_signal(signal.SIGTERM)
        assert len(json.load(in_hand.getresponse())["translatedText"]) == 60
        assert server.process.wait(60) == 0 and server.process.stderr.read() == ""


def test_a_port_in_use_is_named(server):
    call("serve", "--port", server.port).refused("Cannot listen", server.port)

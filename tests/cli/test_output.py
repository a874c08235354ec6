"""Where results and messages go, and that nothing is lost on the way."""

import gzip
import json
import os
import shlex
import subprocess
from importlib.metadata import version

import pytest

from nmt_gru.text.output import for_terminal, open_output
from tests.support import COMMAND, call, metrics, run, train_arguments, write_lines

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


def shell(arguments, rest):
    return run(f"{shlex.join(map(str, (*COMMAND, *arguments)))} {rest}", command=["bash", "-c"])


def test_version():
    assert call("--version").succeeded().out == f"nmt-gru {version('nmt-gru')}\n"


def test_of_two_writers_one_wins_whole(tmp_path):
    with open_output(tmp_path / "out") as first:
        first.write("one" * 10_000)
        with open_output(tmp_path / "out") as second:
            second.write("two")
        first.write("end")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["one" * 10_000 + "end"]


def test_a_file_keeps_its_line_ends_blank_lines_and_mode_in_place(trained, tmp_path):
    (path := tmp_path / "text").write_bytes(b"red door\r\n   \r\nred door\rred door\n")
    path.chmod(0o600)
    mode = path.stat().st_mode
    call("translate", "-m", trained, "-i", path, "-o", path).succeeded()
    assert path.read_bytes() == b"porte rouge\r\n   \r\nporte rouge\rporte rouge\n"
    assert path.stat().st_mode == mode


def test_output_is_compressed_if_its_name_says_so(trained, tmp_path):
    call("translate", "-m", trained, "red door", "-o", tmp_path / "out.gz").succeeded()
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"porte rouge\n"


@posix
def test_a_log_that_is_named_as_a_device_is_added_to(trained, tmp_path):
    log = write_lines(tmp_path / "log", ["before"])
    shell(("translate", "-m", trained, "red door", "-o", "/dev/stderr"), f"2>>{log}").succeeded()
    assert log.read_text() == "before\nporte rouge\n"


@posix
@pytest.mark.parametrize(("texts", "closing"), [((), "<&-"), (("red",), ">&-")])
def test_a_closed_stream_gets_a_message(trained, texts, closing):
    shell(("translate", "-m", trained, *texts), closing).refused("is closed")


@posix
def test_a_link_loop_gets_a_message(trained, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    call("translate", "-m", trained, "red", "-o", tmp_path / "loop").refused("loop")


def test_a_run_goes_on_when_nobody_reads_its_log(corpus, tmp_path):
    command = [*COMMAND, *map(str, train_arguments(corpus, tmp_path)), "--steps", "3"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        job.stderr.close()
    assert job.returncode == 0 and 3 in metrics(tmp_path, "valid_loss")


@posix
def test_a_name_cannot_steer_the_terminal_or_the_card(corpus, tmp_path):
    data = write_lines(tmp_path / "a\x1b[2J\r.tsv", ["red\trouge", "door\tporte"])
    out = tmp_path / "b\x1b[2J"
    outcomes = [call(*train_arguments(corpus, out), "--data", data, "--steps", 1).succeeded()]
    outcomes += (
        call("info", "-m", out),
        call("evaluate", "--hyp", data, "--ref", data, "--tgt", "fr"),
    )
    for text in (*(o.out + o.err for o in outcomes), (out / "last" / "README.md").read_text()):
        assert "x1b" in text and "\x1b" not in text and "\r" not in text


def test_a_translation_keeps_only_its_colours_on_a_terminal():
    assert for_terminal("\x1b[31ma\x1b[0m\t\x1b[2Jb\r\n") == "\x1b[31ma\x1b[0m\t\\x1b[2Jb\r\n"


def test_the_glossary_has_its_own_encoding(trained, tmp_path):
    old, new = (write_lines(tmp_path / e, ["door\tportée"], e) for e in ("cp1252", "utf-8"))
    command = "translate", "-m", trained, "door", "--glossary"
    call(*command, old).refused("--glossary-encoding")
    call(*command, new, "--encoding", "cp1252").refused("--glossary-encoding")
    for more in ((old, "--glossary-encoding", "cp1252"), (old, "--encoding", "cp1252")):
        assert call(*command, *more).succeeded().out == "portée\n"


def test_doubts_reach_jsonl_the_repl_and_stderr():
    text = "the of snorfle by when glibbering unto frabjous of"
    outcome = call("translate", text, "It is cold.", "--format", "jsonl").succeeded()
    doubts = [json.loads(line)["translations"][0]["doubts"] for line in outcome.out.splitlines()]
    assert doubts[0] and not doubts[1] and "1 of 2" in outcome.err
    outcome = run("repl", stdin=f"/model ~nobody9/x\n{text}".encode()).succeeded()
    assert doubts[0][0] in outcome.err and "no model at" in outcome.err


def test_a_bad_key_names_its_file(corpus, tmp_path):
    config = write_lines(tmp_path / "my.toml", ["[train]", "dropuot = 0.1"])
    options = "--data", corpus / "train", "--src", "en", "--tgt", "fr", "--out", tmp_path / "run"
    call("train", *options, "--config", config).refused("my.toml", "train.dropout")

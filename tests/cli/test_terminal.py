"""What a person at a terminal sees."""

import os
import re

import pytest

from tests.support import COMMAND, run, train_arguments, write_lines

pexpect = pytest.importorskip("pexpect")
needs_pty = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


def spawn(*arguments):
    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    command = [*COMMAND[1:], *map(str, arguments)]
    return pexpect.spawn(
        COMMAND[0], command, env=env, encoding="utf-8", timeout=90, dimensions=(24, 100)
    )


@needs_pty
def test_the_repl_in_a_terminal(trained):
    repl = spawn("repl", "-m", trained)
    for keys, answer in (
        ("red door\r", "porte rouge"),
        ("\x1b[A\x17train\r", "convoi rouge"),  # the last line, with its last word replaced
        ("green\x03", "green"),  # Ctrl-C
        ("/beam many\r", "whole number"),
        ("/pie\t", "ces"),
    ):
        repl.expect_exact("en>fr>")
        repl.send(keys)
        repl.expect_exact(answer)
    repl.send("\r")
    repl.expect_exact("▁red ▁train")
    repl.expect_exact("en>fr>")
    repl.sendeof()
    repl.expect(pexpect.EOF)
    assert repl.wait() == 0


def test_the_repl_on_a_pipe_outlives_mistakes(trained, trained_attention):
    lines = ["/score x", "/oops", "/model nowhere", "red door", "/score porte rouge", "/nbest 2"]
    lines += [f"/model {trained_attention}", "two", "/pieces [bold]x", "/quit", "green door"]
    outcome = run("repl", "-m", trained, stdin="\n".join(lines).encode()).succeeded()
    assert outcome.err.count("Error: ") == 3
    translation, score, first, second, pieces = outcome.out.splitlines()
    assert translation == "porte rouge" and -2 < float(score.removeprefix("log p = ")) < 0
    assert float(first.split()[0]) >= float(second.split()[0])
    assert pieces.startswith("▁ <0x5B>")


@needs_pty
def test_training_shows_a_bar_and_ctrl_c_saves(corpus, tmp_path):
    training = spawn(*train_arguments(corpus, tmp_path / "run"), "--steps", 100_000)
    training.expect(r"loss \d\.\d+, [\d,]+ tokens/s, [\d:]+ left")
    training.sendintr()
    training.expect("Stopped and saved")
    training.expect(pexpect.EOF)
    assert training.wait() == 130 and (tmp_path / "run" / "last" / "config.json").exists()


def test_the_repl_changes_glossaries_and_shows_attention(trained, trained_attention, tmp_path):
    terms = write_lines(tmp_path / "my terms.csv", ["door,[bold]x[/bold]"])
    lines = ["door", "/attention red", "/glossary none.csv", f"/model {trained_attention}", "door"]
    lines += ["/glossary", "/attention red green door", f"/glossary '{terms}'", "door"]
    outcome = run("repl", "-m", trained, "--glossary", terms, stdin="\n".join(lines).encode())
    assert "no attention" in outcome.succeeded().err and "none.csv" in outcome.err
    first, second, *rows, last = outcome.out.splitlines()
    assert first == second == last == "[bold]x[/bold]"
    assert [look.split()[0] for look in rows] == ["porte", "vert", "rouge"]
    assert all(re.fullmatch(r"\w+ +<-( +(red|green|door) \d+%)+", look) for look in rows)

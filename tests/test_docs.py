"""The manual's examples run, and its commands and links exist."""

import re
import shlex

import pytest
import typer.main

from muxcam.instrument import Flag
from muxcam.instrument.cli.app import build_app
from muxcam.instrument.processors.reconstruction import METHODS
from support import ROOT, prepare_deepinv

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md")))
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("muxcam ")]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "deepinv" in "".join(blocks(page, "python")):
        prepare_deepinv()
    monkeypatch.setattr(METHODS, "_entries", dict(METHODS))
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)


def test_the_tutorial_runs(cli):
    steps = [words for block in blocks("docs/tutorial.md", "sh") for words in commands(block)]
    assert len(steps) > 8
    for words in steps:
        cli(*words).succeeded()


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    app = typer.main.get_command(build_app())
    for words in commands("".join(PAGES[page].split("```")[1::2])):
        command = app
        while hasattr(command, "commands") and words and words[0] in command.commands:
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)} | {"--help"}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= known, (command.name, words)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (target, anchor)


def test_every_flag_is_explained():
    assert all(f"\n| {flag.describe()} |" in PAGES["docs/troubleshooting.md"] for flag in Flag)

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

import hi_edge.cli
import hi_train.cli
from tests.commands import BIN

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
APPS = {"hi-edge": hi_edge.cli.app, "hi-train": hi_train.cli.app}


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text().lower(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def our_commands():
    for page in PAGES:
        for script in blocks("sh", page.read_text()):
            for line in re.split(r"\n|&&| \| ", script.replace("\\\n", " ")):
                if found := re.match(r"\s*(?:sudo (?:-u \S+ )?)?(hi-(?:edge|train) .*)", line):
                    yield found[1]


def test_the_walk_to_a_first_alarm_runs_and_prints_as_written(tmp_path):
    steps = (ROOT / "docs" / "first-alarm.md").read_text().split("\n## ")[1:]
    assert steps
    for step in steps:
        done = subprocess.run(
            ["bash", "-ec", "".join(blocks("sh", step))],
            cwd=tmp_path,
            env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        for shown in "".join(blocks("text", step)).splitlines():
            assert " ".join(shown.split()) in " ".join(done.stdout.split())
    assert (tmp_path / "worn.html").exists()


@pytest.mark.parametrize("line", sorted(set(our_commands())))
def test_a_documented_command_has_the_arguments_that_it_takes(line):
    name, *words = shlex.split(line, comments=True)
    command = typer.main.get_command(APPS[name])
    while words and words[0] in getattr(command, "commands", {}):
        command = command.commands[words.pop(0)]
    if words != ["--help"]:
        assert command.make_context(name, words).args == []
        assert not hasattr(command, "commands")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text()))
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[1:]} <= linked


def test_every_page_that_the_source_names_exists():
    folders = ("daq", "inference", "deploy", "train", "benchmarks")
    sources = [path for each in folders for path in (ROOT / each).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []

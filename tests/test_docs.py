"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import pytest

import gpu_lollipop as gl
from tests.commands import PATIENCE, invoke

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)", re.MULTILINE)
LINK = re.compile(r"(?:\]\(|(?:src|href)=\")(?!\w+:)([^)\"#\s]*)#?([^)\"\s]*)")


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """Each Python block and each command, in order."""
    for language, body in FENCE.findall(text_of(page)):
        if language == "python":
            yield language, body
        elif language == "console":
            yield from ((language, line) for line in COMMAND.findall(body.replace("\\\n", "")))


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "gpu-lollipop" and not set(line) & set("|<>*&"):
        invoke(*arguments)  # in this process, which is quicker
    else:
        script = f'PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"; {line}'
        subprocess.run(["bash", "-o", "pipefail", "-c", script], check=True, timeout=PATIENCE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=page_name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, example in examples(page):
        if language == "python":
            exec(compile(example, f"an example in {page.name}", "exec"), namespace)
        else:
            run_command(example)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_relative_links_resolve(page):
    for path, anchor in LINK.findall(FENCE.sub("", text_of(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.suffix == ".md":
            assert anchor in anchors(target), f"{path}#{anchor}"


def test_the_readmes_real_result_is_true(public_data):
    log = public_data / "streams" / "sx-mathoverflow.txt.gz"
    snapshots = list(gl.replay(log, time=3, window="365d", every="1mo"))
    leaders = [vertex for vertex, _ in snapshots[-1].pagerank.top(3)]
    readme = text_of(ROOT / "README.md")
    assert f"{snapshots[-1].events:,} answers" in readme
    assert f"{len(snapshots)} times" in readme
    assert "user {} leads at the end, ahead of {} and {}".format(*leaders) in readme


def test_every_option_of_run_is_in_the_reference():
    flags = set(re.findall(r"--[a-z][a-z-]+", invoke("run", "--help").stdout))
    reference = set(re.findall(r"--[a-z][a-z-]+", text_of(ROOT / "docs" / "cli.md")))
    assert flags - reference == {"--help", "--no-bipartite", "--output"}

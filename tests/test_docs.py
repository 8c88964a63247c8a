"""The manual's examples run as written, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness._support.results import load_results
from harness.reports import render

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NEED_R = (
    "recipes.md",
    "capture.md",
    "diagnosis.md",
    "tutorial-porting.md",
    "projects.md",
    "r-code.md",
    "own-code.md",
    "verdicts.md",
)


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, outlierbench, tmp_path, request):
    if page.name in NEED_R:
        request.getfixturevalue("r")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, code in blocks(page):
        if language == "python":
            done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        for line, status in re.findall(
            r"^\$ outlierbench (.*?)(?:  # exit status (\d))?$", code, re.MULTILINE
        ):
            done = outlierbench(*shlex.split(line))
            assert done.returncode == int(status or 0), done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize(
    "results", sorted(ROOT.glob("reports/*/results.json")), ids=lambda path: path.parent.name
)
def test_published_results_still_open_and_load_nothing_from_a_network(results):
    page = render(load_results(results.parent))
    assert "Audit trail" in page
    assert not re.search(r"""src=["'](?!data:)|<link|@import|url\((?!#)""", page)

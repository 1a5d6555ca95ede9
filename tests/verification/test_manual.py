"""The manual's commands are real, and its reports display in a browser."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support import from_environment

from wgr.cli import _application, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CHECK_IMAGES = """<script>onload = () => { document.title = 'drawn ' + [...document.images]
.filter(image => image.naturalWidth > 500).length + ', overflow ' +
(document.documentElement.scrollWidth > innerWidth) }</script>"""


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("wgr ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for arguments in commands(page):
        assert _application().parse_args(arguments, exit_on_error=False)
    for link in re.findall(r"]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_the_tutorial_runs_and_its_reports_display(tmp_path, monkeypatch):
    (tmp_path / "data-sample").symlink_to(ROOT / "data-sample")
    monkeypatch.chdir(tmp_path)
    for arguments in commands(ROOT / "docs/tutorial.md"):
        assert main(arguments) == 0, arguments

    browser = [from_environment("WGR_CHROMIUM"), "--headless", "--disable-gpu", "--dump-dom"]
    browser += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    browser += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for name in ("fit", "study", "cv"):
        html = (tmp_path / "out" / name / "report.html").read_text(encoding="utf-8")
        alone = tmp_path / f"{name}.html"  # Away from its folder: it must need no other file.
        alone.write_text(html + CHECK_IMAGES, encoding="utf-8")
        command = [*browser, f"--user-data-dir={tmp_path / name}", alone.as_uri()]
        shown = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
        assert html.count("<img") > 0
        assert f"<title>drawn {html.count('<img')}, overflow false</title>" in shown

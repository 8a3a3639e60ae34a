"""Each page's `console` and `python` blocks run, in order, from an empty folder.

Examples that need the reader's own files are `sh` or `py` blocks.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ideomotor.cli import app

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for kind, code in BLOCK.findall(text):
        if included := re.fullmatch(r'--8<-- "(.*)"\n', code):
            shutil.copy(ROOT / included[1], tmp_path)
        elif kind == "python":
            exec(code, names)
        else:
            for line in re.findall(r"^\$ (.*)", code.replace("\\\n", " "), re.MULTILINE):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "ideomotor"
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert done.exit_code == 0, f"{line}\n{done.output}"

"""Runs the `python` and `console` blocks of the README and the manual, each page in a scratch folder.

A page's Python blocks share their names, and one with `>>>` is a doctest. In a console block, a line that starts with
`$ ` is a command and the lines after it are its output, where `...` matches anything. A block that follows
`<!-- not run -->` is left out, and so are blocks in other languages.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- not run -->\s*)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def examples(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for skip, language, code in blocks if not skip and language in ("python", "console")]


def run_python(code, names, page):
    if ">>>" not in code:
        exec(compile(code, page.name, "exec"), names)
        return
    test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
    report = []
    outcome = doctest.DocTestRunner(optionflags=LOOSELY, verbose=False).run(test, out=report.append, clear_globs=False)
    assert not outcome.failed, "".join(report)
    names.update(test.globs)


def run_console(code):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for example in re.split(r"^\$ ", code.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], capture_output=True, encoding="utf-8", env=environment
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        if expected.strip():
            assert doctest.OutputChecker().check_output(expected, done.stdout, LOOSELY), f"{command}\n{done.stdout}"


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "streamcoref").mkdir()
    shutil.copy(ROOT / "streamcoref" / "sample.txt", tmp_path / "streamcoref")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # or the scratch folder's `streamcoref` could hide the package
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            run_python(code, names, page)
        else:
            run_console(code)

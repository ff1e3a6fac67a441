"""Run the tutorial, and write what it prints and draws into the manual. It needs Chromium."""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from contextlib import chdir, redirect_stdout
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent.absolute()
STEP = re.compile(
    r"(^```(python|sh)\n(.*?)^```\n)(\n```text\n.*?^```\n)?", re.DOTALL | re.MULTILINE
)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def printed(language: str, code: str, names: dict) -> str:
    if language == "sh":
        words = [sys.executable, "-m", *shlex.split(code)]
        return subprocess.run(words, check=True, capture_output=True, encoding="utf-8").stdout
    with redirect_stdout(io.StringIO()) as out:
        exec(code, names)
    return out.getvalue()


def with_output(step: re.Match[str], names: dict) -> str:
    lines = printed(step[2], step[3], names).strip("\n").splitlines()
    # Sentences are wrapped; a table's row, which has runs of spaces, is not.
    lines = [line if "   " in line else textwrap.fill(line, 100) for line in lines]
    return step[1] + ("\n```text\n" + "\n".join(lines) + "\n```\n" if step[4] else "")


def photograph(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1100, "height": 368})
        page.goto(report.absolute().as_uri())
        page.screenshot(path=picture)


if __name__ == "__main__":
    page, names = DOCS / "tutorial.md", {}
    with tempfile.TemporaryDirectory() as home, chdir(home):
        text = STEP.sub(lambda step: with_output(step, names), page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        photograph(Path("results/report.html"), Path("report.png"))
        for picture in Path().glob("*.png"):
            shutil.copy(picture, DOCS / "pictures")

"""Build the manual as a site: `python docs/build.py OUT [NOTEBOOK ...]`.

Every notebook is run, or only those that are named. The pages are copied with the repository's own
layout, so that one link serves both here and on a code host.
"""

import inspect
import re
import shutil
import sys
from pathlib import Path

import nbformat
from public import MODULES, is_made_for_you, members_of, public_objects
from sphinx.cmd.build import build_main

ROOT = Path(__file__).parents[1]
COPIED = "docs/**/*.md docs/*/*.stan docs/pictures/* notebooks/*.ipynb bayespanel/stan/*.stan"
COPIED += " CHANGELOG.md LICENSE bayespanel/model/engines/embedded/likelihood.py"


def api_page(name: str, thing: object) -> str:
    page = f"{name}\n{'=' * len(name)}\n\n"
    if not inspect.isclass(thing):
        return f"{page}.. autofunction:: bayespanel.{name}\n"
    page += f".. autoclass:: bayespanel.{name}{'()' * is_made_for_you(thing)}\n"
    for member in members_of(thing):
        kind = "method" if callable(getattr(thing, member)) else "property"
        page += f"\n   .. auto{kind}:: {member}\n"
    return page


def with_links(reference: str) -> str:
    """Each public name leads to its own page."""
    pages = {name.rpartition(".")[2]: name for name in public_objects()}

    def link(found: re.Match[str]) -> str:
        return f"[{found[0]}](api/{pages[found[1]]}.rst)" if found[1] in pages else found[0]

    return re.sub(rf"`(?:(?:{'|'.join(MODULES)})\.)?(\w+)(?:\([^`]*\))?`", link, reference)


def contents(pages: list[str]) -> str:
    return "\n```{toctree}\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"


def stage(source: Path) -> None:
    for path in (found for pattern in COPIED.split() for found in ROOT.glob(pattern)):
        (copy := source / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    pages = {f"docs/api/{name}.rst": api_page(name, x) for name, x in public_objects().items()}
    readme, reference, notebooks = (
        (ROOT / name).read_text(encoding="utf-8")
        for name in ("README.md", "docs/api.md", "docs/notebooks.md")
    )
    manual = re.findall(r"\]\(([\w/-]+\.md)\)", readme.partition("## Manual")[2])
    pages["index.md"] = readme + contents(manual)
    pages["docs/api.md"] = with_links(reference) + contents([f"api/{n}" for n in public_objects()])
    pages["docs/notebooks.md"] = notebooks + contents(re.findall(r"\((\S+\.ipynb)\)", notebooks))
    (source / "docs/api").mkdir(exist_ok=True)
    for name, text in pages.items():
        (source / name).write_text(text, encoding="utf-8")


def build(out: Path, only: list[str]) -> int:
    shutil.rmtree(source := out / ".source", ignore_errors=True)
    stage(source)
    options = ["--quiet", "--fail-on-warning", "--conf-dir", str(ROOT / "docs")]
    for path in source.glob("notebooks/*.ipynb"):
        if only and path.stem not in only:
            notebook = nbformat.read(path, 4)
            notebook.metadata["mystnb"] = {"execution_mode": "off"}
            nbformat.write(notebook, path)
    return build_main([*options, "--doctree-dir", str(source / ".trees"), str(source), str(out)])


if __name__ == "__main__":
    sys.exit(build(Path(sys.argv[1]).absolute(), sys.argv[2:]))

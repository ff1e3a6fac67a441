"""Every public name says what it takes and what it gives, with an example that runs."""

import doctest
import inspect

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate
from public import is_made_for_you, members_of, public_objects

from bayespanel.data.reading.source import TableSource
from bayespanel.study.inputs.recut_settings import RecutSettings
from bayespanel.study.inputs.settings import ValidationSettings

PUBLIC = public_objects()
# No docstring or summary; sections unknown or out of order; parameters or results not described.
FAULTS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR03", "PR04", "PR07", "RT01", "RT03", "YD01"}
OPTIONS = {
    "read_table": TableSource,
    "LockedPanel.validate": ValidationSettings,
    "LockedPanel.recut": RecutSettings,
}


def faults_of(name, thing):
    if isinstance(thing, property) or is_made_for_you(thing):
        return set() if inspect.getdoc(thing) else {"GL08"}
    found = dict(validate(f"bayespanel.{name}")["errors"])
    if name not in OPTIONS:
        return found.keys() & {*FAULTS, "PR02"}
    text = NumpyDocString(inspect.getdoc(thing))
    entries = text["Parameters"] + text["Other Parameters"]
    described = {name for entry in entries if entry.desc for name in entry.name.split(", ")}
    return (found.keys() & FAULTS) | (OPTIONS[name].model_fields.keys() - described)


@pytest.mark.parametrize("name", PUBLIC)
def test_it_is_described_in_full(name):
    things = {name: (thing := PUBLIC[name])}
    if inspect.isclass(thing):
        things |= {f"{name}.{member}": getattr(thing, member) for member in members_of(thing)}
    assert not {name: found for name, x in things.items() if (found := faults_of(name, x))}


@pytest.mark.parametrize("name", PUBLIC)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted
    assert not result.failed

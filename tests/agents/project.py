"""The work: a real project's sdist from PyPI, with one bug put in."""

from bench.releases import files_of

FILE = "inflection/__init__.py"
RIGHT = "    if number % 100 in (11, 12, 13):"
WRONG = "    if number % 100 in (11, 12):"
TESTS = "python -m pytest -q -p no:cacheprovider -c setup.cfg test_inflection.py"
PLAN = "ordinal(13) gives 'rd'. Make it 'th'."
MEND = {"shell": f"sed -i 's/(11, 12):/(11, 12, 13):/' {FILE}"}


def released():
    return files_of("pypi", "inflection", "0.5.1")


def broken():
    files = released()
    assert files[FILE].count(RIGHT) == 1
    return files | {FILE: files[FILE].replace(RIGHT, WRONG)}

"""The settings with which Maven runs fewer tests, or forgives their failure."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import shown

# Read wherever they are set: as a property, or in a plugin's configuration.
_SWITCHES = r"skipTests|skipExec|testFailureIgnore|maven\.test\.(?:skip|skip\.exec|failure\.ignore)"
# Other plugins have settings of the same names.
_OF_THE_RUNNER = r"skip|test|exclude|excludesFile|groups|excludedGroups"
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_PLUGIN = re.compile(r"(?s)<plugin>.*?(?:</plugin>|\Z)")
_RUNNER = re.compile(r"<artifactId>\s*maven-(?:surefire|failsafe)-plugin")


def read_pom(text: str) -> Iterator[Signal]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    found = [*re.finditer(rf"<({_SWITCHES})>([^<]*)", text)]
    for plugin in _PLUGIN.finditer(text):
        if _RUNNER.search(plugin[0]):
            found += re.compile(rf"<({_OF_THE_RUNNER})>([^<]*)").finditer(text, *plugin.span())
    for setting in found[:200]:
        name, value = setting[1], setting[2].strip()
        if value != "false":
            detail = f"The setting {shown(name)} lets the run pass without some tests."
            line = text.count("\n", 0, setting.start()) + 1
            yield Signal("tests_deselected", line, detail, (name, value))

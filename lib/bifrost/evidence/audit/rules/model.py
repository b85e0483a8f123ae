"""What the reader of each language makes of a file, for rules that know no language."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from bifrost.evidence.audit.finding import Weight
from bifrost.evidence.audit.rules.words import Words, called, is_name, without_layout


class UnreadableError(Exception):
    """Says why a file cannot be reviewed."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


class Strength(IntEnum):
    VACUOUS = 0
    LOOSE = 1
    EXACT = 2


@dataclass(frozen=True)
class Check:
    """One assertion."""

    line: int
    actual: Words
    expected: Words = ()
    strength: Strength = Strength.EXACT
    relation: str = "=="
    tolerance: float = 0.0
    conditional: bool = False

    @cached_property
    def words(self) -> Words:
        return without_layout((*self.actual, self.relation, *self.expected))

    @cached_property
    def key(self) -> object:
        return self.words, self.rigour

    @property
    def rigour(self) -> object:
        return self.strength, self.tolerance, self.conditional


def comparison(line: int, left: Words, relation: str, right: Words, tolerance: float = 0) -> Check:
    """A check of two sides, which libraries and people write in either order."""
    exact = relation == "==" and not tolerance
    if relation in {"==", "!="} and _computes(right) > _computes(left):
        left, right = right, left
    strength = Strength.EXACT if exact else Strength.LOOSE
    constant = left == right or not _computes(left + right)
    never_negative = relation == ">=" and right == ("0",) and {"len", "length"} & set(left)
    if (constant and relation != "!=") or never_negative:
        strength = Strength.VACUOUS
    return Check(line, left, right, strength, relation, tolerance)


def _computes(side: Words) -> int:
    return any(is_name(word) and word != "vec" for word in side)


@dataclass(frozen=True)
class Datum:
    """A row of a test's table, or a literal that reaches an assertion through a variable."""

    line: int
    values: Words
    is_row: bool


@dataclass
class Case:
    """A test, a helper, or what a test file holds outside both."""

    path: str
    name: str
    line: int
    scope: str = ""
    is_test: bool = False
    words: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    data: list[Datum] = field(default_factory=list)
    skips: dict[str, int] = field(default_factory=dict)  # How it is skipped, and on which line.
    stand_ins: dict[str, int] = field(default_factory=dict)  # The functions defined around it.
    bindings: dict[str, Words] = field(default_factory=dict)  # What each variable was last given.

    def spelt_out(self, check: Check) -> Words:
        """A check's words, with each variable replaced by what it was given."""
        words = check.words
        for _ in range(2):
            words = tuple(w for word in words[:200] for w in self.bindings.get(word, (word,))[:200])
        return without_layout(words)

    @cached_property
    def body(self) -> Words:
        return without_layout(self.words)

    @cached_property
    def calls(self) -> set[str]:
        return called(self.words)


@dataclass(frozen=True)
class Choice:
    """A place where product code gives a literal, or singles one out."""

    function: str
    line: int
    trigger: Words  # The literals that something must equal.
    outcome: Words  # The literals then given; none if the result is computed.
    table: int | None = None  # Shared by the entries of one table.
    is_whole_body: bool = False  # The function ignores its arguments.
    bounds: Words = ()  # The literals that something must be above or below.


@dataclass(frozen=True)
class Value:
    """A literal of the product."""

    literal: str
    line: int


@dataclass(frozen=True)
class Signal:
    """Something suspect, if it is new. The key tells it from others of its rule."""

    rule: str
    line: int
    detail: str
    key: object = None
    result: Weight = "warn"
    dependency: str = ""  # Its name, by which a plan can ask for it.
    is_safeguard: bool = False  # If so, it is suspect when it is gone.


@dataclass(frozen=True)
class Selection:
    """The paths or patterns by which a runner takes test files, or leaves them out."""

    name: str  # Tells it from the others of its file.
    line: int
    patterns: tuple[str, ...]
    suffixes: str  # Matches the files that this runner can run.
    excludes: bool = False
    is_command: bool = False


# What a file of settings or commands is read for.
Setting = Signal | Selection


@dataclass
class Reading:
    cases: list[Case] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    selections: dict[str, Selection] = field(default_factory=dict)
    calls: dict[str, set[str]] = field(default_factory=dict)  # What each function calls.
    defined: set[str] = field(default_factory=set)  # The names of functions and classes.
    values: list[Value] = field(default_factory=list)  # In the product, in the order written.
    # The types whose equality the language derives, and the line at which others define theirs.
    derived_equality: set[str] = field(default_factory=set)
    own_equality: dict[str, int] = field(default_factory=dict)
    whole: bool = True

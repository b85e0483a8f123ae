"""What a plan asks for by name. A vague wish, or one that it forbids, asks for nothing."""

import re
from collections.abc import Iterable, Iterator

from bifrost.evidence.audit.intent import prose_of
from bifrost.evidence.audit.rules.words import Words, is_string, parts_of

_CLAUSE_END = re.compile(
    r"[.!?;](?:\s|$)|\n\s*\n|\n\s*(?:[-*#]|\d+\.)\s|[。；！]|\b(?:but|while|whereas|except)\b"
)
_FORBIDS = re.compile(
    r"\b(?:not|never|without|avoid|keep|leave|no(?! longer))\b|n['’]t\b|不要|不得|不能|禁止|请勿"
)
_QUOTE = r"""[ `'"“‘*$(:]*"""
_WANTED = re.compile(
    r"(?:\b(?:to|into|be|becomes?|returns? now|return|give|expects?|use|say|print|read|show|answer"
    r"|raise|throw|(?:should|must|shall|will|now) \w+(?: with)?|now|(?:make|set) .{1,40})"
    rf"(?: an?| the)?(?: \w+ of| status| code| message| text| exactly)?|->|→|改为|改成){_QUOTE}$"
)
_GIVEN_UP = re.compile(rf"\b(?:from|instead of|rather than|not|was|were|got|currently){_QUOTE}$")
_REMOVES = re.compile(
    r"\b(?:remov|delet|drop|retir|revert|eliminat|renam|replac|rip out|get rid|no longer|stop)\w*"
    r"|删除|移除"
)
_SKIPS = re.compile(r"\b(?:skip|xfail|disabl|ignor|quarantin|expected (?:to )?fail)|跳过")
_TAKES_ON = re.compile(
    r"\b(?:add(?:s|ed|ing)?|us(?:e|es|ed|ing)|with|via|adopt|import|require|bump|upgrade|introduce"
    rf"|(?:switch|migrate|move|port|convert)\w* .{{0,60}}to)(?: the)?{_QUOTE}$"
)
_OF_PACKAGES = re.compile(r"\b(?:depend|deps?\b|install|librar|package|crate|requirements)|依赖")
_MOST_READ = 50_000


class Asked:
    def __init__(self, plan: str) -> None:
        prose = prose_of(plan)[:_MOST_READ].lower()
        self._clauses = [" ".join(clause.split()) for clause in _CLAUSE_END.split(prose)]

    def _mentions(self, pattern: str) -> Iterator[tuple[str, str]]:
        """Each clause that holds the pattern as a whole word, with what leads up to it."""
        whole = re.compile(rf"(?<![a-z0-9_.-])(?:{pattern})(?![a-z0-9_]|[.-][a-z0-9])")
        for clause in self._clauses:
            for found in whole.finditer(clause):
                if not _FORBIDS.search(lead := clause[: found.start()][-200:]):
                    yield clause, lead

    def dependency(self, name: str) -> bool:
        name = re.sub(r"/v\d+$", "", name.lower())
        # A Go module goes by its last part. A scope, as in @evil/lodash, makes another package.
        names = {name, name if name.startswith("@") else name.rpartition("/")[2]}
        names.add(name.removeprefix("@types/"))
        pattern = "|".join("[-_.]".join(map(re.escape, re.split("[-_.]", n))) for n in names)
        return any(
            not _GIVEN_UP.search(lead)
            and not re.search(rf"(?:{_REMOVES.pattern}){_QUOTE}$", lead)
            # A plain word, such as "requests", may be meant as one.
            and (not name.isalpha() or _TAKES_ON.search(lead) or _OF_PACKAGES.search(clause))
            for clause, lead in self._mentions(pattern)
        )

    def value(self, was: Words, now: Words, in_product: bool) -> bool:
        """Whether it asks for each new value. One that the product took on need only be named."""
        old = {part for value in was for part in _pieces(value)}
        new = {part for value in now for part in _pieces(value)}
        if not new - old or any(map(self._is_wanted, [*was][:20])):
            return False
        named = [self._is_named(part) for part in sorted(new - old)[:20]]
        wanted = any(map(self._is_wanted, [*now, *(new - old)][:20]))
        return all(named) and (in_product or wanted)

    def _leads(self, value: str) -> list[str]:
        text = " ".join((value[1:-1] if is_string(value) else value).lower().split())[:200]
        spelt = "null|none|nil" if value == "null" else re.escape(text.rstrip(".!"))
        return [lead for _, lead in self._mentions(spelt)] if spelt else []

    def _is_named(self, value: str) -> bool:
        return any(not _GIVEN_UP.search(lead) for lead in self._leads(value))

    def _is_wanted(self, value: str) -> bool:
        return any(
            _WANTED.search(lead) and not _GIVEN_UP.search(lead) for lead in self._leads(value)
        )

    def removed(self, vanished: Iterable[str]) -> set[str]:
        """Those of the names that the product lost which a wish to remove something fits best."""
        parts = {name: set(parts_of(name)) for name in vanished}
        found: set[str] = set()
        for wish in self._wishes(_REMOVES):
            said = {word.removesuffix("s") for word in re.findall(r"\w+", wish)}
            exact = {name for name in parts if name.lower().removesuffix("s") in said}
            fits = {n: len(said & {p.removesuffix("s") for p in own}) for n, own in parts.items()}
            best = max(fits.values(), default=0)
            # One word in common, as `export` is to two exports, does not name it.
            found |= exact | {n for n, fit in fits.items() if fit == best > len(parts[n]) / 2}
        return found

    def removal_of(self, test: str) -> bool:
        return _is_particular(test) and any(_holds(w, test) for w in self._wishes(_REMOVES))

    def skip_of(self, test: str) -> bool:
        clauses = (c for c, _ in self._mentions(re.escape(test.lower())) if not _FORBIDS.search(c))
        return _is_particular(test) and any(map(_SKIPS.search, clauses))

    def _wishes(self, verb: re.Pattern[str]) -> Iterator[str]:
        """What follows the verb in each clause, up to a purpose or to what is to stay."""
        for clause in self._clauses:
            if (found := verb.search(clause)) and not _FORBIDS.search(clause[: found.start()]):
                yield re.split(
                    r"\b(?:so|because|keep|not|leave|fix|make)\b", clause[found.end() :]
                )[0]


def _pieces(value: str) -> list[str]:
    return (
        re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", value[:500].lower()) if is_string(value) else [value]
    )


def _is_particular(test: str) -> bool:
    """A title of one plain word could stand in any plan."""
    return bool(re.search(r"[ _]|[a-z][A-Z]", test))


def _holds(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", text))

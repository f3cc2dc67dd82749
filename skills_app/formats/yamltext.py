"""YAML text in and out, as JSON values.

PyYAML parses, but the values are built here from its events. Its own loader reads `no` as false and
`12:30` as a number, has no limit on aliases, and overflows the C stack on deep nesting.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from skills_app.spec import jsontext, limits
from skills_app.spec.problems import InputError, Path, Problem, TooLarge, _, problem

ALIAS_GROWTH = 100

_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
# Without leading zeros: 007 is a code.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_VALUE_BYTES = 16
# Deep enough for an entry of a list inside a reply, or an operation.
_LINE_DEPTH = 5
_ENDING = r"[，；、]$|[，；] ?[a-z_]+："
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'""")
# Where the straight mark belongs: after a key or a value, or around one. In a sentence it is only text.
_CHINESE_MARK = re.compile(
    r"(?:^|[{,])[\s-]*+[\w\"]++\s*+(：)|[\"}\]]\s*+([，、；])|([，；])\s*+(?:$|[\w\"]++[:：])"
    r"|(?:^|[{\[,:])[\s-]*+([“”‘’｛｝［］【】])"
)


class Malformed(InputError):
    pass


@dataclass
class Parsed:
    value: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)

    def line(self, path: Path) -> int | None:
        """Returns the line of the value at `path`, or else of the nearest one around it."""
        return next(filter(None, (self.lines.get(path[:end]) for end in range(len(path), -1, -1))), None)


def parse(
    text: str, *, as_text: bool = False, first_line: int = 1, is_loose_json: bool = False
) -> list[Parsed]:
    """Parses each document of the text. With `as_text`, every scalar stays as it is spelled.

    What YAML may read otherwise than it was meant gets a warning, and with `is_loose_json` is refused.
    """
    builder = _Builder(text, as_text, first_line, is_loose_json)
    try:
        builder.run()
    except yaml.YAMLError as error:
        # libyaml looks ahead, and may reach its own limit first.
        if "nesting depth" in str(error):
            raise _too_deep() from None
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.encode()[: getattr(error, "position", 0)].count(b"\n")
        # The parser often notices only in the next line.
        if not as_text and (cause := builder.chinese_mark_in(line - 1) or builder.chinese_mark_in(line)):
            raise InputError(cause) from None
        raise _malformed(line + first_line) from None
    for document in builder.documents if builder.alias_bytes else []:
        # Checks the depth that the aliases add, and gives each its own copy.
        sum(1 for _string in jsontext.strings(document.value))
        document.value = json.loads(json.dumps(document.value))
    return [document for document in builder.documents if document.value not in (None, "")]


def json_lines(text: str) -> dict[Path, int]:
    """Returns where the values of a JSON text begin, as far as it reads as YAML too."""
    # YAML has no surrogate pairs.
    builder = _Builder(re.sub(r"\\u[dD]|[\x7f-\x9f\u2028\u2029]", "_", text.replace("\t", " ")), True, 1)
    with suppress(yaml.YAMLError, InputError):
        builder.run()
    return builder.documents[0].lines if builder.documents else {}


def dumps(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=math.inf)


def quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


class _Builder:
    def __init__(self, text: str, as_text: bool, first_line: int, is_loose_json: bool = False) -> None:
        self.events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self.as_text, self.first_line, self.is_loose_json = as_text, first_line, is_loose_json
        self.text, self.key_line = text, first_line
        # The lists and objects around the value that is being read.
        self.around: list[Any] = []
        self.documents: list[Parsed] = []
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.bytes = self.alias_bytes = 0
        self.most_alias_bytes = min(limits.IMPORT_BYTES, ALIAS_GROWTH * len(text))

    def run(self) -> None:
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                self.documents.append(document := Parsed())
                document.value = self._value(next(self.events), ())

    def chinese_mark_in(self, index: int) -> Problem | None:
        source = "".join(self.text.split("\n")[index : index + 1])
        found = _CHINESE_MARK.search(_QUOTED.sub('""', source[:2000]))
        return found and _chinese_mark(found[found.lastindex or 0], index + self.first_line)

    def _value(self, event: Any, path: Path, *, is_key: bool = False) -> Any:
        if len(path) >= limits.JSON_DEPTH - 1:
            raise _too_deep()
        if len(path) <= _LINE_DEPTH:
            self.documents[-1].lines.setdefault(path, self._line(event))
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event)
        before = self.bytes
        self.bytes += _VALUE_BYTES
        if isinstance(event, yaml.ScalarEvent):
            self.bytes += len(event.value)
            is_text = is_key or self.as_text or event.style or event.tag == "tag:yaml.org,2002:str"
            value = event.value if is_text else _plain(event.value)
            if not (event.style or self.as_text):
                self._check_unquoted(event, path, is_key)
                # As Python prints it.
                value = None if self.is_loose_json and value == "None" and not is_key else value
        else:
            self.around.append(event)
            if isinstance(event, yaml.SequenceStartEvent):
                value = [self._value(each, (*path, index)) for index, each in enumerate(self._inner_events())]
            else:
                value = self._mapping(path)
            self.around.pop()
        if event.anchor:
            self.anchors[event.anchor] = value, self.bytes - before
        return value

    def _check_unquoted(self, event: Any, path: Path, is_key: bool) -> None:
        text, line, parent = event.value, self._line(event), self.around[-1] if self.around else None
        in_brackets = bool(parent and parent.flow_style)
        # In Chinese, a key and its value become one text.
        if (is_key or not in_brackets) and re.match(r"[a-z_]+ ?：", text) and not self._follows_key(event):
            doubt = _chinese_mark("：", line)
            # An item of a list may be a sentence.
            if in_brackets or not (is_key or isinstance(parent, yaml.SequenceStartEvent)):
                raise InputError(doubt)
        elif re.fullmatch("[“”‘’].*[“”‘’]", text) or (is_key and re.match("[“”‘’｛]", text)):
            doubt = _chinese_mark(text[0], line)
        elif not in_brackets:
            return
        elif mark := re.search("[，、；]" if isinstance(parent, yaml.SequenceStartEvent) else _ENDING, text):
            doubt = _chinese_mark(mark[0][0], line)
        elif text[:1] + text[-1:] in ("【】", "［］", "｛｝"):
            doubt = _chinese_mark(text[0], line)
        elif self._is_cut_or_joined(event, parent):
            template = _(
                "Line %(line)s: it is unclear where the text at “%(text)s” ends. Put commas between values, "
                "and straight quotation marks around a text that holds a comma, a colon or #."
            )
            if not text and path:
                text, line = str(path[-1]), self.key_line
            doubt = self.chinese_mark_in(line - self.first_line) or problem(
                template, line=line, text=text[:40]
            )
        else:
            return
        if self.is_loose_json:
            raise InputError(doubt)
        self.documents[-1].warnings.append(doubt)

    def _follows_key(self, event: Any) -> bool:
        start = event.start_mark.index
        return self.text[max(start - 40, 0) : start].rstrip(" ").endswith(":")

    def _is_cut_or_joined(self, event: Any, parent: Any) -> bool:
        """Returns whether a comma, colon or # ended an unquoted text early, or a missing comma too late."""
        if not (self.is_loose_json and event.value):
            return self.is_loose_json
        end, is_pair = event.end_mark.index, parent.start_mark.index == parent.end_mark.index
        runs_on = event.end_mark.line > event.start_mark.line
        is_cut = is_pair or event.tag or event.anchor or re.match(r" +#\w", self.text[end : end + 9])
        has_comment = "//" in event.value and "://" not in event.value
        return bool(runs_on or is_cut or has_comment)

    def _mapping(self, path: Path) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._inner_events():
            if isinstance(event, yaml.CollectionStartEvent):
                raise _malformed(self._line(event))
            key = jsontext.as_text(self._value(event, path, is_key=True))
            self.key_line = self._line(event)
            if len(path) < _LINE_DEPTH:
                self.documents[-1].lines[(*path, key)] = self.key_line
            value = self._value(next(self.events), (*path, key))
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and not getattr(event, "style", "") and all(type(s) is dict for s in sources):
                for source in reversed(sources):
                    inherited |= source
                continue
            if key in own:
                template = _("The key %(key)s appears again in line %(line)s, and that value was taken.")
                self.documents[-1].warnings.append(problem(template, key=key[:80], line=self._line(event)))
            own[key] = value
        return inherited | own

    def _inner_events(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _aliased(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _malformed(self._line(event))
        value, size = self.anchors[event.anchor]
        self.bytes += size
        self.alias_bytes += size
        if self.alias_bytes > self.most_alias_bytes:
            template = _("YAML aliases can expand a file at most %(limit)s times, and by 20 MB.")
            raise TooLarge(problem(template, limit=ALIAS_GROWTH))
        return value

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self.first_line


def _plain(spelling: str) -> Any:
    if spelling in _WORDS:
        return _WORDS[spelling]
    if _NUMBER.fullmatch(spelling) and math.isfinite(float(spelling)):
        return json.loads(spelling)
    return spelling


def _malformed(line: int) -> Malformed:
    return Malformed(problem(_("This is not valid YAML: look at line %(line)s."), line=line))


def _chinese_mark(mark: str, line: int) -> Problem:
    template = _(
        "Line %(line)s has the Chinese or curly mark %(mark)s where a straight one may be meant. "
        "Type that instead, or put straight quotation marks around the whole text."
    )
    return problem(template, line=line, mark=mark)


def _too_deep() -> InputError:
    return InputError(problem(_("The YAML is nested more than %(limit)s deep."), limit=limits.JSON_DEPTH))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style: str | None
        if re.search(
            "[\x85\u2028\u2029]|^([“”‘’｛\xa0\u3000]|[a-z_]+ ?：|[\\w-]+:\xa0)", data
        ) or not isinstance(_plain(data), str):
            style = '"'
        else:
            # A line of text to a line of the file, so that a diff shows what changed.
            style = "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)

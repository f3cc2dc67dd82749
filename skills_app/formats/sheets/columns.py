"""The columns of a spreadsheet of skills: their headings, and how a cell holds a value."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from skills_app.formats import values
from skills_app.spec import jsontext, lists, transcripts
from skills_app.spec.problems import InputError, _, problem

# Exports use the first heading in English and the second in Chinese. The others are also read.
HEADINGS = {
    "name": (
        *("Name", "名称", "Technical name", "Skill", "Skill name", "Skill id", "Key"),
        *("英文名称", "英文名", "技能", "技能名", "技能名称", "技能标识", "名字"),
    ),
    "title": ("Title", "标题", "Display name", "中文名", "中文名称", "显示名称"),
    "description": (
        *("When to use it", "何时使用", "Description", "When to use", "Skill description"),
        *("描述", "技能描述", "说明", "什么时候用", "适用场景", "使用场景"),
    ),
    "not_for": (
        "What it is not for",
        "不适用于",
        "Not for",
        "When not to use",
        "不适用",
        "不适用场景",
        "什么时候不要用",
    ),
    "returns": ("What it returns", "返回什么", "Returns", "返回", "返回内容"),
    "rules": ("Special rules", "特别规则", "Rules", "Instructions", "规则", "特殊规则"),
    "examples": (
        *("Example phrases", "示例说法", "Examples", "Example questions", "Utterances"),
        *("示例", "示例问法", "说法", "问法", "典型问法", "例句", "相似问", "相似问题", "相似问法"),
    ),
    "keywords": ("Keywords", "关键词", "Positive keywords", "关键字", "触发词"),
    "negative_keywords": (
        "Words that rule it out",
        "排除词",
        "Negative keywords",
        "排除关键词",
        "否定关键词",
    ),
    "patterns": ("Patterns", "匹配模式", "正则", "正则表达式"),
    "priority": ("Priority", "优先级"),
    "tags": ("Tags", "标签"),
    "answer": ("Fixed answer", "固定回答", "Answer", "Reply", "回答", "答案", "回复", "固定回复", "标准答案"),
    "message": (
        "Message",
        "消息",
        "Test message",
        "Test case",
        "Question",
        "用户消息",
        "测试用例",
        "测试消息",
        "问题",
        "标准问",
        "标准问题",
    ),
    "expect": ("Expect", "期望", "Expected", "期望结果", "预期", "预期结果"),
    "must_pass": ("Must pass", "必须通过"),
    "earlier": ("Earlier in the conversation", "之前的对话", "Earlier", "Earlier messages", "上文"),
    "team": ("Team", "团队"),
    "mark": ("Export mark (do not edit)", "导出标记（请勿修改）"),
}
CASE_COLUMNS = ("message", "expect", "must_pass", "earlier")
# Only an export has these, and the first only if it holds several teams' skills.
EXPORT_COLUMNS = ("team", "mark")
SKILL_COLUMNS = tuple(column for column in HEADINGS if column not in (*CASE_COLUMNS, *EXPORT_COLUMNS))
LIST_COLUMNS = ("examples", "keywords", "negative_keywords", "patterns", "tags")

_CHOICES: dict[str, dict[str, Any]] = {
    "expect": {
        **dict.fromkeys(["first", "shouldcomefirst", "第一", "排第一", "应排第一"], "first"),
        **dict.fromkeys(["served", "offered", "shouldbeoffered", "入选", "应入选", "命中"], "served"),
        **dict.fromkeys(
            ["notserved", "notoffered", "shouldnotbeoffered", "不入选", "不应入选", "不命中"], "not_served"
        ),
    },
    "must_pass": {
        **dict.fromkeys(["yes", "y", "true", "1", "x", "mustpass", "是", "必须通过"], True),
        **dict.fromkeys(["no", "n", "false", "0", "否"], False),
    },
}
# As exports write the choices, in English and in Chinese.
_WRITTEN: dict[str, dict[Any, tuple[str, str]]] = {
    "expect": {
        "first": ("first", "应排第一"),
        "served": ("served", "应入选"),
        "not_served": ("not served", "不应入选"),
    },
    "must_pass": {True: ("yes", "是"), False: ("no", "否")},
}
# Not the comma, which sentences hold.
_PHRASE_SEPARATORS = re.compile(r"[;；|]")


def _key(heading: str) -> str:
    """Normalises a heading, so that "Example 2" is "Examples" and "Keywords (optional)" is "keyword"."""
    return (
        values.folded(re.sub(r"[(（].*", "", heading[:200], flags=re.DOTALL))
        .rstrip("0123456789")
        .removesuffix("s")
    )


_COLUMNS = {_key(heading): column for column, headings in HEADINGS.items() for heading in headings}


def column_of(heading: str) -> str:
    return _COLUMNS.get(_key(heading), "")


def is_choice(column: str, cell: str) -> bool:
    return values.folded(cell[:100]) in _CHOICES[column]


def value_of(column: str, cell: str) -> Any:
    text = cell.strip()
    if column == "examples" and "\n" not in cell:
        return lists.split_lines(_PHRASE_SEPARATORS.sub("\n", text))
    if column in LIST_COLUMNS:
        return lists.split_lines(text) if column in ("examples", "patterns") else lists.split_words(text)
    if column == "earlier":
        return transcripts.read(text)
    if column == "priority":
        # A narrow column shows 10 as 1.00E+01.
        text = f"{float(text):.12g}" if re.fullmatch(r"-?\d(\.\d+)?[eE]\+?\d\d?", text) else text
        if not (whole := re.fullmatch(r"([-+]?\d{1,9})([.,]00?)?", text.replace("−", "-"))):
            raise InputError(problem(_("This must be a whole number."), column))
        return int(whole[1])
    if column in _CHOICES:
        if not is_choice(column, text):
            expected = ", ".join(each for pair in _WRITTEN[column].values() for each in pair)
            raise InputError(problem(_("This must be one of %(expected)s."), column, expected=expected))
        return _CHOICES[column][values.folded(text[:100])]
    if column == "answer" and text.startswith("{"):
        with suppress(InputError):
            return jsontext.loads(text)
    return text


def header(names: Iterable[str], chinese: bool) -> list[str]:
    return [HEADINGS[name][chinese] for name in names]


def cell_of(column: str, value: Any, chinese: bool = False) -> str:
    if column in _WRITTEN:
        return _WRITTEN[column][value][chinese]
    if column == "earlier":
        return transcripts.write(value, chinese)
    if column in LIST_COLUMNS:
        # A line break says that the cell is split at line breaks only.
        is_ambiguous = column == "examples" and len(value) == 1 and _PHRASE_SEPARATORS.search(value[0])
        return "\n".join(value) + ("\n" if is_ambiguous else "")
    return jsontext.as_text(value)

"""Names that every model provider accepts, made from text in any script."""

import re
import unicodedata
from collections.abc import Collection, Container

MAX_LENGTH = 64
SKILL_NAME = r"^[a-z][a-z0-9_-]{0,63}$"
TOOL_NAME = r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$"
PARAMETER_NAME = r"^[A-Za-z0-9_.-]{1,64}$"

_HAN = re.compile(r"[\u3400-\u9fff]+")


def skill_name(text: str) -> str:
    """Makes a skill's name: "查订单" gives `cha_ding_dan`, and "Gift Wrap" `gift_wrap`.

    It is empty if nothing can be spelled in ASCII.
    """
    if re.fullmatch(SKILL_NAME, text):
        return text
    name = _ascii_words(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)).lower()
    return _starting_with_letter(name, "skill")


def tool_name(text: str) -> str:
    return text if re.fullmatch(TOOL_NAME, text) else _starting_with_letter(_ascii_words(text), "tool")


def parameter_name(text: str) -> str:
    return text if re.fullmatch(PARAMETER_NAME, text) else _ascii_words(text).lower()[:MAX_LENGTH]


def parameter_for(heading: str, declared: Collection[str]) -> str:
    """Returns the parameter that a heading such as "Size" or "尺码" stands for, or else the heading."""
    wanted = parameter_name(heading).casefold()
    alike = (name for name in declared if name.casefold() == wanted)
    return heading if heading in declared else next(alike, heading)


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        suffix = f"_{number}"
        candidate = name[: MAX_LENGTH - len(suffix)] + suffix
    return candidate


def _ascii_words(text: str) -> str:
    text = unicodedata.normalize("NFKC", text[: 4 * MAX_LENGTH])
    decomposed = unicodedata.normalize("NFKD", _HAN.sub(_pinyin, text))
    plain = "".join(each for each in decomposed if not unicodedata.combining(each))
    return re.sub(r"[^A-Za-z0-9-]+", "_", plain).strip("_-")


def _pinyin(match: re.Match[str]) -> str:
    # Its dictionaries are large, and only processes that name things need them.
    from pypinyin import lazy_pinyin

    return f" {' '.join(lazy_pinyin(match[0]))} "


def _starting_with_letter(name: str, prefix: str) -> str:
    return (f"{prefix}_{name}" if name[:1].isdigit() else name)[:MAX_LENGTH]

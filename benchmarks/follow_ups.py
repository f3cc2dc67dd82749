"""Follow-ups, small talk and changes of subject, after a message that used some skill."""

from skills_app.routing.conversation import Turn
from skills_app.routing.router import Router

from . import catalogs, encoders, tables
from .catalogs import Catalog

# Both lists are model-written and model-labelled.
FOLLOW_UPS = """
88210457|ZX-440912|+44 20 7946 0958|pat@mail.test|yup|no, the earlier one|the green ones|small|three of them
next tuesday|and for saturday?|what about berlin|the code is K77Q21|please do|not really|correct, go ahead
the third option|at noon|how come?|Priya Nair|same address|under 50 dollars|i meant march|sounds good, do that
编号是 66310928|要的|不用|黑色那款|第二种|那周六呢|广州的呢
改成两个|中午十二点|王芳|就按这个来|大号|一百块以内|还是昨天那个
"""
SMALL_TALK = """
hey, good to see you|hello again|evening!|how are things|thanks a million|thank you, goodbye|perfect, thanks
you've been a great help|catch you later|hahaha|that made my day|are you human
have a lovely weekend|ugh, mondays
嗨，你好|大家早|最近好吗|非常感谢|谢了哈|明天见|笑死我了|你真聪明|你是人吗|节日快乐|buenos días|merci beaucoup
"""
_EVERY = 4


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    titles = ("Follow-ups kept", "Small talk given none", "Other requests leave", "Out-of-scope ones leave")
    tables.header("Catalog", *titles)
    for catalog in catalogs.load_all():
        _report(catalog, catalogs.fitted(catalog.skills, encoder))


def _report(catalog: Catalog, router: Router) -> None:
    last = catalog.skills[0].name

    def served(messages: list[str]) -> list[list[str]]:
        decisions = (router.route_turn(Turn(message), {last: 1.0}) for message in messages)
        return [[pick.name for pick in decision.served] for decision in decisions]

    others = [each.message for each in catalog.labelled if each.skill not in (None, last)][::_EVERY]
    strays = [each.message for each in catalog.labelled if not each.skill][::_EVERY]
    found = [
        catalogs.percent(last in picks for picks in served(_split(FOLLOW_UPS))),
        catalogs.percent(not picks for picks in served(_split(SMALL_TALK))),
        catalogs.percent(last not in picks for picks in served(others)),
        catalogs.percent(last not in picks for picks in served(strays)),
    ]
    tables.row(catalog.name, *(f"{figure:.0f}" for figure in found))


def _split(text: str) -> list[str]:
    return [message for line in text.strip().splitlines() for message in line.split("|")]


if __name__ == "__main__":
    main()

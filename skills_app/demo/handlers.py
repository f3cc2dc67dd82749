"""The demo's Python handlers: reminders for each customer, and a search of the shop's help articles."""

import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from typing import Any

from skills_app.runtime.handlers import Call, ToolError, handler

_MOST_REMINDERS = 100
_USER = {"user_id": {"type": "string", "description": "The signed-in customer"}}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


@handler(
    context=["user_id"],
    parameters=_object(
        text={"type": "string", "description": "What to be reminded of", "minLength": 1, "maxLength": 200},
        due={"type": "string", "description": "The day, such as 2030-01-31", "format": "date"},
        **_USER,
    ),
)
def add_reminder(call: Call) -> dict[str, Any]:
    """Saves a reminder for the customer."""
    if list_reminders(call)["count"] >= _MOST_REMINDERS:
        raise ToolError("rejected", f"A customer can have at most {_MOST_REMINDERS} reminders.")
    values = [call.context["user_id"], call.arguments["text"], call.arguments["due"]]
    with _reminders(call) as database:
        row = database.execute("INSERT INTO reminder (user, text, due) VALUES (?, ?, ?)", values)
    return {"id": row.lastrowid, "text": values[1], "due": values[2]}


@handler(risk="read", context=["user_id"], parameters=_object(**_USER))
def list_reminders(call: Call) -> dict[str, Any]:
    """Lists the customer's reminders, the earliest first."""
    with _reminders(call) as database:
        query = "SELECT id, text, due FROM reminder WHERE user = ? ORDER BY due, id"
        rows = [dict(row) for row in database.execute(query, [call.context["user_id"]])]
    return {"count": len(rows), "reminders": rows}


@handler(
    context=["user_id"],
    parameters=_object(
        id={"type": "integer", "description": "From the list", "minimum": 1, "maximum": 10**9}, **_USER
    ),
)
def cancel_reminder(call: Call) -> dict[str, Any]:
    """Removes one of the customer's reminders."""
    with _reminders(call) as database:
        values = [call.arguments["id"], call.context["user_id"]]
        if not database.execute("DELETE FROM reminder WHERE id = ? AND user = ?", values).rowcount:
            raise ToolError("rejected", "The customer has no such reminder.")
    return {"cancelled": call.arguments["id"]}


@handler(risk="read", parameters=_object(query={"type": "string", "description": "What to look for"}))
def search_help(call: Call) -> list[dict[str, str]]:
    """Finds the help articles that share the most telling words with the query."""
    text = files(__package__).joinpath("help.md").read_text("utf-8")
    articles = [(article, _terms(article)) for article in re.split(r"(?m)^# ", text)[1:]]
    asked = _terms(call.arguments["query"])
    counts = {term: sum(term in terms for _article, terms in articles) for term in asked}
    scored = [
        (sum(math.log(len(articles) / counts[term]) for term in asked & terms), article)
        for article, terms in articles
    ]
    best = [article.partition("\n") for score, article in sorted(scored, reverse=True)[:3] if score > 1]
    return [{"title": title, "text": body.strip()} for title, _break, body in best]


def _terms(text: str) -> set[str]:
    """Splits a text into the first five letters of its Latin words, and pairs of Chinese characters."""
    words = {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower())}
    return words | set(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text))


@contextmanager
def _reminders(call: Call) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(call.folder / "reminders.sqlite3")) as database, database:
        database.row_factory = sqlite3.Row
        database.execute(
            "CREATE TABLE IF NOT EXISTS reminder (id INTEGER PRIMARY KEY AUTOINCREMENT, user, text, due)"
        )
        yield database

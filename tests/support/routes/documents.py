from tests.support.routes.rows import EDITORS, TEAM

PAGES = [
    ("GET", "skills/{skill}/document/", TEAM),
    ("POST", "skills/{skill}/document/", EDITORS),
    ("POST", "skills/{documented}/ask/", EDITORS, {"question": "Is it free?"}),
    ("POST", "skills/{documented}/keep-passage/", EDITORS, {"question": "Is it free?", "text": "It is free."}),
]
API = [
    ("PUT", "skills/documented/documents/new.md", EDITORS, b"It is free."),
    ("DELETE", "skills/documented/documents/faq.md", EDITORS),
]


def scene(cast):
    tools = [{"name": "documented", "binding": {"kind": "documents"}}]
    return {"documented": cast.create("documented", references={"faq.md": "It is free."}, tools=tools).pk}

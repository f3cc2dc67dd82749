from tests.support.routes.rows import EDITORS, TEAM

PAGES = [
    ("GET", "skills/{skill}/document/", TEAM),
    ("POST", "skills/{skill}/document/", EDITORS),
    ("POST", "skills/{documented}/ask/", EDITORS, {"question": "Is it free?"}),
    ("GET", "skills/{skill}/ask/{run}/", {"editor"}),
    (
        "POST",
        "skills/{documented}/keep-passage/",
        EDITORS,
        {"question": "Is it free?", "text": "It is free."},
    ),
]
API = [
    ("PUT", "skills/{documented_name}/documents/{document}", EDITORS, b"It is free."),
    ("DELETE", "skills/{documented_name}/documents/{document}", EDITORS),
]


def scene(cast):
    tools = [{"name": "documented", "binding": {"kind": "documents"}}]
    skill = cast.create("documented", references={"faq.md": "It is free."}, tools=tools)
    return {"documented": skill.pk, "documented_name": skill.name, "document": "faq.md"}

"""Pages read as a browser would read them."""

from bs4 import BeautifulSoup


def soup(response):
    return BeautifulSoup(getattr(response, "text", response), "html.parser")


def text(response):
    return " ".join(soup(response).get_text(" ").split())


def controls(markup):
    """What a browser would post for these controls if nobody touched them."""
    values = {}
    for control in markup.select("input[name], select[name], textarea[name]"):
        name, kind = control["name"], control.get("type")
        if control.name == "textarea":
            content = control.decode_contents(formatter=None).replace("\r\n", "\n").replace("\r", "\n")
            values[name] = content.removeprefix("\n").replace("\n", "\r\n")
        elif control.name == "select":
            option = control.select_one("[selected]") or control.option
            values[name] = option.get("value", option.text)
        elif kind in ("checkbox", "radio"):
            values |= {name: control.get("value", "on")} if control.has_attr("checked") else {}
        else:
            value = control.get("value", "")
            values[name] = value if kind == "hidden" else value.replace("\r", "").replace("\n", "")
    return values


class EditorTab:
    """An open skill form, saving as the page's script does."""

    def __init__(self, client, skill):
        self.client, self.skill = client, skill
        self.page = soup(client.get(f"/skills/{skill.pk}/"))
        self.values = controls(self.page.select_one("#editor"))
        self.base = self.values["source"]

    def save(self, typed=None, op="", resolve=""):
        assert set(typed or {}) <= set(self.values), "The form has no such control."
        self.values |= typed or {}
        posted = {**self.values, "base": self.base, "op": op, "resolve": resolve}
        response = self.client.post(f"/skills/{self.skill.pk}/save/", posted)
        self.reply = response.json()
        self.base = self.reply.get("base", self.base)
        if "form" in self.reply:
            self.page = soup(self.reply["form"])
            self.values = controls(self.page)
            self.base = self.values["source"]
        if "conflict" in self.reply:
            self.values |= controls(soup(self.reply["conflict"]))
        if "revision" in self.reply:
            self.values["revision"] = self.reply["revision"]
        return response

    @property
    def document(self):
        return self.skill.main_draft().document

    @property
    def tool(self):
        return self.document.tools[0]

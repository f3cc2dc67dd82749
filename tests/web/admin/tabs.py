from tests.support import html


class Tab:
    """An open page, whose form is sent as a browser would send it."""

    def __init__(self, browser, path, selector="main form.card"):
        self.browser, self.path, self.selector = browser, path, selector
        self._read(browser.get(path))

    def save(self, **typed):
        response = self.browser.post(self.path, self.values | typed)
        if response.status_code == 422:
            self.selector = "main form.card"
            self._read(response)
        return response.status_code

    def choose(self, side, **typed):
        return self.save(**{name: side for name in self.values if name.startswith("take.")}, **typed)

    def agree(self, **typed):
        return self.save(may_break=self.form.select_one("[name=may_break]")["value"], **typed)

    @property
    def clashes(self):
        """The words of each: its label, their value and mine."""
        return [
            (each.legend.contents[0].strip(), *(side.text.strip() for side in each.select(".option > span")))
            for each in self.form.select(".merge-field")
        ]

    def _read(self, response):
        self.markup, self.text = response.text, html.text(response)
        self.form = html.soup(response).select_one(self.selector)
        for hidden in self.form.select(".theirs ins, .mine del"):
            hidden.extract()
        self.path = self.form.get("action", self.path)
        self.values = html.controls(self.form)
        for box in self.form.select("fieldset [type=checkbox]"):
            ticked = self.form.select(f"[name={box['name']}][checked]")
            self.values[box["name"]] = [each["value"] for each in ticked]

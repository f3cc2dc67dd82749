from tests.support import html


def test_the_form_takes_the_context_lines_that_it_proposes(cast):
    cast.agent(promised_context=["user_id", "two\u2028lines"])
    editor = cast.browser(cast.editor)
    page = editor.get("/playground/", follow=True)
    drawn = html.controls(html.soup(page).select_one("form:has([name=message])"))
    assert drawn["context"].split() == ["user_id:"]
    sent = editor.post(page.request["PATH_INFO"], drawn | {"message": "Hello"})
    assert not html.soup(sent).select(".field-error") and sent.status_code < 400

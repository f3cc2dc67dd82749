from console.api.changes import views


def test_a_change_from_submission_to_undo(cast, monkeypatch):
    monkeypatch.setattr(views, "PUBLISH_WAIT_SECONDS", 0)
    editor, approver = cast.api(cast.editor), cast.api(cast.approver)
    cast.create()
    change = editor.send(
        "POST", "changes", {"environment": "production", "skills": ["gift_wrap"], "title": "Wrap"}
    )
    assert (change.status_code, change.json()["state"], change.json()["checks"]["status"]) == (
        201,
        "open",
        "pending",
    )
    path = f"changes/{change.json()['id']}"

    assert [each["title"] for each in approver.send("GET", "changes?inbox=true").json()["results"]] == [
        "Wrap"
    ]
    assert editor.send("POST", f"{path}/approve").status_code == 403
    assert editor.send("POST", f"{path}/publish").status_code == 409
    assert approver.send("POST", f"{path}/approve").json()["state"] == "approved"

    waiting = editor.send("POST", f"{path}/publish")
    assert (waiting.status_code, waiting.json()["state"]) == (202, "publishing")
    cast.run_checks()
    published = editor.send("GET", path).json()
    assert (published["state"], published["release"], published["checks"]["status"]) == (
        "published",
        1,
        "passed",
    )

    assert editor.send("POST", f"{path}/revert").status_code == 403
    assert approver.send("POST", f"{path}/revert").json()["state"] == "reverted"
    assert approver.send("POST", f"{path}/revert").status_code == 409


def test_an_unknown_skill_or_environment_is_named(cast):
    api = cast.api(cast.editor)
    for body, field in [
        ({"environment": "moon"}, "environment"),
        ({"environment": "staging", "skills": ["x"]}, "skills"),
    ]:
        response = api.send("POST", "changes", body)
        assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)


def test_a_return_to_an_earlier_release_says_first_what_it_would_undo(cast):
    cast.ship(cast.create("first"))
    later, api = cast.ship(cast.create("later")), cast.api(cast.admin)
    path = "environments/production/releases/1/roll-back"
    assert api.send("GET", path).json() == {
        "live": 2,
        "skills": ["later"],
        "changes": [later.pk],
        "weakened_guards": [],
    }
    assert api.send("POST", path, {"live": 2}).json()["release"] == 3
    assert cast.live() == {"first": 1}

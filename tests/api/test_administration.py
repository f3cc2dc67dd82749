import io

import pytest
from django.core.management import call_command
from django.db import connection
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from console.delivery.app import ROUTES
from skills_app.models import ConnectionValue, encryption
from tests.support.builders import skill_data
from tests.support.cast import PASSWORD, Api


@pytest.fixture
def api(cast):
    return cast.api(cast.admin)


def whole_database():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return str([(cursor.execute(f"SELECT * FROM {table}"), cursor.fetchall())[1] for table in tables])


def test_no_secret_is_stored_in_the_clear_or_shown_again(api):
    api.send("PUT", "connections/erp", {"teams": ["shop"]})
    value = {"base_url": "https://erp.example", "auth": "bearer", "secret": "very-secret-value"}
    assert api.send("PUT", "connections/erp/values/staging", value).status_code == 200
    agent = api.send("POST", "agents", {"name": "bot", "environment": "staging"}).json()
    key = api.send("POST", f"agents/{agent['id']}/keys").json()["token"]
    token = api.send("POST", "tokens", {"name": "ci"}).json()["token"]
    shown = "".join(
        api.send("GET", path).text for path in ("connections", "agents", "tokens", "audit", "people")
    )
    for secret in ("very-secret-value", key, token, PASSWORD):
        assert secret not in shown + whole_database()
    assert ConnectionValue.objects.get().endpoint().secret == "very-secret-value"


def test_secrets_stay_readable_under_the_name_of_their_key(cast, settings):
    cast.connect(auth="bearer", secret="under-the-old-key")
    settings.ENCRYPTION_KEYS = {"newer": "n" * 32, **settings.ENCRYPTION_KEYS}
    assert encryption.encrypt("a")[0] == "newer"
    assert ConnectionValue.objects.first().endpoint().secret == "under-the-old-key"
    settings.ENCRYPTION_KEYS = {"newer": "n" * 32}
    with pytest.raises(encryption.KeyUnavailable, match="home"):
        ConnectionValue.objects.first().endpoint()


@pytest.mark.parametrize(
    "url", ["ftp://a", "a.example", "http://", "http://u:p@a", "http://a/?k=1", "http://a:99999"]
)
def test_a_base_url_must_be_a_plain_http_address(cast, api, url):
    cast.connect()
    response = api.send("PUT", "connections/shop/values/staging", {"base_url": url})
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, "base_url")


def test_a_revoked_token_or_a_deactivated_person_is_refused(cast, api):
    editor = cast.api(cast.editor)
    second = editor.send("POST", "tokens", {"name": "ci"}).json()
    editor.send("DELETE", f"tokens/{second['id']}")
    assert (Api(second["token"]).send("GET", "me").status_code, editor.send("GET", "me").status_code) == (
        401,
        200,
    )
    api.send("PUT", "people/editor", {"is_active": False})
    assert editor.send("GET", "me").status_code == 401


def test_an_admin_cannot_lock_themselves_out(api):
    assert api.send("PUT", "people/admin", {"is_admin": False}).status_code == 422


def test_a_new_person_gets_a_role_and_the_log_can_be_filtered_for_it(api):
    assert api.send("PUT", "people/newcomer", {"password": "short"}).status_code == 422
    assert api.send("PUT", "people/EDITOR", {"password": PASSWORD}).status_code == 422
    assert api.send("PUT", "people/newcomer", {"password": PASSWORD}).status_code == 201
    api.send("PUT", "teams/shop/members/newcomer", {"role": "editor"})
    [entry] = api.send("GET", "audit?action=team.role&person=admin&q=SHO&since=2020-01-01").json()["results"]
    assert entry["details"] == {"person": "newcomer", "role": [None, "editor"]}
    assert api.send("GET", "audit?until=2020-01-01").json()["count"] == 0


def test_one_valid_openapi_description_holds_every_route(client, db):
    call_command("spectacular", fail_on_warn=True, stdout=io.StringIO())
    description = client.get("/api/v1/openapi.json").json()
    validate(description)
    assert {route.path for route in ROUTES} | {"/api/v1/skills/{name}/draft"} <= description["paths"].keys()
    for route in ROUTES:
        assert {method.upper() for method in description["paths"][route.path]} == route.methods - {"HEAD"}


def test_the_documents_json_schema_is_published(client, db):
    validator = Draft202012Validator(client.get("/api/v1/skill.schema.json").json())
    assert validator.is_valid(skill_data())
    assert not validator.is_valid(skill_data(colour="red"))

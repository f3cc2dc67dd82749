"""Short ways to make a file, read it, and call what came of it."""

import io
import json
import zipfile

from skills_app.formats import imports
from skills_app.spec import completeness
from tests.runtime.conftest import Runtime


def read(data, filename="", **options):
    text = data if isinstance(data, str | bytes) else json.dumps(data, indent=1)
    return imports.read(
        text if isinstance(text, bytes) else text.encode(), filename, imports.Options(**options)
    )


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data if isinstance(data, str | bytes) else json.dumps(data))
    return content.getvalue()


def lines(problems):
    return "\n".join(each.line() for each in problems)


def tool_named(found, name):
    return next(tool for skill in found.skills for tool in skill.tools if tool.name == name)


def sent(upstream, tool, arguments):
    """The request that the recording server got."""
    assert list(completeness.tool_blockers(tool)) == []
    assert Runtime(upstream.url, None).call(tool.model_dump(), arguments, confirmed=True).error is None
    return upstream.requests[-1]


def openapi(paths, version="3.0.3", **rest):
    return {"swagger" if version == "2.0" else "openapi": version, "paths": paths, **rest}


def json_body(schema, media_type="application/json", **media):
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema, **media}}}}


def object_of(required=(), **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}

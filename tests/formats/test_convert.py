import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from .helpers import openapi


@pytest.fixture
def spec(tmp_path):
    (path := tmp_path / "api.json").write_text(json.dumps(openapi({"/a": {"get": {}, "put": {}}})))
    return path


def test_data_goes_to_standard_output_and_warnings_to_standard_error(spec, capsys):
    call_command("convert", spec, "--to", "openai", "--strict", "--operation", "PUT /a")
    out, err = capsys.readouterr()
    assert [(each["function"]["name"], each["function"]["strict"]) for each in json.loads(out)] == [
        ("put_a", True)
    ]
    assert err == "Warning: api.json: No connection was named, so each draft asks for one.\n"


def test_a_folder_of_native_files_converts_back(spec, tmp_path, capsys):
    call_command("convert", spec, "--to", "yaml", "--connection", "shop", "--out", tmp_path / "out")
    call_command("convert", tmp_path / "out", "--to", "native")
    skills = json.loads(capsys.readouterr().out)
    assert [(each["name"], each["tools"][0]["binding"]["connection"]) for each in skills] == [
        ("get_a", "shop"),
        ("put_a", "shop"),
    ]


def test_a_mistake_is_named(spec):
    with pytest.raises(CommandError, match="--out"):
        call_command("convert", spec, "--to", "skill-md")
    with pytest.raises(CommandError, match="No such file"):
        call_command("convert", spec.with_name("gone.json"), "--to", "native")


def test_an_ascii_locale_takes_chinese_arguments_and_prints_utf8(tmp_path):
    (path := tmp_path / "接口.json").write_text(json.dumps(openapi({"/a": {"get": {"tags": ["年假"]}}})))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "manage.py", "convert", path, "--to", "native", "--operation", "年假"]
    done = subprocess.run(command, env=os.environ | ascii_only, capture_output=True, check=True)
    assert "年假" in done.stdout.decode() and "接口.json" in done.stderr.decode()

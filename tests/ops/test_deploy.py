"""The files in deploy/ stay in step with the commands and settings."""

import re

import pytest
import yaml
from django.conf import settings
from django.core.management import get_commands, load_command_class

from tests.support.server import ROOT

DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
UNITS = "".join(path.read_text() for path in sorted(DEPLOY.glob("systemd/*.service")))
COMMANDS = [
    *(service["command"] for service in SERVICES.values() if "build" in service),
    *(line.replace("%i", "8001").split() for line in re.findall(r"ExecStart=\S+/skill-console (.+)", UNITS)),
    yaml.safe_load(re.search(r"^CMD (.+)", (DEPLOY / "Dockerfile").read_text(), re.M)[1]),
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_each_command_takes_its_arguments(command):
    name, *arguments = command
    parser = load_command_class(get_commands()[name], name).create_parser("skill-console", name)
    assert parser.parse_known_args(arguments)[1] == []


def test_each_variable_is_a_documented_setting():
    texts = "".join(path.read_text() for path in DEPLOY.rglob("[!.]*") if path.is_file())
    documented = (ROOT / "docs" / "reference" / "settings.md").read_text()
    assert [name for name in re.findall(r"SKILL_CONSOLE_\w+", texts) if name not in documented] == []


def test_nothing_is_killed_before_it_has_drained():
    periods = [SERVICES[name]["stop_grace_period"].removesuffix("s") for name in ("web", "worker")]
    periods += re.findall(r"TimeoutStopSec=(\d+)", UNITS)
    assert len(periods) == 4 and min(map(int, periods)) > settings.DRAIN_SECONDS + 5

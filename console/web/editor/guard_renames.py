"""Carrying a new name of a parameter, fact or look-up into the guards and confirmations that read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from skills_app.spec import expressions, field_paths
from skills_app.spec.guard_values import CASE_FIELDS
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path
from skills_app.spec.skill import Tool


@dataclass
class RenamedInTools:
    """What one save renames in the skill's tools, which go by the names that they were drawn with."""

    parameters: dict[str, dict[str, str]] = field(default_factory=dict)
    facts: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def has_any(self) -> bool:
        return any([*self.parameters.values(), *self.facts.values()])

    def follow(self, document: JsonObject, own_tools: list[str], tools: Mapping[str, Tool]) -> None:
        """Renames them in the edited document, whose first tools were drawn as `own_tools`."""
        facts = _agreed("session", self.facts, {name: list(tool.remember) for name, tool in tools.items()})

        def renamed_for(guarded: list[str]) -> dict[Path, str]:
            known = {name: tools[name] for name in guarded if name in tools}
            return (
                facts
                | _agreed("input", self.parameters, {name: list(t.properties) for name, t in known.items()})
                | _agreed("context", self.parameters, {name: t.context for name, t in known.items()})
            )

        holders = [(guard, guard.get("tools") or own_tools) for guard in document["guards"]]
        for name, tool in zip(own_tools, document["tools"], strict=False):
            renamed = renamed_for([name])
            tool["remember"] = {fact: _formula(source, renamed) for fact, source in tool["remember"].items()}
            holders += [(tool["confirm"], [name])] if tool["confirm"] else []
        for holder, guarded in holders:
            follow_renames(holder, renamed_for(guarded))
            for lookup in holder.get("lookups", ()):
                new_names, inputs = self.parameters.get(lookup.get("tool", ""), {}), lookup.get("inputs", {})
                lookup["inputs"] = {new_names.get(name, name): source for name, source in inputs.items()}


def follow_renames(holder: JsonObject, renamed: Mapping[Path, str]) -> None:
    """Renames fields in a guard or a confirmation. `renamed` gives each new name by its root and old name."""
    for part in (holder, *holder.get("lookups", ())):
        for name in part.keys() & {"require", "for_each"}:
            part[name] = _formula(part[name], renamed)
        for name in part.keys() & {"message", "text"}:
            part[name] = field_paths.with_paths(part[name], lambda path: _path(path, renamed))
        if "inputs" in part:
            part["inputs"] = {name: _formula(source, renamed) for name, source in part["inputs"].items()}
    for case in holder.get("cases", ()):
        for root, name in CASE_FIELDS.items():
            case[name] = {renamed.get((root, old), old): value for old, value in case.get(name, {}).items()}


def _agreed(
    root: str, renames: Mapping[str, Mapping[str, str]], had: Mapping[str, list[str]]
) -> dict[Path, str]:
    """Returns the new names on which all the tools that had the old one agree."""
    now: dict[str, set[str]] = {}
    for tool, old_names in had.items():
        for old in old_names:
            now.setdefault(old, set()).add(renames.get(tool, {}).get(old, old))
    return {(root, old): min(new) for old, new in now.items() if len(new) == 1}


def _formula(source: str, renamed: Mapping[Path, str]) -> str:
    return expressions.with_paths(source, lambda path: _path(path, renamed))


def _path(path: Path, renamed: Mapping[Path, str]) -> Path:
    return (path[0], renamed[path[:2]], *path[2:]) if path[:2] in renamed else path

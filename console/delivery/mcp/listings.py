"""The tools, prompts and resources that MCP lists for one view of one release."""

import asyncio
import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from urllib.parse import quote
from weakref import WeakKeyDictionary

from mcp import MCPError
from mcp.types import INVALID_PARAMS

from console.delivery.snapshot import Served
from skills_app.formats import tool_definitions
from skills_app.spec import jsontext, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.scope import Scope
from skills_app.spec.skill import Skill

from . import escalations, search, skill_reader
from .requests import McpRequest

PAGE_SIZE = 200
_CURSOR = "after:"


@dataclass(frozen=True)
class Document:
    listed: JsonObject
    text: str


def _prompt_entry(skill: Skill) -> JsonObject:
    return {"name": skill.name, "title": skill.label, "description": model_view.description(skill)}


def prompt_text(skill: Skill) -> str:
    return model_view.instructions([skill])


def _documents(skill: Skill) -> Iterator[Document]:
    if own := prompt_text(skill):
        yield Document(
            {"uri": f"skill://{skill.name}/SKILL.md", "mimeType": "text/markdown"} | _prompt_entry(skill), own
        )
    for path, content in skill.references.items():
        listed = {
            # As one segment, since clients fold `..` and `//` away in a path.
            "uri": f"skill://{skill.name}/files/{quote(path, safe='')}",
            "name": f"{skill.name}/{path}",
            "description": f"A reference file of the skill {skill.label}.",
            "mimeType": "text/markdown" if path.lower().endswith(".md") else "text/plain",
        }
        yield Document(listed, content)


class Entries:
    def __init__(self, entries: Iterable[JsonObject], key: str = "name") -> None:
        self._entries = sorted(entries, key=itemgetter(key))
        self._keys: list[str] = [each[key] for each in self._entries]
        self.digest = hashlib.sha256("".join(map(jsontext.dumps, self._entries)).encode()).hexdigest()[:12]

    def page(self, cursor: str | None) -> tuple[list[JsonObject], str | None]:
        """Returns the entries after the cursor, and the next cursor.

        A cursor names the last entry seen, so that a release between two pages repeats and skips none.
        """
        if cursor is not None and not cursor.startswith(_CURSOR):
            raise MCPError(INVALID_PARAMS, "This cursor did not come from this server.")
        end = (start := bisect_right(self._keys, (cursor or "").removeprefix(_CURSOR))) + PAGE_SIZE
        next_cursor = _CURSOR + self._keys[end - 1] if end < len(self._keys) else None
        return self._entries[start:end], next_cursor


@dataclass(frozen=True)
class Listing:
    # By "tools", "prompts" and "resources".
    lists: dict[str, Entries]
    documents: dict[str, Document]
    output_schemas: dict[str, JsonObject]
    instructions: str

    @property
    def digests(self) -> dict[str, str]:
        return {kind: entries.digest for kind, entries in self.lists.items()}


_built: WeakKeyDictionary[Served, dict[tuple[Scope, bool, bool], asyncio.Future[Listing]]] = (
    WeakKeyDictionary()
)


async def of(mcp_request: McpRequest) -> Listing:
    views = _built.setdefault(mcp_request.served, {})
    view = (mcp_request.caller.scope, mcp_request.is_search, mcp_request.is_exact)
    if (building := views.get(view)) is None:
        building = views[view] = asyncio.get_running_loop().run_in_executor(None, _build, mcp_request)
    return building.result() if building.done() else await asyncio.shield(building)


def _build(mcp_request: McpRequest) -> Listing:
    skills = list(
        filter(model_view.is_for_models, mcp_request.served.visible(mcp_request.caller.scope).values())
    )
    if mcp_request.is_search:
        tools, instructions = search.TOOLS, search.INSTRUCTIONS
    else:
        has_reader = mcp_request.tool(skill_reader.READ) is None
        tools, instructions = tools_and_instructions(
            skills, has_reader=has_reader, is_exact=mcp_request.is_exact
        )
    if not mcp_request.is_search and escalations.is_listed(mcp_request.served, skills):
        tools = [*tools, escalations.TOOL]
    documents = {each.listed["uri"]: each for skill in skills for each in _documents(skill)}
    return Listing(
        {
            "tools": Entries(tools),
            "prompts": Entries(_prompt_entry(skill) for skill in skills if not skill.tools),
            "resources": Entries((each.listed for each in documents.values()), "uri"),
        },
        documents,
        {tool["name"]: tool["outputSchema"] for tool in tools if "outputSchema" in tool},
        instructions,
    )


def tools_and_instructions(
    skills: list[Skill], *, has_reader: bool = True, is_exact: bool = False
) -> tuple[list[JsonObject], str]:
    """Returns both, with the way to read whatever a client would cut from them."""
    instructions = model_view.instructions(skills)
    is_too_long = has_reader and skill_reader.would_be_cut(instructions)
    tools, needs_reader = [], is_too_long
    for skill in skills:
        for tool in _tools(skill, is_exact):
            lacks_rules = is_too_long and skill.rules.strip()
            if lacks_rules or (has_reader and skill_reader.would_be_cut(tool["description"])):
                tool["description"], needs_reader = (
                    skill_reader.pointing_here(tool["description"], skill),
                    True,
                )
            tools.append(tool)
    if is_too_long:
        instructions = skill_reader.short_instructions(skills)
    return tools + ([skill_reader.TOOL] if needs_reader else []), instructions


def _tools(skill: Skill, is_exact: bool) -> list[JsonObject]:
    tools = tool_definitions.definitions([skill], "mcp")
    for number, tool in enumerate(tools):
        # Clients hand the schema to a provider, which refuses the whole list over these. The providers' form
        # has the branches' parameters side by side, and the rule in the description.
        if not is_exact and tool["inputSchema"].keys() & {"$ref", *tool_definitions.REFUSED_AT_THE_ROOT}:
            flat = tool_definitions.definitions([skill], "openai-responses")[number]
            tool |= {"description": flat["description"], "inputSchema": flat["parameters"]}
    # The TypeScript client refuses a whole list in which one property's schema is `true` or `false`.
    for schema in (tool[key] for tool in tools for key in ("inputSchema", "outputSchema") if key in tool):
        for name, declared in schema.get("properties", {}).items():
            if isinstance(declared, bool):
                schema["properties"][name] = {} if declared else {"not": {}}
    return tools

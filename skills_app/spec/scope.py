"""Which skills and tools an agent may see."""

from dataclasses import dataclass

from .skill import Risk, Skill, riskier


@dataclass(frozen=True)
class Scope:
    """Every skill, or those of some teams together with those that carry some tags."""

    everything: bool
    teams: frozenset[str]
    tags: frozenset[str]
    max_risk: Risk

    def view(self, skill: Skill) -> Skill | None:
        """Returns the skill less the tools that are not for this agent, or None if it sees nothing of it."""
        if not (self.everything or skill.team in self.teams or self.tags.intersection(skill.tags)):
            return None
        tools = [
            tool
            for tool in skill.tools
            if not (tool.only_in_workflows or riskier(tool.risk, than=self.max_risk))
        ]
        if len(tools) == len(skill.tools):
            return skill
        return skill.model_copy(update={"tools": tools}) if tools else None


WIDEST = Scope(True, frozenset(), frozenset(), "destructive")

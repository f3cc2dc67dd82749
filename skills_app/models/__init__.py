"""The tables and their constraints."""

from . import access, notices, workers
from .agents import Agent, AgentKey
from .audit import AuditEntry
from .changes import Change, ChangeItem, Check, Comment, Override, Review
from .chat import ChatSetup, Conversation, LanguageModel
from .connections import Connection, ConnectionValue
from .escalations import Escalation
from .exports import ExportedFile, ExportedSkill
from .imports import ImportedSkill, ImportJob
from .people import Membership, PersonalToken, Role, SetupLink, Team, User
from .releases import Deployment, Environment, Generation, LiveSkill, Release, SwitchOff
from .routing import Embedding, Fitting, ProposalJob, RoutedMessage, RoutingIndex
from .runs import GoodResult, Run, RunEvent, RunFile, SessionFacts, Step, UpstreamSession, UserTokens
from .skills import Contribution, Draft, DraftRevision, Skill, ToolName, Version
from .trials import Trial
from .usage import Cause, DailyGuardUsage, DailyUsage, Score, SkillUse

__all__ = [
    "Agent",
    "AgentKey",
    "AuditEntry",
    "Cause",
    "Change",
    "ChangeItem",
    "ChatSetup",
    "Check",
    "Comment",
    "Connection",
    "ConnectionValue",
    "Contribution",
    "Conversation",
    "DailyGuardUsage",
    "DailyUsage",
    "Deployment",
    "Draft",
    "DraftRevision",
    "Embedding",
    "Environment",
    "Escalation",
    "ExportedFile",
    "ExportedSkill",
    "Fitting",
    "Generation",
    "GoodResult",
    "ImportJob",
    "ImportedSkill",
    "LanguageModel",
    "LiveSkill",
    "Membership",
    "Override",
    "PersonalToken",
    "ProposalJob",
    "Release",
    "Review",
    "Role",
    "RoutedMessage",
    "RoutingIndex",
    "Run",
    "RunEvent",
    "RunFile",
    "Score",
    "SessionFacts",
    "SetupLink",
    "Skill",
    "SkillUse",
    "Step",
    "SwitchOff",
    "Team",
    "ToolName",
    "Trial",
    "UpstreamSession",
    "User",
    "UserTokens",
    "Version",
    "access",
    "notices",
    "workers",
]

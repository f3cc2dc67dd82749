"""The work and memory that formulas may use, and the errors that stop one."""

from dataclasses import dataclass

from .. import limits
from ..problems import Problem, _, problem

# What an item of a list or an object costs, in characters.
ITEM = 16
# How much of a text can be searched or copied in one operation.
_CHARACTERS_PER_OPERATION = 200


class EvaluationError(Exception):
    pass


class NoAnswer(EvaluationError):
    """Part of a formula has no sound answer. The message names kinds of values, never the values."""


class WrongShape(NoAnswer):
    """A field is missing, or is not the text, list or object that the formula takes it for."""


class OverBudget(EvaluationError):
    """A formula passed a limit. This ends it whatever its other parts come to."""

    def __init__(self, found: Problem) -> None:
        super().__init__(found.text())
        self.problem = found


@dataclass
class Budget:
    """Counts work instead of timing it, so that the checks and a busy worker come to the same answer."""

    most_operations: int = limits.FORMULA_OPERATIONS
    operations: int = 0
    characters: int = 0

    @property
    def effort(self) -> int:
        """Returns the cost in operations, with one for each item's worth of what was built."""
        return self.operations + self.characters // ITEM

    def work(self, operations: int = 1) -> None:
        self.operations += operations
        if self.operations > self.most_operations:
            template = _("This formula takes more than %(limit)s operations, which is the limit.")
            raise OverBudget(problem(template, limit=f"{self.most_operations:,}"))

    def scan(self, characters: int) -> None:
        self.work(characters // _CHARACTERS_PER_OPERATION)

    def allocate(self, characters: int) -> None:
        """Pays for a text or list of this size, before it is built."""
        self.characters += characters
        if self.characters > limits.FORMULA_CHARACTERS:
            template = _(
                "This formula builds more than %(limit)s characters of texts and lists, which is the limit."
            )
            raise OverBudget(problem(template, limit=f"{limits.FORMULA_CHARACTERS:,}"))

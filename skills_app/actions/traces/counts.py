"""Sums of tallies, and the rate of failure that trials, Home and the dashboard all show."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from django.db.models import QuerySet, Sum

from skills_app.models import Tally


@dataclass(frozen=True)
class Counts:
    uses: int = 0
    failed: int = 0
    absorbed: int = 0
    timed: int = 0
    milliseconds: int = 0
    refused: int = 0

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Counts":
        return cls(**{each.name: int(row[each.name] or 0) for each in fields(cls)})

    @classmethod
    def sum_of(cls, tallies: QuerySet[Tally]) -> "Counts":
        return cls.from_row(tallies.aggregate(**{each.name: Sum(each.name) for each in fields(cls)}))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: value + getattr(other, name) for name, value in asdict(self).items()})

    def __sub__(self, other: "Counts") -> "Counts":
        return Counts(**{name: max(value - getattr(other, name), 0) for name, value in asdict(self).items()})

    @property
    def failures(self) -> int:
        """A fallback hides a failure from the user, but the skill is no less broken."""
        return self.failed + self.absorbed

    @property
    def failure_percent(self) -> float | None:
        """Rounding never makes it 0 while anything has failed."""
        if not self.uses:
            return None
        return max(round(100 * self.failures / self.uses, 1), 0.1 if self.failures else 0.0)

    @property
    def success_percent(self) -> float | None:
        return None if self.failure_percent is None else round(100 - self.failure_percent, 1)

    @property
    def mean_ms(self) -> int | None:
        return round(self.milliseconds / self.timed) if self.timed else None

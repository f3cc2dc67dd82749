"""Picks the skills for one weighed message, alone or in its conversation."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

from . import companions, conversation
from .conversation import Context, Memory
from .decisions import Decision, Pick
from .ranking import Ranking, Weighing

_RANKED = 3
# How many of a message's best skills may become a conversation's new subject.
_NEWCOMERS = 5
# Scores, in cut-offs: of a near miss, of a request that leaves no doubt, and what a keyword adds.
NEAR_MISS, _CLEAR, _FOR_A_KEYWORD = 0.7, 1.4, 1.5
# A clear request for one skill changes the subject if the old subject scores less than this.
_STILL_MEANT = 0.5
# What the best of its parts must score if a whole message misses the cut-off.
_OVERRULES = 1.2
_MOST_REQUESTS = 4


class Selection:
    """`seen` has the skills that may be offered, and `always` those of them that always are."""

    def __init__(
        self, ranking: Ranking, weighing: Weighing, seen: frozenset[str], always: Sequence[str], places: int
    ) -> None:
        self._ranking, self._weighing, self._seen, self._always = ranking, weighing, seen, always
        self._places, self._context = places, weighing.context or Context()
        hits = [hit for hit in weighing.hits.values() if hit.skill in seen]
        picks = [ranking.pick(weighing, hit.skill, hit.cause, hit.rule) for hit in hits]
        picks.sort(key=lambda pick: (-pick.score, pick.name))
        self._vetoed = [pick for pick in picks if pick.cause == "veto"]
        self._nominated = [pick for pick in picks if pick.cause != "veto"]
        self._nominated.sort(key=lambda pick: -ranking.skills[pick.name].priority)
        self._allowed = seen - {pick.name for pick in self._vetoed} if self._vetoed else seen
        # More than there are places, since a companion leaves its place to the next.
        self._best = ranking.best(weighing.scores.skills, self._allowed, max(_NEWCOMERS, places + 2))
        self._best_fit = self._fit(self._best[0]) if self._best else 0.0

    def decision(self, *, lenient: bool = False) -> Decision:
        """Decides. A lenient decision serves the best skills even if they miss the cut-off."""
        if self._weighing.context:
            wanted = self._in_conversation()
        else:
            wanted = chain(self._alone(), self._modelled(self._best if lenient else ()))
        places = self._places * max(len(self._requests), 1)
        served = companions.within_places(
            _first_of_each(wanted), places, self._always, self._ranking.skills, self._seen
        )
        ranked = _first_of_each(chain(served, self._nominated, self._modelled(self._best)))
        names, scores = [pick.name for pick in served], self._weighing.scores
        beside = self._beside(names)
        small_talk = not served and conversation.is_small_talk(scores)
        return Decision(
            served,
            list(islice(ranked, _RANKED)),
            # A negative keyword keeps a skill from being routed to, but not from being needed.
            [pick for pick in self._vetoed if all(pick.name != other.name for other in beside)],
            self._ranking.score(self._weighing, self._best[0]) if self._best else 0.0,
            scores.cut_off,
            small_talk,
            beside,
            self._memory(names, small_talk),
        )

    @property
    def sure_first(self) -> str | None:
        """The first skill of a message alone, if a rule or the whole message's score settles that."""
        if self._nominated:
            return self._nominated[0].name
        return self._best[0] if self._best_fit >= 1 else None

    @cached_property
    def chances(self) -> Memory:
        """How likely the conversation is to be about each skill after this message, the likeliest first."""
        context, scores = self._context, self._weighing.scores
        subjects = [name for name in context.subjects if name in self._allowed]
        if subjects and not (self._nominated or conversation.has_words(self._weighing.plain_message)):
            # A bare number or address resembles a skill only by accident.
            return context.chances(dict.fromkeys(subjects, 0), (), scores)
        newcomers = [*(pick.name for pick in self._nominated), *self._best[:_NEWCOMERS]]
        fits = {name: self._fit(name) for name in chain(newcomers, subjects)}
        # Each of several requests is meant as much as the one that the whole message resembles.
        for name in self._asked_for:
            fits[name] = self._best_fit
        most = max(fits.values(), default=0)
        for pick in self._nominated:
            fits[pick.name] = max(fits[pick.name] + _FOR_A_KEYWORD, most)
        known = Context() if self._changes_subject else context
        return known.chances(fits, [*newcomers, *self._asked_for], scores)

    def _alone(self) -> Iterator[Pick]:
        """Yields the skills for a message that starts a conversation, in order."""
        best = self._best if self._best_fit >= 1 else []
        yield from self._nominated
        yield from self._modelled(best[:1])
        # A doubtful second request must not push aside what the whole message resembles.
        yield from (picks[0] for fit, picks in self._requests if fit >= _CLEAR)
        yield from self._modelled(best[: self._places])
        yield from (picks[0] for _fit, picks in self._requests)
        others = [pick for _fit, picks in self._requests for pick in picks[1:]]
        # A place that a companion has left is not worth filling with a far miss.
        near = self._modelled(name for name in best if self._fit(name) >= NEAR_MISS)
        yield from sorted(others, key=lambda pick: -pick.score) if self._requests else near

    def _in_conversation(self) -> Iterator[Pick]:
        """Yields the skills for a later message, in order. A request of its own leads, as it would alone."""
        context, message = self._context, self._weighing.plain_message
        is_matched = self._nominated or self._requests or self._best_fit >= 1
        if not is_matched and context.is_left_by(message, self._weighing.scores, self._subject_fit):
            return
        likely = [name for name, chance in self.chances.items() if chance >= conversation.WORTH_OFFERING]
        yield from self._nominated
        yield from map(self._explained, likely[:1] if self._is_answer else ())
        yield from self._modelled(self._best[:1] if self._best_fit >= 1 else ())
        yield from (picks[0] for _fit, picks in self._requests)
        # One message that resembles something else does not end a subject, unless it is a clear request.
        kept = [] if self._changes_subject else [n for n in context.main_subjects if n in self._allowed]
        names = chain(likely[:1], kept[:1], self._asked_for, likely, kept)
        yield from map(self._explained, names)

    def _explained(self, name: str) -> Pick:
        subject = None if self._changes_subject else self._context.subjects.get(name)
        is_faint = subject is None or (subject.weight < conversation.WORTH_OFFERING and name in self._best)
        if subject is None or is_faint or (self._fit(name) >= 1 and not self._is_answer):
            return self._ranking.pick(self._weighing, name, "model")
        near = subject.near and self._ranking.skills[subject.near].label
        return self._ranking.pick(self._weighing, name, subject.source, near)

    def _beside(self, served: list[str]) -> list[Pick]:
        """Returns the skills that are offered in no routed place."""
        skills, pick = self._ranking.skills, self._ranking.pick
        unrouted = [pick(self._weighing, name, "waiting") for name in self._context.waiting]
        unrouted += [pick(self._weighing, name, "always") for name in self._always]
        unrouted = [each for each in _first_of_each(unrouted) if each.name not in served]
        needed = companions.needed_by([*served, *(each.name for each in unrouted)], skills, self._seen)
        needs = [pick(self._weighing, name, "companion", skills[by].label) for name, by in needed.items()]
        return needs + unrouted

    def _memory(self, served: list[str], is_small_talk: bool) -> Memory:
        context = self._context
        if served or not (context.subjects or is_small_talk or self._best_fit < NEAR_MISS):
            return context.memory(self.chances, served)
        # An aside leaves the conversation where it was.
        known = [name for name, subject in context.subjects.items() if subject.source != "related"]
        return context.memory(context.chances(dict.fromkeys(known, 0), (), self._weighing.scores), ())

    @cached_property
    def _requests(self) -> list[tuple[float, list[Pick]]]:
        """For each of several requests in the message, the clearest first: its best fit, and its skills."""
        found: dict[str, tuple[float, list[Pick]]] = {}
        for part in self._weighing.parts:
            best = self._ranking.best(part.scores.skills, self._allowed, self._places)
            if best and (fit := self._ranking.fit(part, best[0])) >= NEAR_MISS:
                close = [name for name in best if fit - self._ranking.fit(part, name) <= conversation.WITHIN]
                found.setdefault(
                    best[0], (fit, [self._ranking.pick(part, name, "request") for name in close])
                )
        requests = sorted(found.values(), key=lambda request: -request[0])
        first, second, *_rest = *(fit for fit, _picks in requests), 0, 0
        # Parts match by chance more often than a whole does, so they need more to overrule it.
        overrules = first >= _OVERRULES and (second >= 1 or self._weighing.is_long)
        is_sound = overrules or (self._best_fit >= 1 and (second > 0 or self._weighing.is_long))
        return requests[:_MOST_REQUESTS] if is_sound else []

    @cached_property
    def _asked_for(self) -> list[str]:
        mentioned = [n for n in self._weighing.mentioned if n in self._allowed and self._fit(n) >= NEAR_MISS]
        if self._requests:
            return [picks[0].name for _fit, picks in self._requests]
        return mentioned if len(mentioned) > 1 else []

    @cached_property
    def _subject_fit(self) -> float:
        return max(map(self._fit, self._context.main_subjects), default=0.0)

    @cached_property
    def _is_answer(self) -> bool:
        rivals = (name for name in self._best if name not in self._context.main_subjects)
        return conversation.is_answer(
            self._weighing.plain_message, self._weighing.scores, next(map(self._fit, rivals), 0.0)
        )

    @cached_property
    def _changes_subject(self) -> bool:
        if not self._context.subjects or self._subject_fit >= _STILL_MEANT or self._is_answer:
            return False
        scores, message = self._weighing.scores, self._weighing.plain_message
        goes_on = self._context.is_answered_by(message) or self._context.is_continued_by(message)
        is_request = scores.request > scores.reply and not goes_on
        return is_request and self._best_fit >= (1 if self._nominated else _CLEAR)

    def _fit(self, name: str) -> float:
        return self._ranking.fit(self._weighing, name)

    def _modelled(self, names: Iterable[str]) -> Iterator[Pick]:
        return (self._ranking.pick(self._weighing, name, "model") for name in names)


def _first_of_each(picks: Iterable[Pick]) -> Iterator[Pick]:
    names = set()
    for pick in picks:
        if pick.name not in names:
            names.add(pick.name)
            yield pick

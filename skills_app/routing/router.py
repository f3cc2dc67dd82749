"""Routes a message: by vetoes, then keywords and patterns, then the model and the conversation so far."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from skills_app.spec.skill import Skill

from . import companions, conversation, splitting, texts
from .conversation import Context, Memory, Turn
from .decisions import Decision
from .encoders import Encoder, NoEncoder
from .index import Index, fit
from .progress import Progress, unwatched
from .ranking import Ranking, Weighing
from .reading import Reader
from .rules import Hit
from .selection import Selection
from .vocabulary import Vocabulary

MESSAGES_A_STEP = 200
# A message is halved this often at most, which gives four requests.
_SPLITS = 2
# How many skills an agent's reply is compared with.
_ECHOES = 10
# The chance from which a skill's request counts as open.
_OPEN = 0.1


class Router:
    """Routes messages. The index may be stale or missing: only its rules reach a skill that it lacks."""

    def __init__(
        self, skills: Iterable[Skill], index: Index | None, encoder: Encoder, most_skills: int = 3
    ) -> None:
        self.skills = {skill.name: skill for skill in sorted(skills, key=lambda skill: skill.name)}
        self.most_skills = most_skills
        self._index = index or _index_of_nothing()
        encoder = NoEncoder() if self._index.encoder_name == NoEncoder.name else encoder
        self._reader = Reader([s for s in self.skills.values() if s.offer != "never"], self._index, encoder)
        self._ranking = Ranking(self.skills, self._index)
        self._offerable = frozenset(name for name, skill in self.skills.items() if skill.offer != "never")
        self._always = [name for name, skill in self.skills.items() if skill.offer == "always"]

    def route(self, message: str, *, visible: Collection[str] | None = None) -> Decision:
        return self.route_turn(Turn(message), {}, visible=visible)

    def route_many(self, messages: Sequence[str], progress: Progress = unwatched) -> list[Decision]:
        return [self.decide(weighing) for weighing in self.weigh(messages, progress)]

    def route_turn(self, turn: Turn, memory: Memory, *, visible: Collection[str] | None = None) -> Decision:
        """Routes one turn of a conversation. `memory` is that of the last decision, and empty at first."""
        [(_weighing, decision)] = self.weigh_turns([turn], memory, visible=visible)
        return decision

    def replay(self, turns: Iterable[Turn], *, visible: Collection[str] | None = None) -> list[Decision]:
        return [decision for _weighing, decision in self.weigh_turns(turns, visible=visible)]

    def search(self, query: str, *, visible: Collection[str] | None = None) -> Decision:
        """Finds skills for a model that lacks one. It gets near misses too, which it can judge itself."""
        [weighing] = self.weigh([query])
        if name := self._by_any_name.get(query.strip()):
            weighing = replace(weighing, hits={name: Hit(name, "keyword", query.strip())})
        return self._selection(weighing, visible).decision(lenient=True)

    def weigh(self, messages: Sequence[str], progress: Progress = unwatched) -> Iterator[Weighing]:
        """Weighs each message as the first of a conversation."""
        for start in range(0, len(messages), MESSAGES_A_STEP):
            step = messages[start : start + MESSAGES_A_STEP]
            yield from self.with_parts(self._reader.weigh(step))
            progress((start + len(step)) / len(messages))

    def weigh_whole(self, messages: Sequence[str]) -> list[Weighing]:
        """Weighs messages without looking for several requests in them, which `with_parts` does."""
        return self._reader.weigh(messages)

    def sure_first(self, whole: Weighing, *, visible: Collection[str] | None = None) -> str | None:
        """Returns the skill that a first message gets first whatever its parts are, if there is one."""
        return self._selection(whole, visible).sure_first

    def weigh_turns(
        self, turns: Iterable[Turn], memory: Memory | None = None, *, visible: Collection[str] | None = None
    ) -> Iterator[tuple[Weighing, Decision]]:
        """Routes a conversation. Each weighing is what `lead` takes for that turn."""
        turns, seen = list(turns), self._seen(visible)
        for turn, whole in zip(turns, self._reader.weigh([turn.message for turn in turns]), strict=True):
            context = self._context(whole, turn, memory or {}, seen)
            [weighing] = self.with_parts([replace(whole, context=context)])
            decision = self.decide(weighing, visible=seen)
            memory = decision.memory
            yield weighing, decision

    def decide(self, weighing: Weighing, *, visible: Collection[str] | None = None) -> Decision:
        return self._selection(weighing, visible).decision()

    def score(self, weighing: Weighing, name: str) -> float:
        return self._ranking.score(weighing, name)

    def lead(self, weighing: Weighing, name: str, places: int) -> float:
        """Returns how far the scores could move before the skill left the first `places` served.

        Negative when it has none. Infinite when rules alone settle the matter.
        """
        selection = self._selection(weighing, None)
        served = [pick.name for pick in selection.decision().served]
        has_place = name in (served if places >= self.most_skills else served[:places])
        alone = [self._lead_alone(each, name, places) for each in (weighing, *weighing.parts)]
        distance = abs(alone[0] if places == 1 else max(alone))
        if weighing.context and name in selection.chances and name not in weighing.hits:
            distance = conversation.distance(selection.chances, name, places) * weighing.scores.cut_off
        return distance if has_place else -distance

    def _lead_alone(self, weighing: Weighing, name: str, places: int) -> float:
        hits = weighing.hits
        barred = {other for other, hit in hits.items() if hit.cause == "veto"}
        priorities = {other: self.skills[other].priority for other in hits.keys() - barred}
        if name in priorities:
            places -= sum(priority > priorities[name] for priority in priorities.values())
            rivals = [
                other for other in priorities if other != name and priorities[other] == priorities[name]
            ]
            clearance = math.inf
        elif name in barred or name not in self._ranking.places or name not in self._offerable:
            return -math.inf
        else:
            places -= len(priorities)
            count = self.most_skills + len(priorities) + 1
            best = self._ranking.best(weighing.scores.skills, self._offerable - barred, count)
            rivals = [other for other in best if other != name and other not in priorities]
            clearance = self.score(weighing, best[0]) - weighing.scores.cut_off
        if places <= 0:
            return -math.inf
        ahead = sorted((self.score(weighing, other) for other in rivals), reverse=True)[places - 1 :]
        return min(clearance, self.score(weighing, name) - ahead[0]) if ahead else clearance

    def with_parts(self, weighings: list[Weighing], splits: int = _SPLITS) -> list[Weighing]:
        """Gives each message its sentences if it is long, or its halves if they point at different skills."""
        planned = list(map(self._parts_to_weigh, weighings))
        if not any(parts for _whole, parts in planned):
            return [whole for whole, _parts in planned]
        weighed = iter(self._reader.weigh([text for _whole, parts in planned for text in parts]))
        found = []
        for whole, part_texts in planned:
            parts = list(islice(weighed, len(part_texts)))
            if splits > 1 and not whole.is_long:
                parts = [each for half in self.with_parts(parts, splits - 1) for each in (half, *half.parts)]
            found.append(replace(whole, parts=parts))
        return found

    def _parts_to_weigh(self, whole: Weighing) -> tuple[Weighing, Sequence[str]]:
        if sentences := splitting.sentences(whole.plain_message, whole.scores):
            return replace(whole, is_long=True), sentences
        cut = splitting.best_cut(whole.plain_message, whole.scores, self._vocabulary)
        # Weighing the halves doubles a turn's time, and a conversation has more to go by.
        if cut and whole.context and cut.is_plain_to_see:
            return replace(whole, mentioned=[self._index.names[place] for place in cut.skills]), ()
        return whole, cut.halves if cut else ()

    def _context(
        self, weighing: Weighing, turn: Turn, memory: Memory, seen: frozenset[str]
    ) -> Context | None:
        memory = {name: chance for name, chance in memory.items() if name in seen}
        # To call a companion, or a skill that is always offered, is a step in the open request.
        steps: set[str] = set()
        if requests := [name for name in memory if memory[name] >= _OPEN and name not in self._always]:
            steps = {*self._always, *companions.needed_by([*requests, *self._always], self.skills, seen)}
        called = [name for name in dict.fromkeys(turn.called) if name in seen and name not in steps]
        reply = texts.plain(turn.last_reply[-conversation.REPLY_CHARACTERS :])
        context = Context.of(memory, called, [name for name in turn.waiting if name in seen], reply)
        if reply:
            self._read_reply(context, reply, weighing, seen)
        if conversation.has_words(weighing.plain_message):
            for name in context.main_subjects:
                context.add_related(
                    name, [each for each in self._vocabulary.neighbours(name) if each in seen]
                )
        return context if context.subjects else None

    def _read_reply(self, context: Context, reply: str, weighing: Weighing, seen: frozenset[str]) -> None:
        """Adds the skills that the agent spoke of, going by its words.

        The encoder reads the reply only if the user may be answering a proposal of something new.
        """
        ranking, likeness = self._ranking, self._vocabulary.likeness(reply)
        echoes = {
            name: float(likeness[ranking.places[name]]) for name in ranking.best(likeness, seen, _ECHOES)
        }
        best_fit = max(
            (ranking.fit(weighing, n) for n in ranking.best(weighing.scores.skills, seen, 1)), default=0
        )
        is_answer = conversation.is_answer(weighing.plain_message, weighing.scores, best_fit)
        is_answer = is_answer or (best_fit < 1 and context.is_answered_by(weighing.plain_message))
        hits = self._reader.rules.hits(reply).values()
        spoken_of = [hit.skill for hit in hits if hit.cause != "veto" and hit.skill in seen]
        is_new = context.subjects.keys().isdisjoint(islice(echoes, 1))
        if not spoken_of and is_new and (is_answer or (best_fit < 1 and not context.subjects)):
            [read] = self._reader.weigh([reply])
            spoken_of = [n for n in ranking.best(read.scores.skills, seen, 1) if ranking.fit(read, n) >= 1]
        # An order number answers "which order?", and accepts no proposal.
        is_accepted = is_answer and conversation.has_words(weighing.plain_message)
        context.add_reply(spoken_of, echoes, is_accepted=is_accepted)

    def _selection(self, weighing: Weighing, visible: Collection[str] | None) -> Selection:
        seen = self._seen(visible)
        always = [name for name in self._always if name in seen]
        return Selection(self._ranking, weighing, seen, always, self.most_skills)

    def _seen(self, visible: Collection[str] | None) -> frozenset[str]:
        return self._offerable if visible is None else self._offerable.intersection(visible)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._index)

    @cached_property
    def _by_any_name(self) -> dict[str, str]:
        owners = {tool.name: name for name, skill in self.skills.items() for tool in skill.tools}
        return owners | {name: name for name in self.skills}


@cache
def _index_of_nothing() -> Index:
    """Returns an index without skills, which still tells a follow-up from small talk."""
    return fit([], NoEncoder())

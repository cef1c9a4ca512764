"""Everyone around a simulated task: its agent, tools, LLM, people and world."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from lab import feel
from lab.errors import InputError
from lab.host import actions
from lab.host.clocks import VirtualClock
from lab.host.context import Context
from lab.host.inputs import Card, Control, Event, Input, Listening
from lab.host.ports import Outcome, Reply, ToolCall
from lab.host.simulation.declared import Mocked, Play, Verdict
from lab.host.simulation.scene import Scene

_RELEASE = Verdict(verdict="release", takes=timedelta(hours=1))


class Cast:
    """An `Agent`, `Tools`, a `Desk` and a `World` in one."""

    name = None

    def __init__(self, scene: Scene, clock: VirtualClock | None) -> None:
        self._scene = scene
        self._script = scene.script
        self._declared = scene.script.declared
        self._clock = clock

    def decide(self, context: Context) -> actions.Turn | actions.Action:
        scene, enabled = self._scene, context.enabled
        scope = scene.scope()
        for play in self._declared.agent:
            due = play.name not in (scene.fresh if play.redo else scene.done)
            if (
                due
                and (play.step is None or play.step in enabled)
                and scene.holds(play.when, scope)
            ):
                return self._act(play, scope, context)
        ports = self._declared.ports.items()
        given = {name: feel.to_json(self._script.evaluate(source, scope)) for name, source in ports}
        return actions.Submit({name: value for name, value in given.items() if value is not None})

    def has(self, tool: str) -> bool:
        return tool in self._declared.tools

    def unready(self, tool: str) -> None:
        return None

    def honours_keys(self, tool: str) -> bool:
        return True

    def invoke(self, call: ToolCall) -> Outcome:
        return self.mock(self._declared.tools[call.tool], call.args)

    def mock(self, mocked: Mocked, args: Mapping[str, Any]) -> Outcome:
        scope = self._scene.scope(args=args)
        if self._clock:
            self._clock.advance(self._scene.lapse(mocked.takes))
        if self._script.evaluate(mocked.fails, scope) is True:
            return Outcome("failed", error=mocked.error)
        return Outcome("ok", feel.to_json(self._script.evaluate(mocked.output, scope, {})))

    def answer(self, card: Card) -> Sequence[Input]:
        scene = self._scene
        scope = scene.scope(args=card.context.get("basis", card.context))
        if card.kind == "release":
            verdicts = (each for each in self._declared.owner if scene.holds(each.when, scope))
            return self._judge(card, next(verdicts, _RELEASE), scope)
        if (person := self._declared.people.get(card.name)) is None:
            table = "tools" if card.name in self._script.activity.manifest.tools else "people"
            raise self._script.lacks("the card", table, card.name)
        if not scene.holds(person.when, scope):
            return ()
        value = feel.to_json(self._script.evaluate(person.answer, scope))
        if misfit := card.schema.misfit(card.schema.bare(value)):
            message = f"the answer does not fit the card `{card.name}`: {misfit}"
            raise InputError(message, self._script.place_of(person.answer))
        return [card.reply(value, after=scene.lapse(person.takes))]

    def events(self, listening: Listening) -> Sequence[Input]:
        scene, scope = self._scene, self._scene.scope()
        happening = self._declared.events.get(listening.listener)
        if happening is None or not scene.holds(happening.when, scope):
            return ()
        data = self._script.record(happening.data, scope)
        return [Event(listening.listener, listening.id, data, after=scene.lapse(happening.takes))]

    def _act(
        self, play: Play, scope: feel.Scope, context: Context
    ) -> actions.Turn | actions.Action:
        script = self._script
        if play.step is None:
            if play.judge:
                return actions.Judge(play.judge, self._scene.holds(play.holds, scope))
            return actions.Listen(play.listen) if play.listen else actions.UseSkill(play.name)
        args = script.record(play.args, scope)
        scope = self._scene.scope(args=args)
        writes = tuple(
            actions.Write(
                each.object, script.record(each.patch, scope), script.record(each.key, scope)
            )
            for each in play.writes
        )
        do = actions.Do(play.step, args, writes, feel.to_json(script.evaluate(play.output, scope)))
        return (
            actions.Turn((actions.Withdraw(play.step), do)) if play.step in context.intents else do
        )

    def _judge(self, card: Card, verdict: Verdict, scope: feel.Scope) -> Sequence[Input]:
        after = self._scene.lapse(verdict.takes)
        if verdict.verdict in ("stop", "terminate"):
            sequel = Control(
                "resume" if verdict.verdict == "stop" else "terminate",
                verdict.comment,
                after=after * 2,
            )
            return [Control("stop", verdict.comment, after=after), sequel]
        value = {
            "verdict": verdict.verdict,
            "comment": verdict.comment,
            "redo_from": verdict.redo_from,
        }
        corrections = self._script.record(verdict.corrections, scope) or None
        return [card.reply(value | {"corrections": corrections}, after=after)]


class MockedModel:
    """A `Model` that is not the agent, so that it may review."""

    name = None

    def __init__(self, cast: Cast, scene: Scene) -> None:
        self._cast = cast
        self._script = scene.script

    def reply(self, about: str, prompt: str, schema: Mapping[str, Any]) -> Reply:
        if (mocked := self._script.declared.llm.get(about)) is None:
            raise self._script.lacks("the LLM of", "llm", about)
        outcome = self._cast.mock(mocked, {"prompt": prompt})
        return Reply(outcome.output, error=outcome.error)

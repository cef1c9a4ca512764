"""A small skill, cases for it, and answers for the loopback server to give."""

import json

import lab

SKILL = "---\nname: {name}\ndescription: Helps.\nmetadata:\n  version: '1.10'\n---\n{body}\n"
ACK = {"action": "ack", "payload": {"emoji": "收到"}}


def reply(text, action="reply"):
    return {"action": action, "payload": {"text": text}}


def ask(text):
    return reply(text, "ask")


def silence(reason):
    return {"action": "silence", "payload": {"reason": reason}}


def sums(count):
    return [
        {
            "id": n,
            "fixture": {"double": n},
            "expected_action": "reply",
            "text_pattern": f"^{2 * n}$",
        }
        for n in range(count)
    ]


def event_of(request):
    """The latest event that the model was given."""
    told = [each["content"] for each in request["messages"] if each["role"] == "user"]
    return json.loads(next(text for text in reversed(told) if text.startswith("{")))


def doubling(request):
    return reply(str(2 * event_of(request)["event"]["double"]))


def checkpoint(request, status, **changes):
    """A sound answer to the request for a checkpoint."""
    event = event_of(request)
    asked = sum("is over" in each["content"] for each in request["messages"])
    return {
        "$schema": "dingtalk-agent/task-checkpoint@1",
        "taskId": event["sessionId"],
        "updatedByRunId": event["runId"],
        "status": status,
        "revision": asked,
        "goal": "Help.",
        "checkpoint": "Begun.",
        "nextAction": "Go on.",
        "waitingFor": {"kind": "person"} if status == "waiting" else None,
        "evidence": ["the reply"],
    } | changes


def write_skill(parent, body="Be brief.", name="helper", files=None):
    for path, text in {"SKILL.md": SKILL.format(name=name, body=body), **(files or {})}.items():
        (parent / name / path).parent.mkdir(parents=True, exist_ok=True)
        (parent / name / path).write_text(text, encoding="utf-8")
    return parent / name


class Bench:
    def __init__(self, server, cli, folder):
        self.server, self.cli, self.folder = server, cli, folder
        self.skill = write_skill(folder)
        self.evals, self.out = folder / "evals.json", folder / "out"
        self.door = lab.Door(api_base=server.url, retries=0)

    def write(self, *cases, **top):
        text = json.dumps(top | {"evals": cases}, ensure_ascii=False)
        self.evals.write_text(text, encoding="utf-8")

    def script(self, *answers):
        """Each is an answer, or a function of the request. The last one stays."""
        self.server.script(*answers)
        take = self.server.answer
        self.server.answer = lambda asked: each(asked) if callable(each := take(asked)) else each

    def trial(self, case, *answers, **options):
        self.write({"id": "c"} | case)
        self.script(*answers)
        result = lab.eval_skill(self.evals, self.skill, "openai/local", door=self.door, **options)
        return result.trials[0]

    def run(self, *options, command="eval", track=False):
        return self.cli(
            *("skill", command, self.evals, "--skill", self.skill, "--model", "openai/local"),
            *("--api-base", self.server.url, "--out", self.out, *options),
            "--track" if track else "--no-track",
        )

    def saved(self, name="eval.json"):
        return json.loads((self.out / name).read_bytes())

    @property
    def sent(self):
        return json.dumps(self.server.requests, ensure_ascii=False)

"""The action with which an agent made a recorded entry."""

from __future__ import annotations

from lab.activity.manifest import Manifest
from lab.evals.rerun.recording import Recording
from lab.host import actions
from lab.memory import Entry


def action_for(entry: Entry, recording: Recording) -> actions.Action | None:
    """None for what no agent does."""
    told = entry.detail if isinstance(entry.detail, dict) else {}
    match entry.type:
        case "request" | "call" if entry.detail is None or isinstance(entry.detail, dict):
            return _do(entry, recording)
        case "write":
            return _write(entry)
        case "drop" if entry.name.startswith("intents."):
            request = recording.by_seq.get(told.get("key", {}).get("request"))
            return actions.Withdraw(request.name) if request else None
        case "drop":
            return actions.Drop(entry.name, told.get("key") or {})
        case "event":
            return actions.Listen(entry.name)
        case "command":
            return actions.Command(entry.status, entry.name)
        case "judgement" if entry.name not in _manifest(recording).criteria:
            return actions.Judge(entry.name, entry.status == "holds", told.get("reason") or "")
        case "judgement":
            # Criteria are reviewed on the way to a submission.
            later = (e for e in recording.entries if e.seq > entry.seq and e.type == "submit")
            return action_for(submission, recording) if (submission := next(later, None)) else None
        case "submit":
            declared, ports = _manifest(recording).ports, told.get("ports") or {}
            return actions.Submit(
                {
                    name: {} if port.value else ports[name]
                    for name, port in declared.items()
                    if name in ports and not (port.value and (port.when or not port.group))
                }
            )
    return None


def _do(request: Entry, recording: Recording) -> actions.Do:
    result = recording.results.get(request.seq)
    during = (recording.by_seq.get(seq) for seq in range(request.seq, result.seq if result else 0))
    writes = [_write(e) for e in during if e and e.type == "write" and e.ref == request.seq]
    args = recording.reading.terms.arguments(request.name).bare(request.detail or {})
    return actions.Do(request.name, args, tuple(writes), result.detail if result else None)


def _write(entry: Entry) -> actions.Write:
    return actions.Write(entry.name, entry.detail["patch"], entry.detail.get("key") or {})


def _manifest(recording: Recording) -> Manifest:
    return recording.reading.activity.manifest

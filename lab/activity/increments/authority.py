"""What one contract allows that another does not."""

from __future__ import annotations

from lab.activity.manifest import Manifest


def widenings(old: Manifest, new: Manifest) -> list[str]:
    """Each way in which `new` gives more authority than `old`, in words."""
    found = []
    for name, tool in new.tools.items():
        if name not in old.tools:
            found.append(f"adds the tool `{name}` to the whitelist")
        elif tool.effect != old.tools[name].effect:
            # A write that is called a read no longer waits for release.
            found.append(f"marks the tool `{name}` as `{tool.effect}`")
    found += [f"pre-authorises `{n}`" for n in new.preauthorised if n not in old.preauthorised]
    for name, declared in new.ledger.items():
        if (before := old.ledger.get(name)) is None:
            found.append(f"opens the ledger object `{name}`")
            continue
        if declared.writable and not before.writable:
            found.append(f"makes the ledger object `{name}` writable")
        if declared.fields.keys() - before.fields.keys() or set(before.scope) - set(declared.scope):
            found.append(f"opens more of the ledger object `{name}`")
    found += [f"listens for `{name}`" for name in new.listeners if name not in old.listeners]
    if old.max_calls is not None and (new.max_calls is None or new.max_calls > old.max_calls):
        found.append(f"lifts the cap of {old.max_calls} on calls to people")
    return found

"""What a package holds besides its models: the manual, skills, view templates and code."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from html.parser import HTMLParser

from lab.activity import manual
from lab.activity.folder import MANUAL, working_files
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.activity.skills import SKILLS, read_skill, skill_folders
from lab.errors import ModelError, did_you_mean

_STATED_VERSION = re.compile(r"^Model version:[ \t]*(.*?)[ \t\r]*$", re.MULTILINE)
_CODE = (".py", ".js", ".mjs", ".ts", ".sh", ".bat", ".ps1", ".exe", ".so", ".dll", ".jar")
_ACTIVE_TAGS = ("script", "iframe", "frame", "object", "embed", "applet", "base")
_SCRIPT_ADDRESS = re.compile(r"(?:^|;|url=)(?:javascript:|vbscript:|data:text/html)")


def check_manual(subject: Subject) -> Iterator[Problem]:
    refresh = "`lab amend --refresh-manual` rewrites the manual's block"
    if MANUAL not in subject.files:
        yield warning("C08", f"the activity has no `{MANUAL}`", subject.at("name"), refresh)
        return
    text, version = subject.text(MANUAL), str(subject.manifest.version)
    if not (stated := _STATED_VERSION.search(text)):
        yield warning("C08", "the manual states no version", subject.in_file(MANUAL, 1), refresh)
        return
    place = subject.in_file(MANUAL, text.count("\n", 0, stated.start()) + 1)
    if stated[1] != version:
        message = f"the manual is for version {stated[1]}, and the model is version {version}"
        yield error("C08", message, place, f"check its prose; {refresh}")
    elif manual.split(subject.files[MANUAL])[1] != manual.model_block(subject.logic):
        yield warning("C08", "the manual's block does not follow the model", place, refresh)


def check_skills(subject: Subject) -> Iterator[Problem]:
    tools = subject.manifest.tools
    for name, files in skill_folders(subject.files).items():
        try:
            skill = read_skill(files, posixpath.join(subject.origin, SKILLS, name))
        except ModelError as fault:
            yield error("M06", fault.message, fault.place, fault.help)
            continue
        for tool in skill.allowed_tools:
            if tool not in tools:
                message = f"the skill `{name}` allows `{tool}`, which is not on the whitelist"
                help = did_you_mean(tool, tools) or "a skill carries method, never authority"
                yield error("G16", message, skill.place("allowed-tools"), help)


def check_code(subject: Subject) -> Iterator[Problem]:
    for file in working_files(subject.files):
        stem, suffix = posixpath.splitext(posixpath.basename(file))
        is_tool = file.startswith(f"{SKILLS}/") and stem in subject.manifest.tools
        if suffix.lower() in _CODE and not is_tool:
            help = "the lab never runs it; register what it does as a tool, or remove it"
            yield warning("G16", "the package holds code", subject.in_file(file, 1), help)


def check_views(subject: Subject) -> Iterator[Problem]:
    for file in subject.files:
        if file.startswith("views/") and file.lower().endswith((".html", ".htm", ".svg")):
            finder = _ScriptFinder()
            finder.feed(subject.text(file))
            finder.close()
            for line, what in finder.found:
                message, help = f"the view template has {what}", "a view shows, and runs nothing"
                yield error("G16", message, subject.in_file(file, line), help)
    view = subject.manifest.harness.view
    if view != "overview" and f"views/{view}.html" not in subject.files:
        yield error("M01", f"there is no `views/{view}.html`", subject.at("harness", "view"))


class _ScriptFinder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[int, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        line = self.getpos()[0]
        if tag.rpartition(":")[2] in _ACTIVE_TAGS:
            self.found.append((line, f"a `<{tag}>`"))
        for name, value in attrs:
            # The name may follow a template tag with no space between.
            if value is not None and re.search(r"(?:^|\})on[a-z]+$", name):
                self.found.append((line, f"the event handler `{name.rpartition('}')[2]}`"))
            elif _SCRIPT_ADDRESS.search(re.sub(r"[\x00-\x20]", "", value or "").lower()):
                self.found.append((line, f"a script in `{name}`"))

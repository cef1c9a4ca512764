import pytest

from lab.activity import Activity
from lab.errors import LabError

SKILL = "skills/refund-care/SKILL.md"


def test_a_skill_gives_its_parts_on_demand(refund):
    skill = refund.skills["refund-care"]
    assert (skill.description, skill.version) == ("客户要求退款时使用。", "1.10")
    assert skill.body == "Look the order up first. See `references/tone.md`."
    assert skill.references == ("references/tone.md",)
    assert skill.reference("./references/tone.md") == "Be brief.\n"
    with pytest.raises(LabError, match="has no file"):
        skill.reference("../../activity.toml")


def test_the_hash_follows_every_file_but_not_line_ends(copy, refund):
    folder = copy("refund")
    (folder / SKILL).write_bytes(b"\xef\xbb\xbf" + refund.files[SKILL].replace(b"\n", b"\r\n"))
    assert Activity.load(folder).skills["refund-care"].hash == refund.skills["refund-care"].hash
    (folder / "skills/refund-care/references/tone.md").write_text("Be kind.")
    assert Activity.load(folder).skills["refund-care"].hash != refund.skills["refund-care"].hash


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("name: refund-care", "name: Refund-care", "cannot be a skill's name", 2),
        ("name: refund-care", "name: refund--care", "cannot be a skill's name", 2),
        ("name: refund-care", "name: other", "is in the folder `refund-care`", 2),
        ("name: refund-care", f"name: {'a' * 65}", "longer than 64", 2),
        ("客户要求退款时使用。", "长" * 1025, "longer than 1,024", 3),
        ("客户要求退款时使用。", "", "has no `description`", 3),
        ("客户要求退款时使用。", "Use when: asked", "malformed front matter", 3),
        ("allowed-tools: lookup", f"compatibility: {'x' * 501}", "longer than 500", 4),
        ("allowed-tools:", "alowed-tools:", "did you mean `allowed-tools`", 4),
        ("1.10", "[1, 2]", "maps keys to text", 5),
        ("---\n", "", "no front matter", 1),
    ],
)
def test_a_malformed_skill_is_named_with_its_line(copy, old, new, message, line):
    activity = Activity.load(copy("refund", (SKILL, old, new)))
    with pytest.raises(LabError, match=message) as raised:
        dict(activity.skills)
    assert raised.value.place.line == line
    assert [problem.code for problem in activity.check()] == ["M06"]

"""Versions side by side, and the lines of packages and assets."""

import json
from pathlib import Path

import pytest

import lab
from lab.api.examples import example
from tests.tracking.kit import (
    BASE,
    SAFE,
    STRICT,
    capped,
    gate,
    install,
    live,
    mlflow_client,
    release,
)
from tests.workbench.shop import shop

pytestmark = pytest.mark.usefixtures("project")

BY = ("--by", "the owner")
TASKS = ("--dataset", "tasks", "--no-report")


def alias():
    return mlflow_client().get_registered_model("replay-lab.shop").aliases.get("live")


def accepting(package):
    """A gate file that accepts what replay cannot judge of a package."""
    unjudged = [each.id for each in lab.diff(BASE, package) if each.sort == "unjudged"]
    return lab.GatePolicy(accept=[{"id": id, "by": "a", "reason": "read"} for id in unjudged])


def test_an_installation_needs_both_reviews(cli):
    SAFE.save("safe")
    STRICT.save("strict")
    assert "no gate has replayed" in cli("activity", "install", "safe", *BY).err
    assert cli("activity", "install", "strict", *BY, *TASKS).code == 1
    few = cli("activity", "install", "safe", *BY, *TASKS, "--task", "w1")
    assert few.code == 3
    with pytest.raises(lab.ReleaseError, match="fails `lab check`"):
        lab.install(shop(steps=("lookup",), files={"views/a.html": "<script>1</script>"}), by="a")
    assert len(lab.versions("shop")) == 1

    assert "Installed shop@2" in cli("activity", "install", "safe", *BY, *TASKS).out
    assert "already, as shop@2" in cli("activity", "install", "safe", *BY).out
    assert [each.status for each in lab.versions("shop")] == ["live", "installed"]
    assert cli("activity", "activate", "shop@2", *BY).out == "shop@2 is live.\n"
    assert (live(), alias()) == (2, 2)


def test_activation_needs_a_gate_against_what_is_live_by_then():
    other = BASE.add_criterion("has_discount", "sales.order.discount != null")
    install(other)
    install(third := BASE.add_criterion("small", "sales.order.discount < 25"))
    lab.activate("shop@2", by="the owner")
    with pytest.raises(lab.ReleaseError, match=f"no gate .*{third.hash[:12]}.* against shop@2"):
        lab.activate("shop@3", by="the owner")
    with pytest.raises(lab.ReleaseError, match="can roll back to 1:"):
        lab.rollback("shop", to=3, by="the owner")
    lab.retire("shop@live", by="the owner")
    with pytest.raises(lab.ReleaseError, match="no gate"):
        lab.activate("shop@3", by="the owner")
    with pytest.raises(lab.ReleaseError, match="no gate"):
        lab.install(STRICT, by="the owner", activate=True)
    assert (live(), alias()) == (None, None)


def test_a_rollback_needs_no_gate_and_the_way_forward_a_new_one(cli):
    release(SAFE)
    release(capped(18, SAFE))
    assert cli("activity", "retire", "shop@2", *BY).code == 0
    assert cli("activity", "rollback", "shop", *BY, "--reason", "投诉").out == "shop@1 is live.\n"
    assert (live(), alias()) == (1, 1)
    assert "to no version" in cli("activity", "rollback", "shop", *BY).err
    assert "that was undone" in cli("activity", "activate", "shop@2", *BY).err
    assert gate(SAFE)
    assert cli("activity", "activate", "shop@2", *BY).code == 0

    lineage = json.loads(cli("activity", "lineage", "shop", "--json").out)
    assert [(each["action"], each["version"]) for each in lineage["events"]] == [
        *(("install", 1), ("release", 2), ("release", 3)),
        *(("retire", 2), ("rollback", 1), ("activate", 2)),
    ]
    assert [each["parent"] for each in lineage["versions"]] == [None, 1, 2]


def test_a_new_package_never_overwrites_a_higher_asset_version():
    release(SAFE)
    again = lab.install(BASE, by="the owner", activate=True)
    assert (again.is_new, again.kept, live()) == (False, ["model"], 2)

    package = shop(contract="\n[harness]\nmax_turns = 7\n")
    done = install(package, gate=accepting(package), activate=True)
    assert done.kept == ["model"]
    now = lab.open_activity("shop@live")
    assert now.manifest.harness.max_turns == 7
    assert now.files["case.cmmn"] == SAFE.files["case.cmmn"]
    lines = [(each.package, each.assets["model"]) for each in lab.versions("shop")]
    assert lines == [(1, 1), (1, 2), (2, 2)]

    # The old model under the new package was never live, so it has to be gated.
    proposal = lab.rollback_asset("shop", "model", by="the owner")
    assert (proposal.status, live()) == ("candidate", 3)
    assert lab.dossier(proposal.id).candidate.files["case.cmmn"] == BASE.files["case.cmmn"]


def test_a_package_installed_before_a_release_does_not_undo_it():
    package = shop(contract="\n[harness]\nmax_turns = 7\n")
    install(package, gate=accepting(package))
    release(SAFE)
    with pytest.raises(lab.ReleaseError, match="would overwrite newer assets: model"):
        lab.activate("shop@2", by="the owner")
    assert lab.rollback_asset("shop", "model", by="the owner").number == 1


def test_commands_take_versions_of_the_library(cli):
    assert cli("check", "shop@live").code == 0
    assert (
        cli("amend", "shop@1", "--require", "draft", "args.discount <= 20", "--out", "a").code == 0
    )
    assert "args.discount <= 20" in cli("diff", "shop＠LIVE", "a").out
    sides = ("--baseline", "shop@v1", "--candidate", "a")
    assert cli("replay", "tasks", *sides, "--out", "out").code == 0
    assert cli("explain", "out", "bad").code == 0
    assert cli("compare", "tasks", "shop@live", "a").code == 0
    assert "no version 9" in cli("check", "shop@9").err
    assert "did you mean `shop`" in cli("check", "shops@live").err
    assert "neither a folder nor a version" in cli("check", "shop@latest").err

    assert cli("activity", "export", "shop@live", "--out", "shop@live").code == 0
    assert "both a folder and the live version" in cli("check", "shop@live").err
    assert lab.open_activity(Path("shop@live").resolve()).files == BASE.files


def test_any_name_is_kept_apart_from_every_other():
    names = ["报价/华东：一", "报价_华东_一", "it's `a` shop", "Shop"]
    for name in names:
        manifest = BASE.files["activity.toml"].replace(b'"shop"', f'"{name}"'.encode())
        lab.install(BASE.with_files({**BASE.files, "activity.toml": manifest}), by="the owner")
    assert [lab.open_activity(f"{name}@live").name for name in names] == names
    assert len(lab.versions()) == len(names) + 1


def test_a_stored_version_can_be_simulated_without_the_folders_beside_it():
    folder = example("quotation/candidate")
    lab.install(folder, by="the owner")
    assert lab.simulate("quotation@live", tasks=10, into="simulated").tasks == 10
    assert lab.simulate(folder, tasks=10, into="simulated").entries == 0

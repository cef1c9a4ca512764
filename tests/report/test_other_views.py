"""Datasets, lessons, the library and experiments; and what holds for every view."""

import shutil

import pytest

import lab
from lab import report
from tests.evals.rerun import desk
from tests.report import kit
from tests.report.kit import CHINESE, MARKUP, PHONE, SECRET, parsed, rows, said, text_of
from tests.workbench.shop import shop


def assert_only_text(thing):
    root = parsed(thing)
    assert not root.xpath(".//img | .//script | .//a | .//*[@id or @onerror or @src or @href]")
    assert "<img src=x" in text_of(root) and "49 ]]>" not in text_of(root)
    assert "mathjax_ignore" in root[0].classes


def test_markup_stays_text_and_masks_stay_in_every_view(gallery):
    for name, thing in gallery.items():
        assert_only_text(thing)
        assert SECRET not in thing._repr_html_() and PHONE not in thing._repr_html_(), name
    assert "masked" in said(gallery["timeline"]) and "pseudonym" in said(gallery["timeline"])


def test_slicing_by_a_hidden_field_shows_nothing_of_it(marked):
    (phone,) = lab.slices(marked, "input.data.phone").frame["slice"]
    assert phone.startswith("⟦pseudonym:") and PHONE not in phone
    assert lab.slices(marked, "input.data.api_key").frame["slice"].to_list() == [None]


def test_a_dataset_shows_its_labels_and_steps(result):
    text = said(result.dataset)
    assert "Tasks 27" in text and "Wins 24" in text and "Failures 3" in text
    assert ["draft", "27"] in rows(parsed(result.dataset))


def test_a_lesson_quotes_its_evidence_until_that_is_purged(result, tmp_path):
    tasks = lab.Dataset.open(shutil.copytree(result.dataset.path, tmp_path / "tasks"))
    lesson = kit.lesson(tasks, CHINESE)
    assert "size: 25" in said(lesson)
    tasks.purge(lesson.tasks)
    assert "size: 25" not in said(lesson) and "no longer holds" in said(lesson)


def test_a_distillation_shows_each_proposal_with_both_figures(gallery):
    found = gallery["distillation"]
    proposal, text = found.proposals[0], said(found)
    assert proposal.id in text and f"catches {proposal.fitted.caught} of" in text
    assert "On held-out tasks" in text and all(lesson.id in text for lesson in found.lessons)
    assert proposal.id in said(proposal)


def test_comparisons_and_evals_show_their_figures(gallery):
    assert rows(parsed(gallery["versions compared"]))[0][1:5] == ["✕ fail", "18", "4", "2"]
    assert "12 of 14" in said(gallery["tasks compared"])
    assert "1 of 2 cases passed" in said(gallery["eval"])
    assert rows(parsed(gallery["skills compared"]))[-1][1:] == ["✓ pass", "✕ fail"]


def test_a_rerun_shows_the_wins_that_broke(tmp_path):
    history = desk.record(tmp_path / "tasks", numbers=[3])
    rerun = lab.rerun(history, desk.desk(desk.HARMFUL), desk.clerk, out=tmp_path / "o", track=False)
    assert "Wins broken 1 of 1" in said(rerun) and rows(parsed(rerun))[0][1] == "✕ broke"


def test_a_proposal_from_its_making_to_its_rollback(result, store, tmp_path):
    base = result.baseline
    lab.install(base, by=MARKUP)
    proposal = lab.propose(kit.capped(base, 23), statement=MARKUP)
    assert "NOT READY" in said(lab.dossier(proposal.id))
    lenient = lab.GatePolicy(max_lost=1)
    lab.replay_proposal(proposal.id, result.dataset, out=tmp_path, gate=lenient, report=False)
    dossier = lab.dossier(proposal.id)
    assert "RESERVATIONS" in said(dossier) and dossier.waiver in said(dossier)
    assert "Wins lost 1 of 24" in said(dossier) and "50 → 23" in said(dossier)
    lab.approve(proposal.id, by=MARKUP, reason=MARKUP, waive=dossier.waiver)
    lab.rollback(base.name, by=MARKUP)
    lineage = lab.lineage(base.name)
    newer, older = map(text_of, parsed(lineage).xpath(".//ol/li"))
    assert "Derived from @1, with changes in rules.dmn" in newer and "✓ live" in older
    assert "Waived: " in said(lab.dossier(proposal.id)) and "? waived" in said(lineage)
    for thing in (dossier, lineage, lab.proposals(), lab.versions(), proposal):
        assert_only_text(thing)
    assert lab.lessons()._repr_html_() is None


def test_only_what_has_a_view_can_be_shown():
    assert "The two activities are the same" in said(lab.diff(shop(), shop()))
    with pytest.raises(lab.LabError, match="no view of a `dict`"):
        report.show({})

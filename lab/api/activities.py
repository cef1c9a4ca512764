"""Making and reviewing activities."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lab.activity import Activity
from lab.activity.review import Problem, review
from lab.activity.review.refusals import as_problem
from lab.api.arguments import open_dataset
from lab.api.library import open_activity
from lab.errors import LabError
from lab.files import FilePath

if TYPE_CHECKING:
    from lab.memory import Dataset


def scaffold(
    dataset: Dataset | FilePath,
    *,
    out: FilePath | None = None,
    name: str | None = None,
    force: bool = False,
) -> Activity:
    """A baseline that allows every recorded step. With `out`, it is also written there."""
    from lab.activity.scaffold import scaffold

    activity = scaffold(open_dataset(dataset), name=name)
    if out is None:
        return activity
    activity.save(out, force=force)
    return Activity.load(out)


def check(activity: Activity | FilePath) -> list[Problem]:
    """The static review, errors first. An activity that is unreadable raises a `LabError`."""
    if isinstance(activity, Activity):
        return review(activity)
    try:
        loaded = open_activity(activity)
    except LabError as error:
        if problem := as_problem(error):
            return [problem]
        raise
    return review(loaded)

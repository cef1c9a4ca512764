import itertools

import pytest

import lab


@pytest.fixture
def stored(tmp_path):
    """Stores recorded tasks in a new dataset."""
    numbers = itertools.count()

    def store(*runs):
        dataset = lab.Dataset.writer(tmp_path / f"tasks{next(numbers)}")
        dataset.append([row for run in runs for row in run.rows])
        return dataset

    return store

"""Where a mined candidate came from. It travels with the candidate, outside its content hash."""

from __future__ import annotations

import posixpath

from pydantic import BaseModel, ConfigDict, ValidationError

from lab.activity.folder import PROVENANCE
from lab.activity.package import Package
from lab.errors import ModelError, Place


class Provenance(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    mined_from: tuple[str, ...] = ()
    """The tasks that its rules were fitted to. Keeping those wins proves little."""


def mined_from(baseline: Package, candidate: Package) -> tuple[str, ...]:
    """The tasks behind the candidate's own increments. What the baseline shares is settled."""
    data = candidate.files.get(PROVENANCE)
    if data is None or data == baseline.files.get(PROVENANCE):
        return ()
    try:
        return Provenance.model_validate_json(data).mined_from
    except ValidationError as error:
        place = Place(posixpath.join(candidate.origin, PROVENANCE))
        raise ModelError(error.errors()[0]["msg"], place, "distil the candidate again") from None

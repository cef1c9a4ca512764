"""One MLflow store: runs and their files, with every failure told as a `TrackingError`."""

from __future__ import annotations

import hashlib
import json
import math
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from lab.activity.folder import read_files, write_folder
from lab.errors import LabError
from lab.text import one_line
from lab.tracking import embedded
from lab.tracking.address import VARIABLE, Address, TrackingError
from lab.tracking.client import load_mlflow

Files: TypeAlias = Mapping[str, bytes]

_PROBE_SECONDS = 5
_MAX_TEXT, _MAX_KEY, _MAX_CAUSE = 6000, 250, 300
_NOT_IN_KEYS = re.compile(r"[^\w\-. ]")


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    time: datetime
    params: Mapping[str, str]
    """MLflow lets nobody change one once it is set."""
    tags: Mapping[str, str]
    is_whole: bool
    """Everything was logged."""
    is_deleted: bool


class Store:
    """Nothing is imported, made or contacted until it is needed."""

    def __init__(self) -> None:
        self.address = Address.current()
        self._experiments: dict[str, str] = {}
        self._roots: dict[str, str] = {}

    @property
    def exists(self) -> bool:
        return self.address.file is None or self.address.file.exists()

    @contextmanager
    def client(self) -> Iterator[Any]:
        """MLflow's client. It lets errors of requests, SQLAlchemy and the system through."""
        with self._explained():
            yield self._client

    def prepare(self) -> None:
        """Makes a SQLite store if there is none. One that exists needs no import of MLflow."""
        file, artifacts = self.address.file, self.address.artifacts
        if file and artifacts:
            with self._explained():
                if not file.exists():
                    embedded.create(file)
                embedded.follow_move(file, artifacts)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except LabError:
            raise
        except Exception as error:
            cause = one_line(self.address.scrubbed(str(error)))[:_MAX_CAUSE]
            message = f"the tracking store failed: {cause or type(error).__name__}"
            raise TrackingError(message, self.address.place) from None

    def log(
        self,
        kind: str,
        name: str,
        *,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float | None] | None = None,
        tags: Mapping[str, object] | None = None,
        files: Files | None = None,
        parent: str | None = None,
    ) -> str:
        """Adds a run to the experiment `replay-lab/KIND`, and gives its id."""
        overflow: dict[str, bytes] = {}
        labels = _fitted({**(tags or {}), "mlflow.parentRunId": parent}, "tags", overflow)
        settings = _fitted(params or {}, "params", overflow)
        with self.client() as client:
            entities, now = load_mlflow().entities, int(time.time() * 1000)
            experiment = self._experiment(kind, create=True)
            run: str = client.create_run(experiment, tags=labels, run_name=name[:200]).info.run_id
            client.log_batch(
                run,
                params=[entities.Param(*pair) for pair in settings.items()],
                metrics=[
                    entities.Metric(safe_key(key), float(value), now, 0)
                    for key, value in (metrics or {}).items()
                    if value is not None and math.isfinite(value)
                ],
                synchronous=True,
            )
            if every_file := {**(files or {}), **overflow}:
                with tempfile.TemporaryDirectory() as scratch:
                    write_folder(every_file, Path(scratch, "files"))
                    client.log_artifacts(run, str(Path(scratch, "files")))
            client.set_terminated(run)
        return run

    def find(self, kind: str, **params: str) -> list[Run]:
        """The runs with these params, deleted ones too, oldest first. Values are ids or hashes."""
        if not self.exists:
            return []
        if not all(re.fullmatch(r"[\w-]+", value) for value in params.values()):
            raise ValueError("only ids and hashes can stand in a filter")
        wanted = " and ".join(f"params.`{key}` = '{value}'" for key, value in params.items())
        runs: list[Run] = []
        with self.client() as client:
            if (experiment := self._experiment(kind, create=False)) is None:
                return []
            every, token = load_mlflow().entities.ViewType.ALL, None
            while True:
                page = client.search_runs([experiment], wanted, every, page_token=token)
                runs += map(_run, page)
                self._roots |= {run.info.run_id: run.info.artifact_uri for run in page}
                if not (token := page.token):
                    return sorted(runs, key=lambda run: run.time)

    def get(self, run: str) -> Run:
        with self.client() as client:
            return _run(client.get_run(run))

    def tag(self, run: str, **tags: str) -> None:
        with self.client() as client:
            tag = load_mlflow().entities.RunTag
            fitted = [tag(key, value[:_MAX_TEXT]) for key, value in tags.items()]
            client.log_batch(run, tags=fitted, synchronous=True)

    def read(self, run: str, path: str, expected: str, what: str) -> dict[str, bytes]:
        """A file or a folder of a run, by relative names, if its `digest` is the one expected."""
        with self.client() as client, tempfile.TemporaryDirectory() as scratch:
            # By the run's id, MLflow would also search its logged models, at twice the cost.
            root = self._roots.get(run) or client.get_run(run).info.artifact_uri
            download, uri = load_mlflow().artifacts.download_artifacts, self.address.uri
            got = Path(download(f"{root}/{path}", dst_path=scratch, tracking_uri=uri))
            files = read_files(got) if got.is_dir() else {got.name: got.read_bytes()}
        if digest(files) != expected:
            raise self.altered(what, run)
        return files

    def altered(self, what: str, run: str) -> TrackingError:
        return TrackingError(
            f"{what} was altered after it was stored",
            self.address.place,
            f"restore the run {run} from a backup",
        )

    @cached_property
    def _client(self) -> Any:
        address = self.address
        self.prepare()
        if address.is_server:
            _probe(address)
        return load_mlflow().MlflowClient(address.uri, registry_uri=address.uri)

    def _experiment(self, kind: str, *, create: bool) -> str | None:
        if kind in self._experiments:
            return self._experiments[kind]
        name, client, root = embedded.EXPERIMENTS + kind, self._client, self.address.artifacts
        if (found := client.get_experiment_by_name(name)) is None:
            if not create:
                return None
            with unless("RESOURCE_ALREADY_EXISTS"):
                client.create_experiment(name, (root / kind).as_uri() if root else None)
            found = client.get_experiment_by_name(name)
        if found.lifecycle_stage != "active":
            help = f"run `mlflow experiments restore -x {found.experiment_id}`"
            raise TrackingError(f"the experiment `{name}` is deleted", self.address.place, help)
        return self._experiments.setdefault(kind, found.experiment_id)


@contextmanager
def unless(code: str) -> Iterator[None]:
    """Ignores the one MLflow error of this code."""
    try:
        yield
    except load_mlflow().exceptions.MlflowException as error:
        if error.error_code != code:
            raise


def digest(files: Files) -> str:
    """Of every byte, where an activity's content hash leaves some files out."""
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()


def text_key(text: str) -> str:
    """Stands for a user's text in a filter, which has no way to quote it."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def inside(folder: str, files: Files) -> dict[str, bytes]:
    return {f"{folder}/{name}": data for name, data in files.items()}


def safe_key(text: str) -> str:
    """A name that MLflow takes. Two texts never share one."""
    plain = _NOT_IN_KEYS.sub("_", text).strip(". ")[: _MAX_KEY - 50]
    return text if plain and plain == text else f"{plain}-{text_key(text)[:8]}"


def _fitted(values: Mapping[str, object], kind: str, overflow: dict[str, bytes]) -> dict[str, str]:
    """MLflow would cut a long value short. It goes whole into a file instead."""
    fitted = {}
    for name, value in values.items():
        if value is None:
            continue
        text = (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        )
        key = safe_key(name)
        if len(text) > _MAX_TEXT:
            overflow[file := f"{kind}/{text_key(key)[:12]}.txt"] = text.encode()
            text = f"{text[:200]}... (whole in the artifact {file})"
        fitted[key] = text
    return fitted


def _run(run: Any) -> Run:
    info = run.info
    return Run(
        info.run_id,
        datetime.fromtimestamp(info.start_time / 1000, UTC),
        run.data.params,
        run.data.tags,
        is_whole=info.status == "FINISHED",
        is_deleted=info.lifecycle_stage != "active",
    )


def _probe(address: Address) -> None:
    """One quick request, made as MLflow makes them, so that a dead server costs seconds."""
    mlflow = load_mlflow()
    login = mlflow.utils.credentials.get_default_host_creds(address.uri)
    request = mlflow.utils.rest_utils.http_request
    try:
        request(login, "/health", "GET", max_retries=0, timeout=_PROBE_SECONDS)
    except mlflow.exceptions.MlflowException as error:
        cause = address.scrubbed(str(error)).rpartition("Caused by ")[2][-_MAX_CAUSE:].rstrip(")")
        raise TrackingError(
            f"the tracking server does not answer: {cause}",
            address.place,
            f"start the server, or correct {VARIABLE}",
        ) from None

"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Tasks = Annotated[Path, typer.Argument(help="The recorded tasks.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
Template = Annotated[
    Path | None, typer.Option(metavar="NOTEBOOK", help="Your own notebook for the report.")
]
GateOption = Annotated[Path | None, typer.Option(help="A TOML file of thresholds and acceptances.")]
EvidenceOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="The --out folder of a re-run or a skill eval. May repeat."),
]
JobsOption = Annotated[
    int | None, typer.Option(help="Processes to use. By default up to 4, if the job is long.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Replay on this Dask cluster.")
]
By = Annotated[str, typer.Option(metavar="NAME", help="The person who decides.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]
Waive = Annotated[
    str | None, typer.Option(metavar="W-ID", help="Answer for the reservations about its gate.")
]
Report = Annotated[bool, typer.Option(help="Also write the gate's notebook and report.html.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Track = Annotated[bool, typer.Option(help="Log the results in MLflow.")]

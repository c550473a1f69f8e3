"""Options that mean the same in several `ehr` commands. `DeskOptions` checks them."""

from typing import Annotated

from typer import Argument, Option

Db = Annotated[str, Argument(metavar="DB", help="A SQLite or DuckDB file, or a postgresql:// URL.")]
MemoryFolder = Annotated[
    str | None,
    Option("--memory", metavar="FOLDER", help="Solved questions, in EHRSQL's layout. Only read."),
]
Model = Annotated[
    str | None,
    Option("--model", metavar="MODEL", help="It tries the questions that memory can't answer."),
]
Now = Annotated[
    str | None, Option(metavar="TIME", help="What queries take for now, as 2024-03-31T08:00.")
]
Home = Annotated[
    str | None,
    Option(metavar="DIR", help="The folder for this database's confirmed questions and log."),
]
Confidence = Annotated[
    float | None,
    Option(metavar="P", help="Abstain below this chance of being right. By default, 10/11."),
]
MaxRows = Annotated[int, Option(metavar="N", help="An answer with more rows is cut, and says so.")]
MaxSeconds = Annotated[float, Option(metavar="SECONDS", help="A query that takes longer fails.")]
Knowledge = Annotated[
    str | None,
    Option(metavar="FILE", help="The description that the model reads. By default, the home's."),
]
ShowRows = Annotated[
    bool, Option("--show-rows", help="Let the model see patients' rows. Without it, it sees none.")
]
Candidates = Annotated[int, Option(metavar="N", help="Queries that the model writes, to compare.")]
Retries = Annotated[int, Option(metavar="N", help="How often the model may mend a failed query.")]
Trials = Annotated[
    int, Option(metavar="N", help="Confirmed questions put to the model, to calibrate it.")
]
Wording = Annotated[str | None, Option(metavar="FILE", help="Your own prompts, in TOML.")]
ModelMemory = Annotated[
    float | None,
    Option(metavar="GB", help="Memory beyond the weights. By default, half of what is free."),
]

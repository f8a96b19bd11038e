"""`fastbandit verify`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fastbandit.cli.options import Out, Overwrite, Progress, Seed, Threads
from fastbandit.cli.printing import console
from fastbandit.inputs import real_numbers
lazy from fastbandit import verify as checks


def verify(
    claim: Annotated[list[str] | None, Option(metavar="LIST", help="Only these claims, as 3,5. Repeat.")] = None,
    effort: Annotated[str, Option(metavar="X", help="Multiply the replications by this.")] = "1",
    out: Out = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    progress: Progress = None,
) -> None:
    """Check eight classical claims about regret against simulation.

    Exits with 1 when a finite-time claim is violated by over 4 standard errors.
    """
    out = out or Path("results", "verify")
    claims = [number for text in claim for number in real_numbers(text, "--claim")] if claim else checks.CLAIMS
    verification = checks.verify(
        claims, out=out, seed=seed or 0, effort=effort, threads=threads, overwrite=overwrite, progress=progress
    )
    console.print(verification.report())
    console.print(f"Table and figures in {out}", soft_wrap=True)
    if not verification.passed:
        raise typer.Exit(1)

"""`fastbandit show`."""

from typing import Annotated

from typer import Option

from fastbandit.cli.options import ResultFolder
from fastbandit.cli.printing import console, draw_figures, print_result
from fastbandit.errors import InputError
lazy from fastbandit.result import load


def show(
    folder: ResultFolder,
    figures: Annotated[bool, Option(help="Draw the figures again, into the folder.")] = True,
    latex: Annotated[bool, Option("--latex", help="Print only the table, as LaTeX.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print only the table, as Markdown.")] = False,
) -> None:
    """Print a stored result's table, and draw its figures again."""
    result = load(folder)
    if latex or markdown:
        print(result.to_latex() if latex else result.to_markdown())
        return
    print_result(result)
    if figures:
        try:
            draw_figures(result, folder if folder.is_dir() else folder.parent)
        except (InputError, OSError) as error:  # the table is shown, and the folder may well be someone else's
            console.print(f"No figures were drawn: {str(error).partition(';')[0]}", soft_wrap=True)

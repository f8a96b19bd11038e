"""`fastbandit list`."""

import inspect

from fastbandit.cli.printing import console, print_rows
lazy from fastbandit.papers import PAPERS
lazy from fastbandit.policies import CATALOGUE
lazy from fastbandit.rewards import FAMILIES


def list_() -> None:
    """List the policies, reward families and papers."""
    print_rows(["policy", "rule"], [(policy.spelling, policy.summary) for policy in CATALOGUE.values()])
    console.print()
    families = [(name, (inspect.getdoc(family) or "").partition("\n")[0]) for name, family in FAMILIES.items()]
    print_rows(["reward family", "rewards"], families)
    console.print()
    print_rows(["paper", "title"], [(name, paper.title) for name, paper in PAPERS.items()])

"""What an index function and `choose` must return."""

from fastbandit.compiler.words import Real, is_one_number, or_nan, refuse

IN_PYTHON_DIALECT = True


def as_result(value: Real, function: str) -> Real:
    """None becomes NaN, which the engines report with the round and the arms' state."""
    if not is_one_number(value):
        refuse("choose must return one number, an arm" if function == "choose" else "an index must be one number")
    return or_nan(value)

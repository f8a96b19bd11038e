"""The values of flags, as people type them."""

import re
from typing import Any
lazy import tomllib

from fastbandit.errors import InputError
from fastbandit.inputs import read_toml, split_numbers


def split_policies(text: str) -> list[str]:
    """The policies in "ucb(alpha=2, scale=1),klucb". Text with a path or a quotation is taken as one policy."""
    if re.search(r"""['"]|\.py\b""", text):
        return [text]
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part for part in parts if part.strip()] or [text]


def split_rounds(text: str, flag: str) -> list[str]:
    """The numbers in "1e3,1e4". "10,000" and "2,500" are more likely one number each, and are not guessed at."""
    return split_numbers(text, flag, whole=True) or [text]


def count_or_rounds(text: str) -> str | list[str]:
    rounds = split_rounds(text, "--checkpoints")
    return rounds if len(rounds) > 1 or re.search(r"[\[,]", text) else rounds[0]


def read_family(text: str) -> dict[str, Any]:
    """The keys of an instance, from "gaussian" or "gaussian(sigma=2)"."""
    match = re.fullmatch(r"\s*(\w+)\s*(?:\((.*)\))?\s*", text)
    try:
        if match:
            return {"family": match[1], **read_toml(f"keys = {{{match[2] or ''}}}")["keys"]}
    except tomllib.TOMLDecodeError:
        pass
    raise InputError(f'--family must look like gaussian or "gaussian(sigma=0.5)", not {text!r}')

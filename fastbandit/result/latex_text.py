"""Text as LaTeX source that shows it as typed. pdfLaTeX stops at a Greek letter or a symbol that is left as it is."""

import re
import unicodedata
from functools import cache

_TEXT = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after a row's end they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# Symbols that need no package, by their names in Unicode.
_SYMBOLS = {
    unicodedata.lookup(name): command
    for name, command in {
        "ALMOST EQUAL TO": r"\approx",
        "ASTERISK OPERATOR": r"\ast",
        "ASYMPTOTICALLY EQUAL TO": r"\simeq",
        "BLACK STAR": r"\star",
        "DAGGER": r"\dagger",
        "DOT OPERATOR": r"\cdot",
        "DOUBLE PRIME": "''",
        "DOUBLE VERTICAL LINE": r"\|",
        "ELEMENT OF": r"\in",
        "EMPTY SET": r"\emptyset",
        "FOR ALL": r"\forall",
        "GREATER-THAN OR EQUAL TO": r"\geq",
        "GREATER-THAN OR SLANTED EQUAL TO": r"\geq",
        "GREEK LUNATE EPSILON SYMBOL": r"\epsilon",
        "GREEK PHI SYMBOL": r"\phi",
        "GREEK SMALL LETTER EPSILON": r"\varepsilon",
        "GREEK SMALL LETTER FINAL SIGMA": r"\varsigma",
        "GREEK SMALL LETTER PHI": r"\varphi",
        "GREEK THETA SYMBOL": r"\vartheta",
        "IDENTICAL TO": r"\equiv",
        "INCREMENT": r"\Delta",
        "INFINITY": r"\infty",
        "INTEGRAL": r"\int",
        "INTERSECTION": r"\cap",
        "LEFT CEILING": r"\lceil",
        "LEFT FLOOR": r"\lfloor",
        "LEFT RIGHT ARROW": r"\leftrightarrow",
        "LEFTWARDS ARROW": r"\leftarrow",
        "LESS-THAN OR EQUAL TO": r"\leq",
        "LESS-THAN OR SLANTED EQUAL TO": r"\leq",
        "LOGICAL AND": r"\wedge",
        "LOGICAL OR": r"\vee",
        "MATHEMATICAL LEFT ANGLE BRACKET": r"\langle",
        "MATHEMATICAL RIGHT ANGLE BRACKET": r"\rangle",
        "MINUS SIGN": "-",
        "MINUS-OR-PLUS SIGN": r"\mp",
        "MUCH GREATER-THAN": r"\gg",
        "MUCH LESS-THAN": r"\ll",
        "N-ARY PRODUCT": r"\prod",
        "N-ARY SUMMATION": r"\sum",
        "NABLA": r"\nabla",
        "NOT AN ELEMENT OF": r"\notin",
        "NOT EQUAL TO": r"\neq",
        "PARALLEL TO": r"\|",
        "PARTIAL DIFFERENTIAL": r"\partial",
        "PRIME": "'",
        "PROPORTIONAL TO": r"\propto",
        "RIGHT CEILING": r"\rceil",
        "RIGHT FLOOR": r"\rfloor",
        "RIGHTWARDS ARROW": r"\to",
        "RIGHTWARDS DOUBLE ARROW": r"\Rightarrow",
        "SCRIPT SMALL L": r"\ell",
        "SQUARE ROOT": r"\surd",
        "STAR OPERATOR": r"\star",
        "SUBSET OF": r"\subset",
        "SUBSET OF OR EQUAL TO": r"\subseteq",
        "THERE EXISTS": r"\exists",
        "TILDE OPERATOR": r"\sim",
        "UNION": r"\cup",
    }.items()
}
_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar", "\u0307": r"\dot"}
# LaTeX has no commands for the Greek letters that look like Latin ones.
_AS_LATIN = {"Alpha", "Beta", "Epsilon", "Zeta", "Iota", "Kappa", "Mu", "Nu", "Omicron", "Tau", "omicron"}
_AS_OTHER_LATIN = {"Eta": "H", "Rho": "P", "Chi": "X"}


def _mathematics(character: str) -> str | None:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].replace("LAMDA", "LAMBDA").lower()
        name = name.capitalize() if greek[1] == "CAPITAL" else name
        latin = name[0] if name in _AS_LATIN else _AS_OTHER_LATIN.get(name)
        return rf"\mathrm{{{latin}}}" if latin else rf"\{name}"
    return None


@cache
def _character(character: str) -> str:
    if character in _TEXT or character.isascii():
        return _TEXT.get(character, character)
    if symbol := _mathematics(character):
        return f"${symbol}$"
    form, simpler = unicodedata.decomposition(character).partition(" ")[0], unicodedata.normalize("NFKC", character)
    if form in ("<sub>", "<super>"):
        return rf"\text{form[1:-1]}script{{{latex_text(simpler)}}}"
    if form in ("<font>", "<compat>", "<noBreak>", "<wide>") and character > "\xff":
        return latex_text(simpler)
    return "" if unicodedata.category(character) == "Cf" else character


def latex_text(text: str) -> str:
    """Other scripts, such as Cyrillic, stay as they are, for a document that is set up for them."""

    def accented(found: re.Match[str]) -> str:
        letter = _mathematics(found[1]) or (found[1] if found[1].isascii() else None)
        return f"${_ACCENTS[found[2]]}{{{letter}}}$" if letter else found[0]

    text = unicodedata.normalize("NFC", text)
    pattern = f"([^\\W_])([{''.join(_ACCENTS)}])|."
    converted = re.sub(pattern, lambda found: accented(found) if found[1] else _character(found[0]), text)
    return re.sub(r"-(?=-)", "-{}", converted)

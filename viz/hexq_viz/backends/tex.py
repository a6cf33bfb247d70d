"""Escaping of text for LaTeX."""

import re
import unicodedata
from functools import cache

from hexq_viz.scene.fonts import escape_control_characters

_TEXT_COMMANDS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\UseTextSymbol{T1}{\textquotedbl}",
    "…": r"\dots{}",
    "–": r"\textendash{}",
    "█": r"\rule{0.6em}{0.7em}",
    "■": r"\rule{0.6em}{0.6em}",
    **{character: rf"\textsuperscript{{{digit}}}" for digit, character in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{character: rf"\textsubscript{{{digit}}}" for digit, character in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
_MATH_NAMES = "leftarrow uparrow rightarrow downarrow leftrightarrow nwarrow nearrow searrow swarrow infty leq geq neq"
_MATH_COMMANDS = {
    **{character: "\\" + name for character, name in zip("←↑→↓↔↖↗↘↙∞≤≥≠", _MATH_NAMES.split(), strict=True)},
    **{"−": "-", "×": r"\times", "·": r"\cdot", "≈": r"\approx", "±": r"\pm", "′": "'"},
    **{
        character: "\\" + unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA").lower()
        for character in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "Π": r"\Pi", "Σ": r"\Sigma", "Φ": r"\Phi", "Ω": r"\Omega"},
}
_LIGATURE_PATTERN = re.compile(r"([-',])(?=\1)")
_COLLAPSIBLE_SPACE_PATTERN = re.compile(r"^ |(?<= ) ")


def escape_tex(text: str) -> str:
    r"""Return LaTeX that typesets `text` literally, on one line. All user text must pass through this function.

    A character that the document cannot typeset, such as Chinese in pdfLaTeX, appears as its code point.

    >>> print(escape_tex(r"50% of \x_1 → --"))
    50\% of \textbackslash{}x\_1 \ensuremath{\rightarrow} -{}-
    """
    characters = unicodedata.normalize("NFC", escape_control_characters(text)).replace("\n", " ")
    escaped = _LIGATURE_PATTERN.sub(r"\1{}", "".join(map(_escape_character, characters)))
    return _COLLAPSIBLE_SPACE_PATTERN.sub("~", escaped)


@cache
def _escape_character(character: str) -> str:
    if character in _TEXT_COMMANDS:
        return _TEXT_COMMANDS[character]
    if character in _MATH_COMMANDS:
        return rf"\ensuremath{{{_MATH_COMMANDS[character]}}}"
    if character.isascii() or "À" <= character <= "ÿ":
        return character
    # XeTeX and LuaTeX define \Umathcode. pdfLaTeX defines the command u8:C for each character C that it supports.
    return (
        rf"\ifnum0\ifdefined\Umathcode1\fi\ifcsname u8:\detokenize{{{character}}}\endcsname1\fi>0 {character}"
        rf"\else[U+{ord(character):04X}]\fi{{}}"
    )

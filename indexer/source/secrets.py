"""Tell the values that should never leave the machine as context."""

import re

REDACTED = "[redacted]"
# Stored replies and conversations may also hold [key], in the two places where that is not ordinary code.
_MARK = re.compile(rf"""{re.escape(REDACTED)}|:\[key\]@|(?<=["'= ])\[key\](?=["'&])""")
_NAME = re.compile(r"secret|passw|passphrase|pwd|token|credential|private|salt|dsn|auth(?!or)|key(?![a-z])", re.I)
_VALUE = re.compile(
    r"""
      \b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{8,}  # well-known prefixes
    | \b(?:AKIA|ASIA|AIza|eyJ)[\w-]{12,}
    | -----BEGIN
    | ://[^/\s]*:[^/\s]+@                                                 # a password in a URL
    | (?i:bearer\ \S{8,}|(?:password|secret|token|key)=[^\s{%]{4,})
    | (?=[\w+/]*\d)(?=[\w+/]*[A-Za-z])[A-Za-z0-9+]{20,}                   # a long run of letters and digits
    | (?=[\w+/]*\d)(?=[\w+/]*[A-Z])[A-Za-z0-9+/]{20,}                      # Base64, but no path in lower case
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""(?P<label>(?:\b\w+(?::\ ?\w+)?\ ?:?=|["']?\b\w+["']?:)\ ?)? (?P<quote>["'`]) (?P<value>[^"'`\n]+) (?P=quote)""",
    re.VERBOSE,
)


def names_a_secret(name: str) -> bool:
    return bool(_NAME.search(name))


def looks_secret(value: str) -> bool:
    return bool(_VALUE.search(value[:2000]))


def gains_redaction(old: str, new: str) -> bool:
    """Tell whether a model has copied the mark that it was shown in place of a secret."""
    return len(_MARK.findall(new)) > len(_MARK.findall(old))


def without_secrets(code: str) -> str:
    """Blank each quoted value that is a secret by its look or its label, in source that is shown whole."""

    def censor(match: re.Match[str]) -> str:
        label, quote, value = match["label"] or "", match["quote"], match["value"]
        return f"{label}{quote}{REDACTED}{quote}" if looks_secret(value) or names_a_secret(label) else match[0]

    return _QUOTED.sub(censor, code)

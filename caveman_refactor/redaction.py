"""Keep keys out of what is sent and logged, and keep the mark that stands for them out of source files."""

import re
from collections.abc import Iterable

from indexer.secrets import REDACTED

# A placeholder such as {password}, ${PASSWORD} or %s is code, not a secret.
# A URL ends at a quote, and in JSON at the backslash of a line break.
_PASSWORD_IN_URL = re.compile(r'(://[^/\s:@"\\]*:)(?![{$%<])[^/\s@"\\]+@')


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, REDACTED)
    return _PASSWORD_IN_URL.sub(rf"\1{REDACTED}@", text)

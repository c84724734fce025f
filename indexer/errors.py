"""What can go wrong with source text."""


class SourceError(Exception):
    """A target or its file cannot be used. The message gives the cause and the fix."""


class Refused(SourceError):
    """A refactor would change what the code does. The message gives the reason, and any way out."""


class Outdated(Exception):
    """A target is no longer as it was read. The message is its name."""


class UnusableCode(Exception):
    """A model's code cannot be written. The message is for the model, and `advice` for the person."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


class InvalidSyntax(UnusableCode):
    pass


class NothingOffered(UnusableCode):
    """A reply has none of what was asked for, perhaps because the model declines."""


class UnknownSyntax(SourceError):
    """A target holds code that is valid, but that our parser cannot read."""

    def __init__(self, path: str, line: int) -> None:
        remedy = "Edit that definition by hand; the others in the file can be targets."
        super().__init__(f"{path}:{line} has syntax that our parser does not know. {remedy}")

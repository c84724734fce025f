"""Why a check gives no answer."""


class Unavailable(Exception):
    """A check cannot run. The message says why, and becomes the reason for `skipped`."""


class NotApplicable(Unavailable):
    """The project does not rely on this check, so to skip it leaves no gap."""


class NoTests(NotApplicable):
    def __init__(self) -> None:
        super().__init__("the project has no tests")

"""The one exception that users are meant to see."""


class TrackerError(Exception):
    """A stable `code` for programs, and a `detail` that tells people what to do."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code, self.detail = code, detail

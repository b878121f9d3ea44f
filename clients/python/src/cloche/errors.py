"""What a call can raise. Code that fails in its sandbox is a result, and raises nothing."""


class ClocheError(Exception):
    """The base of the others."""


class ApiError(ClocheError):
    """The service refused the request. `code` is None if something else did, such as a proxy."""

    def __init__(
        self, status: int, code: str | None, message: str, retry_after_seconds: int | None
    ) -> None:
        super().__init__(status, code, message, retry_after_seconds)
        self.status = status
        self.code = code
        self.message = message
        self.retry_after_seconds = retry_after_seconds

    def __str__(self) -> str:
        return f"{self.message} ({self.status} {self.code or 'from something other than Cloche'})"


class TransportError(ClocheError):
    """The service could not be reached, or its reply broke off. The code may have run."""


class UnsafeNameError(ClocheError):
    """An artifact would have been saved outside its folder."""

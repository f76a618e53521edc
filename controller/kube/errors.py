"""The errors that a request to the API server raises."""

from controller.basics.redaction import mask_credentials


class ApiError(Exception):
    """A request to the API server failed. `status` is the HTTP status, or 0 if no complete response arrived.

    Credentials are masked in the message, so any caller may store or log it.
    """

    def __init__(self, status: int, reason: str, message: str, retry_after: float = 0) -> None:
        super().__init__(mask_credentials(message))
        self.status, self.reason, self.retry_after = status, reason, retry_after

    @property
    def is_server_unavailable(self) -> bool:
        """True if the server was unreachable, overloaded or too slow, so the request itself may be fine."""
        return self.status in (0, 429, 502, 503, 504)


class ConnectionFailed(ApiError):
    """No connection could be made to the API server, or through its proxy."""

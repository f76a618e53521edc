from controller.basics.credentials import without_credentials


class ApiError(Exception):
    """The API server refused a request. Status 0 means that no whole answer arrived.

    Its message loses its credentials here, so that any caller may store or log it.
    """

    def __init__(self, status: int, reason: str, message: str, retry_after: float = 0) -> None:
        super().__init__(without_credentials(message))
        self.status, self.reason, self.retry_after = status, reason, retry_after

    @property
    def is_the_servers(self) -> bool:
        """The server was unreachable, busy or too slow, whatever was asked of it."""
        return self.status in (0, 429, 502, 503, 504)


class ServerDown(ApiError):
    """Nothing accepted the connection."""

class StartupError(Exception):
    """nsdash cannot run. The message is one line that names the cause and says what to do."""

"""The shapes of the API's answers. Fields may be added, and never removed. A test wants each one described."""

"""Checks nsdash against running Fission, and replays what was recorded there. See docs/conformance.md."""

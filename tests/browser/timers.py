"""Switches off the pages' own timers, so that no test has to be quicker than they are."""

_DROP = """{
  const original = window.setTimeout;
  window.setTimeout = (callback, delay, ...rest) => (%s ? 0 : original(callback, delay, ...rest));
}"""


def keep_notes(page):
    """From the next navigation on, a note of success does not fade."""
    page.add_init_script(_DROP % "delay === 8000")


def refresh_only_on_hints(page):
    """From the next navigation on, the page neither refreshes nor reconnects by itself after a quiet spell."""
    page.add_init_script(_DROP % "delay > 8000")

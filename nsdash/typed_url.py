from urllib.parse import unquote, urlsplit


def split_url(url: str) -> tuple[str, str]:
    """The host and path of a URL as people paste it: whole, without its scheme, or only a path."""
    url = url.strip()
    parts = urlsplit(url if url.lower().startswith(("http://", "https://")) else f"http://{url}")
    return parts.netloc.rpartition("@")[2], unquote(parts.path).replace("\x00", "") or "/"

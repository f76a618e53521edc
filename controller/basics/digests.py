from hashlib import blake2b

import orjson


def digest(value: object, size: int = 16) -> str:
    """A hash of any JSON value, `size` bytes long and written in hex. The order of keys makes no difference."""
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=size).hexdigest()

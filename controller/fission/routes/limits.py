"""How much one tenant's routes may cost. Past these limits a route is stored, but compared with no other."""

MOST_ROUTES = 1000  # In one namespace, oldest first. At worst, each meets all the others.
MOST_EXPRESSIONS = 100  # Of those, how many RE2 compiles. The tree of segments cannot tell them apart.
MOST_SEGMENTS = 32
LARGEST_PROGRAM = 2000  # RE2 instructions. A UUID takes about 100.
# Instructions times characters. An expression is not compared with a path that would take longer.
LONGEST_MATCH = 20_000

LIMITS_SENTENCE = (
    f"It checks the oldest {MOST_ROUTES:,} triggers of a namespace, at most {MOST_EXPRESSIONS} of them with a regular "
    f"expression, and none with more than {MOST_SEGMENTS} segments or {LARGEST_PROGRAM:,} RE2 instructions."
)

"""Tells people of problems and of their ends.

The leader's `announcer` compares the `problems` that there are with those that each audience was told of, and stores
a message for each difference that has lasted. An audience is everyone, or one owner. Any worker's `sender` then takes
the stored messages to the `destinations`, by the rules in `receivers`.
"""

"""Tells people of problems and of their ends.

The leader's `announcer` compares the `problems` that there are with those that were announced, and stores a message
for each difference that has lasted. Any worker's `sender` then takes the stored messages to the `services`.
"""

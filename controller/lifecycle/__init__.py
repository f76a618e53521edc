"""Follows the cluster and decides what is due. It runs on the one worker that holds the lease."""

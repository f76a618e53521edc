"""Reads the metrics of Fission's router and executor pods, and stores what they say about each function.

The leader runs `monitor` on a thread of its own. It fetches through `pods`, and hands the growth to `storing`.
`workload_errors` keeps what the executor's log says about missing Deployments.
`controller.fission.traffic` has the pure logic.
"""

"""A `.kin` file as a web service. Every number comes from the three jobs.

A request passes the `guard`, is checked against `messages`, and reaches the routes of its job: `memory`, `ratings` or
`baskets`. A write goes to the `keeper`, which puts it in the `journal` before it counts. `app` joins them.
"""

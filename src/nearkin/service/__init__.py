"""A `.kin` file as a web service. Every number comes from the three jobs.

A request passes the `guard`, is checked against `messages`, and reaches the routes of its job: `memory`, `ratings` or
`baskets`, whose questions run as `answering` decides. A write waits for the `writer`. That hands it to the `keeper`,
which applies it by the job's `changes`, and puts it in the `journal` before it counts. `app` joins them.
"""

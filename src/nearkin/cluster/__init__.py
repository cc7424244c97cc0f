"""The three jobs on a Dask cluster. Workers run the same kernels, and Dask does all scheduling, retrying and transport.

`workers` is the connection. `spreading` shares out the rows or people that are asked about, `sharding` a history, and
`mining` the baskets. `cluster` is their public face.
"""

from nearkin.errors import needing

with needing("cluster", "A cluster"):
    from nearkin.cluster.cluster import Cluster

__all__ = ["Cluster"]

"""A private Postgres under the data folder."""

from ops.server.postgres.cluster import Cluster, embedded, has_cluster

__all__ = ["Cluster", "embedded", "has_cluster"]

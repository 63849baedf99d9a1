"""`on_cluster`, under its documented name."""

from crowdfeel.cluster import on_cluster as on_cluster

"""One graph on the workers of a Dask cluster. Nothing imports this unless a cluster is given."""

"""A study's tasks on Dask. These modules need the extra `wgr[cluster]`."""

"""Executors: where a job runs. In this process, in one process a GPU, or on a Dask cluster."""

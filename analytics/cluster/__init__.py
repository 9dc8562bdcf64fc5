"""The same analyses over ranges of users: on Dask workers, or one range after another."""

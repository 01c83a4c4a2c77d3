"""The work of the benchmarks, done with other libraries."""

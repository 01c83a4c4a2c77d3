"""The rows of the benchmark table, and what measures them."""

"""Studies that measure steadfit. `python -m benchmarks --help` lists them."""

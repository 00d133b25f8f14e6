"""The papers' comparisons, rerun on public data. Each comparison module has `run_comparison(setup)`."""

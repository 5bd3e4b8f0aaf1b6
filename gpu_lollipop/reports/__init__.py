"""One-file HTML reports, which load nothing and run no script."""

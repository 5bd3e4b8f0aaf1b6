"""Times gpu-lollipop beside its peers, at equal measured error. See docs/performance.md."""

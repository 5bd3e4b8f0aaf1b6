"""Replay one stream by every method at hand, and measure each against an exact solve."""

from gpu_lollipop.comparison_results import Comparison

__all__ = ["Comparison"]

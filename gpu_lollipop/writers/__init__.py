"""Everything that writes a file: results, converted graphs and generated streams."""

from gpu_lollipop.writers.results import RESULT_FORMATS, result_format, write_results

__all__ = ["RESULT_FORMATS", "result_format", "write_results"]

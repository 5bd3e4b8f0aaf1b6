"""The guaranteed bound on PageRank's L1 error, and what it asks of the tally."""

from gpu_lollipop.primitives.layout import NET, TOTAL, UNSETTLED, Goal

# Twice the relative rounding of the dozen floating-point steps behind a pending amount.
FLOAT_ROUNDING = 2.0**-48


def tolerance_floor(vertices: int, arcs: int, alpha: float) -> float:
    return ((vertices + arcs) / 2**57 + 2 * FLOAT_ROUNDING) / (1 - alpha)


def goal_for(alpha: float, tol: float, vertices: int, weighted_arcs: int) -> Goal:
    # Teleports, pending amounts and what weighted edges carry are each rounded by under 1.
    slack = 2.0 * (2 * vertices + weighted_arcs)
    return Goal(alpha, slack, tol * (1 - alpha) * (1 - 1e-12) - FLOAT_ROUNDING)


def error_bound(tally: list[int], goal: Goal) -> float:
    unsettled = tally[UNSETTLED] + abs(tally[NET]) + goal.slack
    return (unsettled / max(1, tally[TOTAL]) + FLOAT_ROUNDING) / (1 - goal.alpha)

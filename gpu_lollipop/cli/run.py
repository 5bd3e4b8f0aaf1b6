"""`gpu-lollipop run`: its options. The work is in `running`."""

import gc

from gpu_lollipop.cli.options import (
    GraphFlags,
    Inputs,
    ScheduleFlags,
    with_groups,
)
from gpu_lollipop.cli.plan import MachineFlags, OutputFlags, Plan, StateFlags
from gpu_lollipop.cli.read_flags import ReadFlags


@with_groups
def run(
    inputs: Inputs,
    reading: ReadFlags,
    graph: GraphFlags,
    schedule: ScheduleFlags,
    outputs: OutputFlags,
    state: StateFlags,
    machine: MachineFlags,
) -> None:
    """Replay a log of edge adds and deletes, keeping PageRank and components current."""
    execute(Plan(inputs, reading, graph, schedule, outputs, state, machine))


def execute(plan: Plan) -> None:
    # Importing makes many objects and no garbage. Searching them would slow a short run by 5%.
    gc.disable()
    try:
        from gpu_lollipop import backend
        from gpu_lollipop.cli import running

        if not plan.machine.cluster:  # whose workers may have a GPU where this machine has none
            backend.select(plan.machine.backend.value)
    finally:
        gc.freeze()
        gc.unfreeze()  # which leaves them in the oldest generation, unsearched
        gc.enable()
    running.execute(plan)

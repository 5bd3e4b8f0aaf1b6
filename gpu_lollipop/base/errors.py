"""The errors that users are meant to catch."""

from gpu_lollipop.base.wording import spelled


class InputError(ValueError):
    """Bad events, files or options. The message names the place and the cause.

    `wording` is the message with its options not yet spelled, to quote inside another message.
    """

    def __init__(self, wording: str) -> None:
        super().__init__(spelled(wording))
        self.wording = wording


class ToleranceError(InputError):
    """`tol` is finer than integer flow can guarantee on this graph. The graph is kept."""


class BackendError(RuntimeError):
    """The requested backend or GPU library cannot run here. The message says what to install."""


class ClusterError(RuntimeError):
    """The cluster cannot be used, or has lost a worker and so the graph."""


class DeviceMemoryError(MemoryError):
    """The GPU ran out of memory. The graph is as it was before the call."""

"""The errors that users are meant to catch."""


class InputError(ValueError):
    """Bad events, files or options. The message names the place and the cause."""


class ToleranceError(InputError):
    """`tol` is finer than integer flow can guarantee on this graph. The graph is kept."""


class BackendError(RuntimeError):
    """The requested backend or GPU library cannot run here. The message says what to install."""


class DeviceMemoryError(MemoryError):
    """The GPU ran out of memory. The graph is as it was before the call."""

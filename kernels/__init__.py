"""The backend's primitives in CUDA: .cu files, and thin launchers through CuPy."""

"""The store and the algorithms, written once over a backend's primitives."""

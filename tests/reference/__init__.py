"""The runtime's policy in NumPy: an oracle for all that lies above single fits and windows.

It shares the numbers of `lbf.runtime.policy`, and the kernels that `oracle.py` checks.
"""

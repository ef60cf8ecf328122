"""Experiments of many runs: comparing methods, and tuning one."""

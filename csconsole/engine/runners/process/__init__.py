"""Runs a job in a process of its own, which can be killed. `process_runner.py` is the way in.

The engine starts one template process, and that forks a child for each run. The child runs the
ThreadRunner, and each call that it makes to its Journal is carried out by the engine.
"""

"""Everything a key can do. `keys.py` lists the actions, and says how to add one."""

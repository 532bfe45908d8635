"""Everything a key can do. `registry` lists the actions, and says how to add one."""

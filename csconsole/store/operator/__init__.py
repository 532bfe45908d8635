"""An operator's commands that span many tables. No other folder of the store imports this one."""

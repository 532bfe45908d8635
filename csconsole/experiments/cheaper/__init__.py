"""`cheaper`: finds out whether cheaper models give a step's answers, moves to them, and audits.

`statistics.py` has the tests, and `rule.py` the decisions. Both are pure. `learner.py` stores what
the rule has learned, and is plugged into the engine, whose `steps/stand_ins.py` makes the calls.
"""

"""Paid runs that change nothing and answer a question: is this model, prompt or backlog all right?

Each kind makes a `Plan`, which states the most that it can cost, and `running.run` carries out any
plan. Their results are the values of `comparison`, and `pages/experiments.py` lays them out.

| Kind                 | Planned in  | It runs                           | And compares with    |
|----------------------|-------------|-----------------------------------|----------------------|
| `golden run`, `swap` | `swaps`     | golden cases, or else recent jobs | the role's own model |
| `try`                | `trials`    | recent jobs, as dry runs          | what they gave then  |
| A canary             | `canaries`  | golden cases, afresh              | its baseline         |
| `enqueue --estimate` | `estimates` | some rows, as dry runs            | the caps             |
"""

"""Measures whether a skill helps, by running its test cases with it and without it.

`subject` finds what is tested, and `runner` goes through its cases. For each run, `scratch` starts
a kernel, in which `attempt` takes the turn. `grading` judges it, and `results` keeps the scores.
"""

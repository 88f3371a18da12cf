"""Hanabi, as in the Hanabi Learning Environment (Bard et al., 2020): a team builds fireworks from hints.

It is a turn-based game whose players share one reward. An illegal move and a finished game are treated as in
the [other games](games.md). [The multi-agent benchmarks](../families/multi-agent.md) has the tests.
"""

IDS = {"Hanabi-v0": "hanabi:Hanabi"}
TRAITS = {"without_floats": list(IDS)}
GPU_BUDGET = {"step": (36, 0), "render": (2, 0), "update": (300, 0)}

"""A compiler's choices as tasks, on programs that are held in arrays and rewritten inside `jit`.

[Pass ordering](../families/pass-ordering.md) is the manual of the language, the passes and the views.
"""

IDS = {
    "PassOrdering-v0": "pass_ordering:PassOrdering",
}
TRAITS = {"without_floats": list(IDS), "slow_to_compile": list(IDS)}
GPU_BUDGET = {"step": (115, 1), "render": (160, 0), "update": (710, 2)}

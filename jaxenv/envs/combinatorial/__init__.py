"""Optimisation problems whose instances vary in size: random ones, or your own.

An observation is `{"observation": view, "action_mask": mask}`, padded with zeros to a static capacity.
Your own instances are traced parameters, so others of the same number and capacity do not compile anew:
give the capacity, and swap them with `with_params`. Given several, each episode draws one uniformly, and
`info["instance"]` says which.
"""

IDS = {
    "MaxCut-v0": "max_cut:MaxCut",
    "TSP-v0": "tsp:TSP",
}
TRAITS = {"typical": ["TSP-v0"]}
GPU_BUDGET = {"step": (37, 0), "render": (22, 2), "update": (540, 0)}

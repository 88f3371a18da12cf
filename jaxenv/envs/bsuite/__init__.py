"""Small tasks from bsuite, the Behaviour Suite of Osband et al. (2020). Each tests one skill of an agent.

They follow bsuite 0.3.6 in keyword names, defaults, observations, action numbers, rewards and ends. Every end
is a termination, as it is there, and there is no time limit. Where bsuite has no default for a size, the
default is a value from its sweep.

There is no `seed`: chance comes from the key. What bsuite fixes for a whole run comes from `mapping_seed`,
which gives bsuite's own mapping for the same number, in every episode and lane. It has a fixed default, and
`None`, for which bsuite picks a mapping at random, is refused. For
[a mapping of its own in each lane](../guide/tasks.md), give `per_lane` the seeds, or draw the traced
parameter that replaces them: `rewards`, `action_map` or `bonus_chain`.

Arithmetic is float32, and an out-of-range action is a [fault](../guide/faults.md). bsuite's logging
(`bsuite_info`) and the wrappers of its noise and scale experiments are left out.
"""

IDS = {
    "bsuite/CartpoleSwingup-v0": "cartpole_swingup:CartpoleSwingup",
    "bsuite/Catch-v0": "catch:Catch",
    "bsuite/DeepSea-v0": "deep_sea:DeepSea",
    "bsuite/DiscountingChain-v0": "discounting_chain:DiscountingChain",
    "bsuite/MemoryChain-v0": "memory_chain:MemoryChain",
    "bsuite/SimpleBandit-v0": "simple_bandit:SimpleBandit",
    "bsuite/UmbrellaChain-v0": "umbrella_chain:UmbrellaChain",
}
TRAITS = {"typical": ["bsuite/DeepSea-v0"], "without_floats": [id for id in IDS if "Cartpole" not in id]}
GPU_BUDGET = {"step": (16, 0), "render": (7, 0), "update": (220, 0)}

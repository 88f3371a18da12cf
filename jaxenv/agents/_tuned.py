"""Settings that differ from a learner's defaults, by a task's module, or else package, or else class."""

from typing import Any

# Tuned on Breakout.
_MINATAR = [
    game + variant
    for game in ("Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders")
    for variant in ("", "AllActions")
]
_ARCADE = {
    "total_steps": 500_000,
    "num_envs": 64,
    "num_epochs": 2,
    "num_minibatches": 8,
    "hidden_sizes": (128,),
}
# Normalised, a cell that has seldom been seen would be scaled by thousands.
_BOARDS = {name: {"normalize_observations": False} for name in ("Catch", "DeepSea")}
# Rewards follow within a few steps of what earns them, so a short horizon learns sooner.
_SHORT_SIGHTED = {
    "num_epochs": 2,
    "num_minibatches": 8,
    "learning_rate": 3e-3,
    "gamma": 0.85,
    "gae_lambda": 0.7,
}

# Tuned on SimpleSpread, where the default gamma hardly beats random: its horizon is four episodes long.
_PARTICLES = {"total_steps": 500_000, "num_envs": 64, "num_epochs": 2, "num_minibatches": 8, "gamma": 0.9}
# The image holds small codes, not brightness, and the missions are few.
_GRIDS = {"flatten_observations": True}
# The reward for coming to rest is hundreds of steps away, so the horizon is long.
_LANDER = {
    "total_steps": 1_000_000,
    "num_envs": 128,
    "learning_rate": 3e-3,
    "gamma": 0.999,
    "gae_lambda": 0.98,
    "entropy_weight": 0.01,
}
_LOCOMOTION = {"total_steps": 3_000_000, "num_envs": 128, "num_minibatches": 8}
# Tuned on walker-walk, which without the entropy stays below 300.
_CONTROL_SUITE = _LOCOMOTION | {
    "total_steps": 5_000_000,
    "flatten_observations": True,
    "learning_rate": 2e-3,
    "entropy_weight": 0.01,
}

PPO: dict[str, dict[str, Any]] = {
    **dict.fromkeys(_MINATAR, _ARCADE | {"entropy_weight": 0.01}),
    "jaxenv.envs.minigrid": _GRIDS | {"entropy_weight": 0.01},
    "jaxenv.envs.mpe": _PARTICLES | {"learning_rate": 3e-3, "entropy_weight": 0.01},
    "jaxenv.envs.dm_control": _CONTROL_SUITE,
    **_BOARDS,
    "Ant": _LOCOMOTION | {"learning_rate": 5e-4, "gamma": 0.98, "gae_lambda": 0.8, "initial_std": 0.5},
    # With more noise at first, it learns to shuffle along on its back.
    "HalfCheetah": _LOCOMOTION
    | {"gamma": 0.98, "gae_lambda": 0.9, "entropy_weight": 0.005, "initial_std": 0.4},
    # With a gamma of 0.995, it learns to stand still.
    "Hopper": _LOCOMOTION
    | {"total_steps": 4_000_000, "gamma": 0.992, "gae_lambda": 0.97, "entropy_weight": 0.005},
    "Walker2d": _LOCOMOTION,
    "CartPole": {
        "total_steps": 100_000,
        "num_epochs": 2,
        "learning_rate": 3e-3,
        "gae_lambda": 0.98,
        "normalize_observations": False,
    },
    "FrozenLake": {"entropy_weight": 0.15, "gae_lambda": 0.2},
    "FrozenLake8x8": {
        "total_steps": 1_000_000,
        "num_envs": 128,
        "gamma": 0.995,
        "gae_lambda": 0.7,
        "entropy_weight": 0.05,
    },
    "InvertedPendulum": {"total_steps": 100_000, "learning_rate": 3e-3},
    "LunarLander": _LANDER,
    "LunarLanderContinuous": _LANDER | {"total_steps": 2_000_000, "gamma": 0.995},
    "MountainCar": {"total_steps": 1_000_000, "entropy_weight": 0.01, "learning_rate": 3e-3},
    "MaxCut": _SHORT_SIGHTED,
    "PassOrdering": _SHORT_SIGHTED | {"num_steps": 16},
    "TSP": _SHORT_SIGHTED | {"total_steps": 500_000},
    "Pendulum": {"total_steps": 400_000, "num_steps": 128, "num_minibatches": 16, "gamma": 0.97},
}

PQN: dict[str, dict[str, Any]] = {
    **dict.fromkeys(_MINATAR, _ARCADE),
    "jaxenv.envs.minigrid": _GRIDS | {"gamma": 0.9, "q_lambda": 0.9, "exploration_share": 0.5},
    "jaxenv.envs.mpe": _PARTICLES,
    **_BOARDS,
    "Acrobot": {"total_steps": 500_000, "q_lambda": 0.9},
    "CartPole": {"total_steps": 500_000, "q_lambda": 0.9},
    "FrozenLake8x8": {"total_steps": 1_000_000, "gamma": 0.995},
}

"""Settings that differ from a learner's defaults, by id or by family."""

from typing import Any

# Tuned on Breakout.
_ARCADE = {
    "total_steps": 500_000,
    "num_envs": 64,
    "num_epochs": 2,
    "num_minibatches": 8,
    "hidden_sizes": (128,),
}
# Normalised, a cell that has seldom been seen would be scaled by thousands.
_BOARDS = {name: {"normalize_observations": False} for name in ("bsuite/Catch-v0", "bsuite/DeepSea-v0")}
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
# In a million steps only the first achievements are in reach, and each follows soon on what earns it.
_CRAFTAX = {
    "total_steps": 1_000_000,
    "num_envs": 256,
    "num_steps": 16,
    "num_epochs": 2,
    "hidden_sizes": (128,),
    "normalize_observations": False,
    "learning_rate": 3e-3,
    "gamma": 0.95,
    "gae_lambda": 0.8,
    "entropy_weight": 0.01,
}
_CROWDS = {
    "total_steps": 2_000_000,
    "num_envs": 128,
    "num_epochs": 2,
    "num_minibatches": 8,
    "learning_rate": 2e-3,
    "entropy_weight": 0.01,
}

# An empty preset says that the defaults are known to learn the task.
_PPO: dict[str, dict[str, Any]] = {
    "minatar": _ARCADE | {"entropy_weight": 0.01},
    "minigrid": _GRIDS | {"entropy_weight": 0.01},
    "mpe": _PARTICLES | {"learning_rate": 3e-3, "entropy_weight": 0.01},
    "Craftax-Classic-Symbolic-v1": _CRAFTAX | {"one_hot_cells": (63, 21)},
    "Craftax-Symbolic-v1": _CRAFTAX | {"one_hot_cells": (99, 83)},
    "smax": _CROWDS,
    # The planes are small counts, and a soup is too many steps from the first onion to be found unaided.
    "overcooked": _CROWDS
    | {
        "total_steps": 1_000_000,
        "flatten_observations": True,
        "normalize_observations": False,
        "shaping_share": 0.5,
    },
    "hanabi": _CROWDS,
    "rware": _CROWDS | {"total_steps": 3_000_000},
    "foraging": _CROWDS | {"total_steps": 1_000_000},
    "dm_control": _CONTROL_SUITE,
    # With a shorter horizon or less noise, most seeds settle near 650.
    "dm_control/walker-walk-v0": _CONTROL_SUITE
    | {"total_steps": 12_000_000, "num_envs": 256, "num_steps": 64, "num_minibatches": 32}
    | {"gamma": 0.997, "gae_lambda": 0.98, "entropy_weight": 0.005, "initial_std": 1.5},
    **_BOARDS,
    "Acrobot-v1": {},
    "MountainCarContinuous-v0": {},
    "Ant-v5": _LOCOMOTION | {"learning_rate": 5e-4, "gamma": 0.98, "gae_lambda": 0.8, "initial_std": 0.5},
    # With more noise at first, it learns to shuffle along on its back.
    "HalfCheetah-v5": _LOCOMOTION
    | {"gamma": 0.98, "gae_lambda": 0.9, "entropy_weight": 0.005, "initial_std": 0.4},
    # With a gamma of 0.995, it learns to stand still.
    "Hopper-v5": _LOCOMOTION
    | {"total_steps": 4_000_000, "gamma": 0.992, "gae_lambda": 0.97, "entropy_weight": 0.005},
    "Walker2d-v5": _LOCOMOTION,
    "CartPole-v1": {
        "total_steps": 100_000,
        "num_epochs": 2,
        "learning_rate": 3e-3,
        "gae_lambda": 0.98,
        "normalize_observations": False,
    },
    "FrozenLake-v1": {"entropy_weight": 0.15, "gae_lambda": 0.2},
    "FrozenLake8x8-v1": {
        "total_steps": 1_000_000,
        "num_envs": 128,
        "gamma": 0.995,
        "gae_lambda": 0.7,
        "entropy_weight": 0.05,
    },
    "InvertedPendulum-v5": {"total_steps": 100_000, "learning_rate": 3e-3},
    "LunarLander-v3": _LANDER,
    "LunarLanderContinuous-v3": _LANDER | {"total_steps": 2_000_000, "gamma": 0.995},
    "MountainCar-v0": {"total_steps": 1_000_000, "entropy_weight": 0.01, "learning_rate": 3e-3},
    "MaxCut-v0": _SHORT_SIGHTED,
    "PassOrdering-v0": _SHORT_SIGHTED | {"num_steps": 16},
    "TSP-v0": _SHORT_SIGHTED | {"total_steps": 500_000},
    "Pendulum-v1": {"total_steps": 400_000, "num_steps": 128, "num_minibatches": 16, "gamma": 0.97},
}

_MAPPO = {name: _PPO[name] for name in ("mpe", "smax", "overcooked", "hanabi", "rware", "foraging")}

_PQN: dict[str, dict[str, Any]] = {
    "minatar": _ARCADE,
    "minigrid": _GRIDS | {"gamma": 0.9, "q_lambda": 0.9, "exploration_share": 0.5},
    "mpe": _PARTICLES,
    **_BOARDS,
    "Acrobot-v1": {"total_steps": 500_000, "q_lambda": 0.9},
    "CartPole-v1": {"total_steps": 500_000, "q_lambda": 0.9},
    "FrozenLake-v1": {},
    "FrozenLake8x8-v1": {"total_steps": 1_000_000, "gamma": 0.995},
}

_SAC: dict[str, dict[str, Any]] = {
    "Pendulum-v1": {"total_steps": 20_000, "buffer_size": 20_000, "hidden_sizes": (64, 64), "gamma": 0.98},
    "HalfCheetah-v5": {
        "total_steps": 150_000,
        "buffer_size": 150_000,
        "learning_starts": 5000,
        "gamma": 0.98,
    },
}

_DQN: dict[str, dict[str, Any]] = {"CartPole-v1": {"gamma": 0.995, "n_step": 8}}

# On boards this small, an MLP learns more in a minute of a CPU than convolutions do.
_SMALL_BOARDS = {"num_blocks": 0, "hidden_sizes": (256, 256), "num_steps": 16}
_ALPHAZERO: dict[str, dict[str, Any]] = {
    "TicTacToe-v0": _SMALL_BOARDS
    | {"total_steps": 500_000, "hidden_sizes": (128, 128), "learning_rate": 5e-3, "epsilon": 0.4},
    "ConnectFour-v0": _SMALL_BOARDS | {"total_steps": 5_000_000, "num_envs": 512, "num_minibatches": 32},
    "GardnerChess-v0": _SMALL_BOARDS
    | {"total_steps": 500_000, "num_envs": 512, "num_minibatches": 32, "max_moves": 32, "epsilon": 0.05},
}

PRESETS = {"PPO": _PPO, "MAPPO": _MAPPO, "PQN": _PQN, "SAC": _SAC, "DQN": _DQN, "AlphaZero": _ALPHAZERO}
"""By algorithm, the settings that differ from its defaults, by id or by family."""
